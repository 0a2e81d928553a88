#include "interp/meetings.h"

#include <algorithm>
#include <array>

#include "fabric/buffers.h"
#include "ir/operation.h"

namespace flowverify::interp {
namespace {

using fabric::Parcels;

// A parcel is worth its cost from about this size on. Smaller pieces go through fewer members.
constexpr int64_t kBytesWorthAParcel = 16 << 10;

// What a member tells the first of its part, who is the host.
struct Attendance {
  ir::StatementId statement = ir::kNone;
  Dims shape;
  std::vector<Pickup> pickups;
  FLOWVERIFY_FIELDS(statement, shape, pickups)
};

// The host's answer, if all have come.
struct Welcome {
  std::optional<std::pair<Dims, Dims>> odd_shapes;
  std::vector<Pickup> pickups;
  FLOWVERIFY_FIELDS(odd_shapes, pickups)
};

Parcels welcome_members(const Meeting& meeting, const Parcels& arrived) {
  std::vector<Attendance> members;
  Welcome welcome;
  for (const int32_t member : meeting.part) {
    if (!arrived.contains(member)) return {};
    const Attendance& own = members.emplace_back(decode<Attendance>(arrived.at(member)));
    if (own.statement != meeting.statement) return {};
    if (!welcome.odd_shapes && !(own.shape == meeting.shape)) welcome.odd_shapes = {meeting.shape, own.shape};
  }
  Parcels answers;
  for (size_t to = 0; to < members.size(); ++to) {
    welcome.pickups.clear();
    for (size_t from = 0; !meeting.pickups.empty() && from < members.size(); ++from)
      welcome.pickups.push_back(members[from].pickups[meeting.scatters ? to : 0]);
    answers[meeting.part[to]] = encode(welcome);
  }
  return answers;
}

// Collective. Returns whether any meeting is complete.
bool call_the_roll(std::optional<Meeting>& meeting, fabric::Fabric& fabric) {
  Parcels parcels;
  if (meeting)
    parcels[meeting->part.front()] = encode(Attendance{meeting->statement, meeting->shape, meeting->pickups});
  fabric.exchange(parcels, 0);
  const bool is_host = meeting && meeting->part.front() == fabric.rank();
  parcels = is_host ? welcome_members(*meeting, parcels) : Parcels();
  const bool has_any = fabric.exchange(parcels, parcels.empty() ? 0 : 1) != 0;
  if (!meeting || parcels.empty()) return has_any;
  auto welcome = decode<Welcome>(parcels.begin()->second);
  meeting->complete = true;
  meeting->odd_shapes = welcome.odd_shapes;
  meeting->pickups = std::move(welcome.pickups);
  return true;
}

Bytes parcel_of(std::span<const std::byte> bytes) {
  Bytes parcel;
  fabric::make_room(parcel, bytes.size());
  parcel.assign(bytes.begin(), bytes.end());
  return parcel;
}

// One member's share in moving the data, which takes two exchanges. Pieces that are folded, or are small, go
// in slices to the first few members. Each of those relays its slice of the result to all.
class Haul {
 public:
  explicit Haul(Meeting& meeting)
      : meeting_(meeting),
        members_(std::ssize(meeting.part)),
        type_(meeting.input.view.type),
        count_(meeting.shape.product()) {
    const int64_t worth = count_ * static_cast<int64_t>(size_of(type_)) / kBytesWorthAParcel;
    if (is_folded()) relays_ = std::clamp<int64_t>(worth, 1, members_);
    if (!is_folded() && !meeting.scatters && worth == 0) relays_ = 1;
  }

  Parcels give() {
    const Tensor input = std::exchange(meeting_.input, {});
    Parcels parcels;
    for (int64_t to = 0; to < (relays_ > 0 ? relays_ : members_); ++to) {
      const int64_t first = relays_ > 0 ? start_of_slice(to) : meeting_.scatters ? to * count_ : 0;
      const int64_t end = relays_ > 0 ? start_of_slice(to + 1) : first + count_;
      parcels[meeting_.part[to]] =
          parcel_of({input.view.data + first * size_of(type_), input.view.data + end * size_of(type_)});
    }
    return parcels;
  }

  Parcels relay(Parcels arrived) {
    if (relays_ == 0) {
      keep(std::move(arrived));
      return {};
    }
    if (arrived.empty()) return {};
    Bytes result = std::move(arrived.at(meeting_.part.front()));
    for (const int32_t member : meeting_.part.subspan(1)) {
      Bytes piece = std::move(arrived.at(member));
      if (is_folded()) {
        fold_into(elements_in(result), elements_in(piece), meeting_.fold);
      } else {
        result.insert(result.end(), piece.begin(), piece.end());
      }
      fabric::recycle(std::move(piece));
    }
    Parcels parcels;
    for (const int32_t member : meeting_.part) parcels[member] = parcel_of(result);
    return parcels;
  }

  void take(Parcels arrived) {
    if (relays_ > 0) keep(std::move(arrived));
  }

 private:
  bool is_folded() const { return meeting_.fold != ir::kNone; }
  int64_t start_of_slice(int64_t relay) const { return count_ * relay / relays_; }

  View elements_in(Bytes& bytes) const {
    return dense_view(bytes.data(), type_, {static_cast<int64_t>(bytes.size() / size_of(type_))});
  }

  void keep(Parcels arrived) {
    for (const int32_t member : meeting_.part.first(arrived.size()))
      meeting_.arrived.push_back(std::move(arrived.at(member)));
  }

  Meeting& meeting_;
  int64_t members_;
  DType type_;
  int64_t count_;       // of a piece's elements
  int64_t relays_ = 0;  // with none, each piece goes straight to the member that it is for
};

}  // namespace

bool hold_meetings(std::optional<Meeting>& meeting, fabric::Fabric& fabric) {
  if (!call_the_roll(meeting, fabric)) return false;
  std::optional<Haul> haul;
  if (meeting && meeting->complete && !meeting->odd_shapes) haul.emplace(*meeting);
  Parcels parcels = haul ? haul->give() : Parcels();
  fabric.exchange(parcels, 0);
  if (haul) parcels = haul->relay(std::move(parcels));
  fabric.exchange(parcels, 0);
  if (haul) haul->take(std::move(parcels));
  return true;
}

void take_arrived(Meeting& meeting, const View& into) {
  std::byte* end = into.data;
  for (Bytes& piece : meeting.arrived) {
    end = std::copy(piece.begin(), piece.end(), end);
    fabric::recycle(std::move(piece));
  }
}

void fold_into(const View& total, const View& piece, ir::OperationId fold) {
  const ir::Operation& operation = ir::operation(fold);
  operation.run({std::array{total, piece}, std::array{total}, ir::attributes_of(operation)});
}

}  // namespace flowverify::interp
