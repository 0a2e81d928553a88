// The collectives of reference programs. They use no window and no counter, so they share no protocol with a
// kernel.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/rank.h"

namespace flowverify::interp {
namespace {

using CollectiveKind = ir::Collective::Kind;

// Precedes a rank's elements, so that its peers can tell that it stands at the same collective.
struct Contribution {
  int64_t statement = 0;
  Dims shape;
  Pickup pickup;
};

bool scatters(CollectiveKind kind) {
  return kind == CollectiveKind::kAllToAll || kind == CollectiveKind::kReduceScatter;
}
bool reduces(CollectiveKind kind) {
  return kind == CollectiveKind::kAllReduce || kind == CollectiveKind::kReduceScatter;
}

View row_of(const View& view, int64_t row) {
  return {view.data + row * view.strides[0] * size_of(view.type), view.type,
          Dims(std::span(view.shape.begin() + 1, view.shape.end())),
          Dims(std::span(view.strides.begin() + 1, view.strides.end()))};
}

Meeting contribute(Rank& rank, const Work& work, const ir::Collective& collective) {
  const std::vector<int32_t>& part = rank.evaluator.part(collective.group);
  const Place place = rank.evaluator.place(collective.input);
  const Value input = read(place, rank.evaluator);
  const Dims& shape = input.view.shape;
  if (scatters(collective.kind) && (shape.empty() || shape[0] != std::ssize(part))) {
    rank.recorder.halt(
        FindingKind::kOutOfBounds,
        fmt::format("a tensor of shape {} cannot be scattered over {} ranks", to_string(shape), part.size()));
  }
  Meeting meeting{
      .statement = work.moment.statement, .part = &part, .parcels = fabric::Parcels(rank.program.ranks)};
  for (int64_t i = 0; i < std::ssize(part); ++i) {
    const View piece = scatters(collective.kind) ? row_of(input.view, i) : input.view;
    Bytes& parcel = meeting.parcels[part[i]];
    const Elements row{scatters(collective.kind) ? i * piece.count() : 0, {piece.count()}, {1}};
    parcel = encode(
        Contribution{meeting.statement, piece.shape, pick_up_lanes(rank.recorder, place, shape, &row)});
    parcel.resize(sizeof(Contribution) + piece.count() * size_of(piece.type));
    copy_elements(piece, dense_view(parcel.data() + sizeof(Contribution), piece.type, piece.shape));
  }
  return meeting;
}

std::vector<View> pieces_of(Rank& rank, Meeting& meeting, DType type) {
  std::vector<View> pieces;
  for (const int32_t peer : *meeting.part) {
    Bytes& parcel = meeting.parcels[peer];
    pieces.push_back(
        dense_view(parcel.data() + sizeof(Contribution), type, decode<Contribution>(parcel).shape));
    if (!(pieces.back().shape == pieces.front().shape)) {
      rank.recorder.halt(FindingKind::kOutOfBounds,
                         fmt::format("ranks bring the shapes {} and {} to one collective",
                                     to_string(pieces.front().shape), to_string(pieces.back().shape)));
    }
  }
  return pieces;
}

// Tells the FlowObserver that the piece of the part's member `i` is now in the result.
void note_piece(Rank& rank, const ir::Collective& collective, int64_t i, const Place& place,
                const Value& result) {
  FlowObserver* flows = rank.recorder.flows();
  if (flows == nullptr || place.empty || place.clipped) return;
  commit(place, result);
  Elements elements = place.inside;
  if (!reduces(collective.kind)) {
    elements.first += i * elements.strides[0];
    elements.shape[0] = 1;
  }
  const Bytes& parcel = rank.meeting->parcels[(*rank.meeting->part)[i]];
  flows->moved(decode<Contribution>(parcel).pickup, *place.storage, elements,
               reduces(collective.kind) && i > 0 ? collective.fold : ir::kNone, place.storage->type);
}

void combine(Rank& rank, const ir::Collective& collective, std::span<const View> pieces) {
  Dims shape;
  if (!reduces(collective.kind) && pieces[0].shape.size() < limits::kDimensions)
    shape.push_back(std::ssize(pieces));
  for (const int64_t size : pieces[0].shape) shape.push_back(size);
  const Place place = rank.evaluator.place_or_shape(collective.output, shape);
  if (!(place.shape == shape) ||
      shape.size() != pieces[0].shape.size() + (reduces(collective.kind) ? 0 : 1)) {
    rank.recorder.halt(FindingKind::kOutOfBounds, fmt::format("a collective gives {}, not {}",
                                                              to_string(shape), to_string(place.shape)));
  }
  const Value result = blank(place, false);
  for (int64_t i = 0; i < std::ssize(pieces); ++i) {
    if (!reduces(collective.kind) || i == 0) {
      copy_elements(pieces[i], reduces(collective.kind) ? result.view : row_of(result.view, i));
    } else {
      const ir::Operation& fold = ir::operation(collective.fold);
      fold.run({std::array{result.view, pieces[i]}, std::array{result.view}, ir::attributes_of(fold)});
    }
    note_piece(rank, collective, i, place, result);
  }
  commit(place, result);
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Collective& collective) {
  if (!rank.meeting) rank.meeting = contribute(rank, work, collective);
  if (!rank.meeting->complete || rank.meeting->statement != work.moment.statement) return kBlocked;
  combine(rank, collective,
          pieces_of(rank, *rank.meeting, rank.variables.declared(collective.input.buffer).type));
  rank.meeting.reset();
  return rank.recorder.add({.kind = Event::Kind::kLocal}, work.after);
}

bool hold_meetings(Rank& rank, fabric::Fabric& fabric) {
  const fabric::Parcels none(fabric.size());
  fabric::Parcels arrived = fabric.all_to_all(rank.meeting ? rank.meeting->parcels : none);
  if (!rank.meeting) return false;
  Meeting& meeting = *rank.meeting;
  meeting.complete = std::all_of(meeting.part->begin(), meeting.part->end(), [&](int32_t peer) {
    return !arrived[peer].empty() && decode<Contribution>(arrived[peer]).statement == meeting.statement;
  });
  if (meeting.complete) meeting.parcels = std::move(arrived);
  return meeting.complete;
}

}  // namespace flowverify::interp
