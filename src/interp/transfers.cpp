// Puts, gets and clears.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/atomics.h"
#include "interp/polling.h"
#include "interp/reshaped_boxes.h"

namespace flowverify::interp {
namespace {

// In dataflow order a transfer's token stands for its landing, so `async` matters only at the end of a
// launch.
bool goes_on_at_once(const Rank& rank, const ir::Transfer& transfer) {
  return transfer.async && rank.program.order == ir::Order::kSequential;
}

// Notes that the running agent has sent something which reaches this rank's storage so many rounds from now.
void expect_landing(Rank& rank, int32_t& lands_by, int32_t rounds) {
  lands_by = rank.recorder.round() + rounds;
  rank.past->lands_by = std::max(rank.past->lands_by, lands_by);
}

// Gives the value of one side of a transfer the shape of the other.
void fit(Rank& rank, Value& value, const Place& to) {
  if (value.view.type != to.storage->type || !reshape_by_ones(value, to.shape)) {
    rank.recorder.halt(FindingKind::kOutOfBounds,
                       fmt::format("a transfer moves {}{} into {}, which is {}{}", name_of(value.view.type),
                                   to_string(value.view.shape), rank.evaluator.describe(to),
                                   name_of(to.storage->type), to_string(to.shape)));
  }
}

Progress put(Rank& rank, Work& work, const ir::Transfer& transfer, int32_t peer) {
  const Place source = rank.evaluator.place(transfer.local);
  const Place target = rank.evaluator.place(transfer.remote);
  if (peer == rank.number && !has_landed(rank, target.storage->gets_land_by)) return kBlocked;
  const int32_t queue = queue_of(rank, transfer.queue);
  if (rank.errands.holds_back(*rank.past, peer, queue)) return kBlocked;
  const Place behind = transfer.viewed && !source.empty ? rank.evaluator.place(*transfer.viewed) : source;
  Value value = read(source, rank.evaluator);
  fit(rank, value, target);
  value.pickup = target.clipped ? taken_over(rank.recorder, {}) : pick_up(rank.recorder, source);
  const bool add = transfer.kind == ir::Transfer::Kind::kPutAdd;
  const Update update{add ? ir::Store::Combine::kAdd : ir::Store::Combine::kReplace, target.storage->type};
  if (!target.empty)
    rank.outbox.put(peer, *target.storage, target.inside, inside_part(target, value), update);
  if (peer == rank.number && !target.empty) expect_landing(rank, target.storage->puts_land_by, 1);

  // A fence or a queue orders the landing alone, so behind one the source is read in an event of its own.
  const EventId started = rank.recorder.join(work.after);
  const EventId fence = rank.past->in_flight.fence_before(peer);
  const EventId ahead = rank.past->in_flight.last_on_queue(peer, queue);
  EventId fetched = started;
  const auto trace_source = [&](EventId event) {
    trace_access(rank, event, source, Access::Mode::kRead, rank.number);
    if (behind.storage != source.storage) trace_access(rank, event, behind, Access::Mode::kRead, rank.number);
  };
  if ((fence != ir::kNone || ahead != ir::kNone || rank.facts.flushes_cross_agents) &&
      source.storage->traced) {
    fetched = rank.recorder.add(
        {.kind = Event::Kind::kLocal, .async = transfer.async, .peer = peer, .queue = queue},
        std::array{started});
    trace_source(fetched);
  }
  const EventId landed = rank.recorder.add({.kind = Event::Kind::kPut,
                                            .async = transfer.async,
                                            .lands = true,
                                            .peer = peer,
                                            .queue = queue,
                                            .bytes = bytes_inside(target)},
                                           std::array{fetched, fence, ahead});
  if (fetched == started) trace_source(landed);
  trace_access(rank, landed, target, add ? Access::Mode::kAdd : Access::Mode::kWrite, peer);
  if (target.storage->history != nullptr && !target.empty) {
    const auto access = static_cast<int32_t>(rank.recorder.trace().accesses.size()) - 1;
    rank.outbox.send(peer, PutLabel{target.storage->id, access, {target.box().begin(), target.box().end()}});
  }
  observe(rank, work, landed, std::array{value.view}, {}, {});

  if (!goes_on_at_once(rank, transfer)) return landed;
  rank.past->in_flight.add_put_or_signal(landed, peer, queue);
  return issue_event(rank, started);
}

void store_fetched(Rank& rank, const Work& work, EventId event, const Place& target, Value value) {
  reshape_by_ones(value, target.shape);
  commit(target, value);
  value.pickup.actor = {rank.number, work.moment.statement, work.moment.scope};
  note_move(rank.recorder, value.pickup, target);
  note_own_writes(rank, event, event + 1, Event::Kind::kGet);
  rank.outputs.wrote(target, value.unwritten, work.moment);
  observe(rank, work, event, {}, std::span(&target, 1), std::span(&value, 1));
}

void fetch(Rank& rank, const Work& work, EventId event, const Place& source, const Place& target,
           int32_t peer) {
  if (peer == rank.number || source.empty) {
    Value value = read(source, rank.evaluator);
    const Tensor apart = source.storage == target.storage ? clone(value.view) : Tensor{value.view};
    value.view = apart.view;
    value.pickup = pick_up(rank.recorder, source);
    store_fetched(rank, work, event, target, value);
    return;
  }
  expect_landing(rank, target.storage->gets_land_by, 2);
  Source if_unwritten = rank.evaluator.source_at(source);
  if_unwritten.elements += fmt::format(" on rank {}", peer);
  rank.outbox.get(
      peer, *source.storage, source.inside, if_unwritten,
      [&rank, event, source, target, keep = target.storage->shared_from_this(), asked = Work{work.moment}](
          const Value& inside) { store_fetched(rank, asked, event, target, padded_out(source, inside)); });
}

Progress get(Rank& rank, Work& work, const ir::Transfer& transfer, int32_t peer, bool peer_exists) {
  Place source = rank.evaluator.place(transfer.remote);
  const Place target = rank.evaluator.place_or_shape(transfer.local, source.shape);
  source.empty |= !peer_exists;
  // Replies land in the order asked, so only a get that lands at once must wait for earlier ones.
  const bool at_once = peer == rank.number || source.empty;
  int32_t ready = std::max(target.storage->puts_land_by, at_once ? target.storage->gets_land_by : 0);
  if (peer == rank.number)
    ready = std::max({ready, source.storage->puts_land_by, source.storage->gets_land_by});
  if (!has_landed(rank, ready)) return kBlocked;
  Value outline{.view = dense_view(nullptr, source.storage->type, source.shape)};
  fit(rank, outline, target);

  const EventId started = rank.recorder.join(work.after);
  const EventId landed = rank.recorder.add(
      {.kind = Event::Kind::kGet, .async = transfer.async, .peer = peer, .bytes = bytes_inside(source)},
      std::array{started});
  trace_access(rank, landed, source, Access::Mode::kRead, peer);
  trace_access(rank, landed, target, Access::Mode::kWrite, rank.number);
  fetch(rank, work, landed, source, target, peer);

  if (transfer.async && target.storage->output && !target.empty) {
    for_each_box(target.inside, target.storage->shape, [&](std::span<const Interval> box) {
      rank.output_gets.push_back({target.storage->id, {box.begin(), box.end()}});
    });
  }
  if (!goes_on_at_once(rank, transfer)) return landed;
  rank.past->in_flight.add_get(landed);
  return issue_event(rank, started);
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Transfer& transfer) {
  const auto peer = rank.evaluator.peer(rank.program.buffers[transfer.remote.buffer].group, transfer.peer);
  if (transfer.kind == ir::Transfer::Kind::kGet)
    return get(rank, work, transfer, peer.value_or(rank.number), peer.has_value());
  return peer ? put(rank, work, transfer, *peer) : rank.recorder.join(work.after);
}

Progress perform(Rank& rank, Work& work, const ir::Clear& clear) {
  if (rank.thread->errand != nullptr) return finish_errand(rank);
  const Place place = rank.evaluator.place(clear.region);
  if (rank.program.buffers[clear.region.buffer].kind == ir::Buffer::Kind::kCounters) {
    return clear_counters(rank, work, place);
  }
  const EventId event =
      rank.recorder.add({.kind = Event::Kind::kLocal, .bytes = bytes_inside(place)}, work.after);
  trace_access(rank, event, place, Access::Mode::kWrite, rank.number);
  if (!place.empty) place.storage->clear(place.inside);
  note_move(rank.recorder, constant_pickup(rank.recorder), place);
  return event;
}

}  // namespace flowverify::interp
