#include "interp/outbox.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fabric/buffers.h"

namespace flowverify::interp {

// Everything in a parcel is padded to 8 bytes, so that elements can be used where they arrive.
// A parcel begins with the replies to gets, which have no header.
struct Outbox::Header {
  enum class Kind : int32_t { kPut, kGet, kSignalAdd, kSignalSet, kMessage };
  Kind kind = Kind::kPut;
  alignas(int32_t) Update update;
  ir::BufferId buffer = ir::kNone;
  int32_t instance = 0;
  int64_t first = 0;   // element or counter
  int64_t number = 0;  // of dimensions, whose sizes and strides follow; or a signal's value
};

namespace {

// What a rank sends in a round stays in the cache, and all ranks' together in a bounded memory. It depends on
// the number of ranks alone, so a run is the same however they are placed.
int64_t most_bytes_in_round(int ranks) {
  return std::clamp((int64_t{64} << 20) / ranks, int64_t{128} << 10, int64_t{1} << 20);
}

// What follows the elements of a value.
constexpr int64_t kHasMarks = 1;
constexpr int64_t kHasPickup = 2;

size_t aligned(size_t bytes) { return (bytes + 7) / 8 * 8; }

void write_elements(Bytes& out, const View& view) {
  const size_t start = out.size();
  const size_t bytes = view.count() * size_of(view.type);
  const bool dense = is_dense(view);
  // Without room for the few words that follow a large value, the parcel would grow and be copied for them.
  constexpr size_t kTrailerBytes = 256;
  fabric::make_room(out, bytes + kTrailerBytes);
  if (dense) Encoder(out).raw(view.data, bytes);
  out.resize(start + aligned(bytes));
  if (!dense) copy_elements(view, dense_view(out.data() + start, view.type, view.shape));
}

View read_elements(Decoder& in, DType type, const Dims& shape) {
  const std::byte* data = in.raw(aligned(shape.product() * size_of(type))).data();
  return dense_view(const_cast<std::byte*>(data), type, shape);
}

void write_padded(Bytes& out, const Bytes& bytes) {
  Encoder(out).write(bytes);
  out.resize(aligned(out.size()));
}

std::span<const std::byte> read_padded(Decoder& in) { return in.raw(aligned(in.read<size_t>())); }

void write_value(Bytes& out, const Value& value) {
  write_elements(out, value.view);
  const bool has_pickup = value.pickup.rank != ir::kNone || value.pickup.actor.rank != ir::kNone;
  Encoder(out).write<int64_t>((value.unwritten ? kHasMarks : 0) | (has_pickup ? kHasPickup : 0));
  if (has_pickup) Encoder(out).write(value.pickup);
  if (!value.unwritten) return;
  write_elements(out, value.unwritten.marks.view);
  write_padded(out, encode(*value.unwritten.source));
}

Value read_value(Decoder& in, DType type, const Dims& shape) {
  Value value{.view = read_elements(in, type, shape)};
  const auto follows = in.read<int64_t>();
  if ((follows & kHasPickup) != 0) in.read(value.pickup);
  if ((follows & kHasMarks) == 0) return value;
  value.unwritten.marks.view = read_elements(in, DType::kBool, shape);
  value.unwritten.source = std::make_shared<Source>(decode<Source>(read_padded(in)));
  return value;
}

void write_dims(Bytes& out, const Dims& dims) {
  Encoder(out).raw(dims.begin(), dims.size() * sizeof(int64_t));
}

Dims read_dims(Decoder& in, int64_t size) {
  Dims dims;
  while (dims.size() < size) dims.push_back(in.read<int64_t>());
  return dims;
}

}  // namespace

Outbox::Outbox(Variables& variables, int ranks, FlowObserver* flows)
    : variables_(variables), flows_(flows), most_bytes_(most_bytes_in_round(ranks)) {}

Bytes& Outbox::start(int peer, const Header& header) {
  Bytes& parcel = parcels_[peer];
  Encoder(parcel).write(header);
  return parcel;
}

void Outbox::put(int peer, const Storage& window, const Elements& elements, const Value& value,
                 Update update) {
  Bytes& out = start(peer, {Header::Kind::kPut, update, window.id.buffer, window.id.instance, elements.first,
                            elements.shape.size()});
  write_dims(out, elements.shape);
  write_dims(out, elements.strides);
  write_value(out, value);
  bytes_sent_ += value.view.count() * static_cast<int64_t>(size_of(value.view.type));
}

void Outbox::get(int peer, const Storage& window, const Elements& elements, const Source& if_unwritten,
                 Receiver receiver) {
  Bytes& out = start(
      peer,
      {Header::Kind::kGet, {}, window.id.buffer, window.id.instance, elements.first, elements.shape.size()});
  write_dims(out, elements.shape);
  write_dims(out, elements.strides);
  write_padded(out, encode(if_unwritten));
  asked_.push_back({peer, window.type, elements.shape, std::move(receiver)});
  bytes_sent_ += elements.shape.product() * static_cast<int64_t>(size_of(window.type));
}

void Outbox::signal(int peer, const Storage& counters, int64_t index, int64_t value, bool set) {
  start(peer, {set ? Header::Kind::kSignalSet : Header::Kind::kSignalAdd,
               {},
               counters.id.buffer,
               counters.id.instance,
               index,
               value});
}

void Outbox::send(int peer, const Message& message) {
  write_padded(start(peer, {Header::Kind::kMessage}), encode(message));
}

fabric::Parcels Outbox::take() {
  bytes_sent_ = 0;
  return std::exchange(parcels_, {});
}

void Outbox::land(fabric::Parcels arrived, Arrivals& arrivals) {
  std::map<int, Decoder> replies;
  for (const Fetch& fetch : std::exchange(asked_before_, std::exchange(asked_, {}))) {
    Decoder& parcel = replies.try_emplace(fetch.peer, arrived.at(fetch.peer)).first->second;
    fetch.receiver(read_value(parcel, fetch.type, fetch.shape));
  }
  for (auto& [sender, bytes] : arrived) {
    const auto begun = replies.find(sender);
    for (Decoder parcel = begun != replies.end() ? begun->second : Decoder(bytes); !parcel.done();)
      land_next(sender, parcel, arrivals);
    fabric::recycle(std::move(bytes));
  }
}

void Outbox::land_next(int sender, Decoder& parcel, Arrivals& arrivals) {
  const auto header = parcel.read<Header>();
  if (header.kind == Header::Kind::kMessage)
    return arrivals.message(sender, decode<Message>(read_padded(parcel)));
  Storage& window = variables_.window(header.buffer, header.instance);
  if (header.kind == Header::Kind::kSignalAdd || header.kind == Header::Kind::kSignalSet) {
    const bool sets = header.kind == Header::Kind::kSignalSet;
    return arrivals.signal(
        window, header.first,
        {.kind = sets ? CounterUse::Kind::kSet : CounterUse::Kind::kAdd, .value = header.number});
  }

  const Elements elements{header.first, read_dims(parcel, header.number), read_dims(parcel, header.number)};
  if (header.kind == Header::Kind::kGet) {
    const auto if_unwritten = read_padded(parcel);
    Value value{.view = window.view(elements)};
    if (!window.written.covers(elements)) {
      value.unwritten = {
          window.written.marks(elements),
          window.source ? window.source : std::make_shared<Source>(decode<Source>(if_unwritten))};
    }
    if (flows_ != nullptr) value.pickup = flows_->picked_up(window, elements, nullptr);
    return write_value(parcels_[sender], value);
  }

  const Value value = read_value(parcel, window.type, elements.shape);
  window.update(elements, value.view, value.unwritten, header.update);
  if (flows_ != nullptr)
    flows_->moved(value.pickup, window, elements, fold_of(header.update.combine), header.update.type);
}

}  // namespace flowverify::interp
