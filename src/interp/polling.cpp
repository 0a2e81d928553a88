#include "interp/polling.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::interp {
namespace {

uint64_t bits_of_operand(Rank& rank, Work& work, const ir::Operand& operand) {
  if (const auto* number = std::get_if<ir::Number>(&operand)) {
    int64_t cell = 0;
    return bits_at(number_value(rank, *number, cell).view.data, size_of(number->type));
  }
  const Place place = rank.evaluator.place(std::get<ir::Region>(operand));
  if (place.shape.product() != 1) {
    rank.recorder.halt(
        FindingKind::kOutOfBounds,
        fmt::format("a poll compares with {}, which is not one element", rank.evaluator.describe(place)));
  }
  work.after = {rank.recorder.add({.kind = Event::Kind::kLocal}, work.after)};
  trace_access(rank, work.after.front(), place, Access::Mode::kRead, rank.number);
  const Value value = read(place, rank.evaluator);
  if (value.unwritten) report_unwritten(*value.unwritten.source, "a poll's test", rank.recorder);
  return bits_at(value.view.data, size_of(value.view.type));
}

// The row-major position of the first element from `from` on that does not meet the test, or else their
// number.
int64_t first_unmet(const View& view, PollTest test, int64_t from) {
  const int last = view.shape.size() - 1;
  const int64_t length = last < 0 ? 1 : view.shape[last];
  const size_t size = size_of(view.type);
  const size_t step = last < 0 ? 0 : view.strides[last] * size;
  const int64_t count = view.count();
  for (int64_t row = from / length; row * length < count; ++row) {
    const std::byte* start = view.data;
    int64_t rest = row;
    for (int axis = last - 1; axis >= 0; rest /= view.shape[axis--])
      start += rest % view.shape[axis] * view.strides[axis] * size;
    for (int64_t i = std::max<int64_t>(from - row * length, 0); i < length; ++i) {
      if (!test.is_met_by(bits_at(start + i * step, size))) return row * length + i;
    }
  }
  return count;
}

// A poll that is blocked looks only at the element that stopped it, until that has changed.
bool is_met(Work::Polling& polling) {
  const Place& place = polling.place;
  if (place.empty) return true;
  const View view = place.storage->history->in_units(place.storage->view(place.inside));
  const int64_t resumed_at = polling.unmet;
  polling.unmet = first_unmet(view, polling.test, resumed_at);
  if (polling.unmet == view.count() && resumed_at > 0) polling.unmet = first_unmet(view, polling.test, 0);
  if (polling.unmet < view.count()) return false;
  polling.unmet = 0;
  return true;
}

void keep_elements(Rank& rank, Work& work, const Place& window, const ir::Region& region, EventId event) {
  const Value value = read(window, rank.evaluator);
  if (value.unwritten) {
    note_reached(rank.recorder, window);
    report_unwritten(*value.unwritten.source, "a poll", rank.recorder);
  }
  const Place output = rank.evaluator.place_or_shape(region, window.shape);
  if (!(output.shape == window.shape)) {
    rank.recorder.halt(FindingKind::kOutOfBounds,
                       fmt::format("the result of a poll does not fit {}", rank.evaluator.describe(output)));
  }
  trace_access(rank, event, output, Access::Mode::kWrite, rank.number);
  const Pickup pickup = pick_up(rank.recorder, window);
  commit(output, value);
  note_move(rank.recorder, pickup, output);
  observe(rank, work, event, std::array{value.view}, std::span(&output, 1), std::span(&value, 1));
}

}  // namespace

bool can_finish_poll(Rank& rank, Work::Polling& polling) {
  if (!is_met(polling)) return false;
  // Like a signal, a write by another agent of this rank is seen only once its round has ended.
  return polling.place.storage->history->written_by_owner_in != rank.recorder.round();
}

EventId record_poll(Rank& rank, const Work& work) {
  const Place& place = work.polling->place;
  const EventId event =
      rank.recorder.add({.kind = Event::Kind::kPoll, .bytes = bytes_inside(place)}, work.after);
  if (place.empty) return event;
  const auto access = static_cast<int32_t>(rank.recorder.trace().accesses.size());
  trace_access(rank, event, place, Access::Mode::kPoll, rank.number);
  for (trace::Sighting& sighting :
       place.storage->history->sightings(rank.recorder.agent(), place.box(), work.polling->test)) {
    sighting.poll = access;
    rank.recorder.sighting(sighting);
  }
  return event;
}

Progress perform(Rank& rank, Work& work, const ir::Poll& poll) {
  if (!work.polling) {
    const Place place = rank.evaluator.place(poll.window);
    work.polling = Work::Polling{place, {bits_of_operand(rank, work, poll.value), poll.equal}};
  }
  if (!can_finish_poll(rank, *work.polling)) return kBlocked;
  const EventId polled = record_poll(rank, work);
  const EventId kept = rank.recorder.add({.kind = Event::Kind::kLocal}, std::array{polled});
  keep_elements(rank, work, work.polling->place, poll.output, kept);
  note_release(rank);
  return kept;
}

void note_landing(Storage& window, trace::Store store, trace::Box box, bool is_in_parts) {
  window.history->add(store, box, window.view({0, window.shape, dense_strides(window.shape)}), is_in_parts);
}

void note_written_by_owner(Rank& rank, Storage& window) {
  window.history->written_by_owner_in = rank.recorder.round();
  rank.needs_another_round = true;
}

void note_own_writes(Rank& rank, EventId first, EventId end, Event::Kind kind) {
  if (!rank.facts.polls) return;
  const Trace& trace = rank.recorder.trace();
  auto access = std::ranges::lower_bound(trace.accesses, first, {}, &Access::event);
  for (; access != trace.accesses.end() && access->event < end; ++access) {
    if (access->mode == Access::Mode::kRead || trace.events[access->event].kind != kind ||
        rank.facts.polled[access->memory.buffer] == 0)
      continue;
    Storage& window = rank.variables.window(access->memory.buffer, access->memory.instance);
    note_landing(window, {rank.number, static_cast<int32_t>(access - trace.accesses.begin())},
                 trace.box(*access));
    note_written_by_owner(rank, window);
  }
}

}  // namespace flowverify::interp
