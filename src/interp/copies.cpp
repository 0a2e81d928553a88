// Copies of consecutive bytes through the address space, which may stay in flight.

#include <algorithm>
#include <array>

#include "interp/memory.h"

namespace flowverify::interp {

// A copy whose source is on another rank, until the bytes have come.
struct Copying {
  Located from;
  Located to;
  std::optional<Value> bytes;
};

namespace {

std::optional<Located> locate_bytes(Rank& rank, int64_t address, int64_t count) {
  std::vector<Stretch> stretches{{address, 0, count}};
  std::vector<Located> located = locate(rank, stretches, 1, {});
  if (located.empty() || stretches.front().count < count) return std::nullopt;
  return located.front();
}

// What the outbox hands over lasts only for the call, and a source may overlap its destination.
Value kept(const Value& bytes) {
  Tensor copy = clone(bytes.view);
  Value value{copy.view, std::move(copy.memory), bytes.unwritten, bytes.pickup};
  if (value.unwritten) value.unwritten.marks = clone(value.unwritten.marks.view);
  return value;
}

std::shared_ptr<Copying> start_copy(Rank& rank, const ir::Copy& copy) {
  const int64_t count = rank.evaluator.value(copy.bytes);
  if (count < 0) rank.recorder.fault(FindingKind::kBadScalar, "a copy has a negative size");
  if (count <= 0) return nullptr;
  const std::optional<Located> from = locate_bytes(rank, rank.evaluator.value(copy.from), count);
  const std::optional<Located> to = locate_bytes(rank, rank.evaluator.value(copy.to), count);
  if (!from || !to) return nullptr;
  auto copying = std::make_shared<Copying>(Copying{*from, *to});
  if (from->owner == rank.number) {
    copying->bytes = kept(read_own(rank, *from));
  } else {
    rank.outbox.get(from->owner, *from->window, from->bytes, source_at(rank, *from),
                    [copying](const Value& bytes) { copying->bytes = kept(bytes); });
  }
  return copying;
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Copy& copy) {
  if (work.copying == nullptr) work.copying = start_copy(rank, copy);
  if (work.copying == nullptr) return rank.recorder.join(work.after);
  if (!work.copying->bytes) return kBlocked;
  const std::shared_ptr<Copying> copying = std::exchange(work.copying, nullptr);

  const int32_t peer = copying->to.owner;
  const bool is_put = copying->from.owner == rank.number;
  const bool async = copy.done != ir::Copy::Done::kAll;
  InFlight& in_flight = rank.past->in_flight;
  const EventId started = rank.recorder.join(work.after);
  const EventId read = rank.recorder.add({.kind = is_put ? Event::Kind::kLocal : Event::Kind::kGet,
                                          .async = copy.done == ir::Copy::Done::kNothing,
                                          .peer = is_put ? peer : copying->from.owner},
                                         std::array{started});
  trace_access(rank, read, copying->from, Access::Mode::kRead);
  const EventId landed =
      rank.recorder.add({.kind = is_put ? Event::Kind::kPut : Event::Kind::kGet,
                         .async = async,
                         .lands = is_put,
                         .peer = is_put ? peer : copying->from.owner,
                         .bytes = copying->bytes->view.count()},
                        std::array{read, is_put ? in_flight.fence_before(peer) : ir::kNone});
  copying->bytes->pickup = taken_over(rank.recorder, copying->bytes->pickup);
  write_piece(rank, landed, copying->to, *copying->bytes, {}, Access::Mode::kWrite,
              copying->bytes->view.count());
  rank.thread->last_copy = landed;
  if (!async) return landed;
  if (is_put) {
    in_flight.add_put_or_signal(landed, peer, ir::kNone);
  } else {
    in_flight.add_get(landed);
  }
  return issue_event(rank, copy.done == ir::Copy::Done::kReading ? read : started);
}

}  // namespace flowverify::interp
