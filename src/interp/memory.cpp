#include "interp/memory.h"

#include <algorithm>

#include "interp/polling.h"

namespace flowverify::interp {

Value operand_value(Rank& rank, const ir::Operand& operand, int64_t& cell, std::vector<Place>& reads) {
  if (const auto* number = std::get_if<ir::Number>(&operand)) return number_value(rank, *number, cell);
  return read(reads.emplace_back(rank.evaluator.place(std::get<ir::Region>(operand))), rank.evaluator);
}

Source source_at(const Rank& rank, const Located& located) {
  return {describe(rank, located), rank.recorder.site(),
          rank.program.buffers[located.window->id.buffer].notes};
}

Value read_own(Rank& rank, const Located& located) {
  Storage& window = *located.window;
  Value value{.view = window.view(located.bytes)};
  if (!window.written.covers(located.bytes)) {
    value.unwritten = {window.written.marks(located.bytes),
                       window.source ? window.source : std::make_shared<Source>(source_at(rank, located))};
  }
  if (FlowObserver* flows = rank.recorder.flows())
    value.pickup = flows->picked_up(window, located.bytes, nullptr);
  return value;
}

EventId add_memory_event(Rank& rank, std::span<const EventId> after, Event::Kind kind,
                         std::span<const Located> located) {
  Event event{.kind = Event::Kind::kLocal};
  for (const Located& piece : located) {
    event.bytes += piece.bytes.shape.product();
    if (piece.owner == rank.number || event.peer != ir::kNone) continue;
    event.kind = kind;
    event.peer = piece.owner;
  }
  return rank.recorder.add(event, after);
}

void write_piece(Rank& rank, EventId event, const Located& located, const Value& bytes, Update update,
                 Access::Mode mode, int64_t together) {
  Storage& window = *located.window;
  if (located.owner == rank.number) {
    window.update(located.bytes, bytes.view, bytes.unwritten, update);
    if (FlowObserver* flows = rank.recorder.flows())
      flows->moved(bytes.pickup, window, located.bytes, fold_of(update.combine), update.type);
    // A spin that is waiting for one of these words must be tried again.
    rank.needs_another_round |= !window.rewritten_words.empty();
  } else {
    rank.outbox.put(located.owner, window, located.bytes, bytes, update);
  }
  for_each_box(located, [&](std::span<const Interval> box) {
    const auto access = static_cast<int32_t>(rank.recorder.trace().accesses.size());
    rank.recorder.access(event, {window.id.buffer, window.id.instance, located.owner}, mode, box);
    if (window.history == nullptr) return;
    const bool is_in_parts = together < window.history->unit();
    if (located.owner != rank.number)
      return rank.outbox.send(located.owner,
                              PutLabel{window.id, access, {box.begin(), box.end()}, is_in_parts});
    note_landing(window, {rank.number, access}, box, is_in_parts);
    note_written_by_owner(rank, window);
  });
}

}  // namespace flowverify::interp
