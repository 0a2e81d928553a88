// Loads through the address space, and the polls that they can begin with.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/memory.h"
#include "interp/polling.h"
#include "interp/thread_order.h"

namespace flowverify::interp {

// The lanes of a load, while its pieces arrive.
struct Loading {
  Value lanes;  // dense
  int64_t awaited = 0;
  EventId event = ir::kNone;
  Place output;
  std::vector<Located> located;
  std::vector<Place> boxes_to_poll;
  // For a FlowObserver: where the lanes that are left out come from, and where those of each piece do.
  std::optional<Pickup> other;
  std::vector<std::pair<Piece, Pickup>> pickups;

  // `bytes` has the shape of Located::bytes.
  void receive(const Piece& piece, const Value& bytes) {
    copy_elements(as_lanes(bytes.view, lanes.view.type), piece.of_lanes(lanes.view));
    if (bytes.pickup.rank != ir::kNone) pickups.emplace_back(piece, bytes.pickup);
    if (!bytes.unwritten && !lanes.unwritten) return;
    if (!lanes.unwritten)
      lanes.unwritten = {zero_tensor(DType::kBool, lanes.view.shape), bytes.unwritten.source};
    // A lane is never-written data if any of its bytes is.
    const Tensor marks = zero_tensor(DType::kBool, piece.shape);
    const size_t size = size_of(lanes.view.type);
    for (int64_t byte = 0; bytes.unwritten && byte < bytes.view.count(); ++byte)
      marks.view.data[byte / size] |= bytes.unwritten.marks.view.data[byte];
    copy_elements(marks.view, piece.of_lanes(lanes.unwritten.marks.view));
  }
};

namespace {

void fill_with_other(Rank& rank, const ir::Load& load, Value& lanes, std::vector<Place>& reads) {
  int64_t cell = 0;
  const Value other = operand_value(rank, load.other.value_or(ir::Number{lanes.view.type}), cell, reads);
  if (other.view.type != lanes.view.type ||
      broadcast_shape(other.view.shape, lanes.view.shape) != lanes.view.shape)
    rank.recorder.halt(FindingKind::kUnsupported, "the value of a load's masked lanes does not fit it");
  copy_elements(other.view, lanes.view);
  if (other.unwritten)
    lanes.unwritten = {clone(broadcast_to(other.unwritten.marks.view, lanes.view.shape)),
                       other.unwritten.source};
}

void plan_polls(Rank& rank, Loading& loading) {
  for (const Located& located : loading.located) {
    const auto refuse = [&](std::string_view why) {
      rank.recorder.halt(FindingKind::kUnsupported,
                         fmt::format("a loop polls {}, {}", describe(rank, located), why));
    };
    if (located.owner != rank.number) refuse("which is another rank's memory");
    if (located.window->history == nullptr || located.window->history->unit() != located.bytes.shape.back())
      refuse("whose rows are no whole number of the lanes that are polled elsewhere");
    if (!located.window->words.empty()) refuse("in a tensor that atomics use too");
    for_each_box(located, [&](std::span<const Interval> box) {
      std::vector<Cut> cuts;
      for (const Interval& side : box) cuts.push_back({side});
      Place& place = loading.boxes_to_poll.emplace_back(cut_out(located.window->shape, cuts));
      place.buffer = located.window->id.buffer;
      place.storage = located.window;
    });
  }
  std::ranges::reverse(loading.boxes_to_poll);
}

void fetch_pieces(Rank& rank, const std::shared_ptr<Loading>& loading) {
  for (const Located& located : loading->located) {
    if (located.owner == rank.number) {
      loading->receive(located.piece, read_own(rank, located));
      continue;
    }
    ++loading->awaited;
    rank.outbox.get(located.owner, *located.window, located.bytes, source_at(rank, located),
                    [loading, &located](const Value& bytes) {
                      loading->receive(located.piece, bytes);
                      --loading->awaited;
                    });
  }
}

std::shared_ptr<Loading> start_load(Rank& rank, Work& work, const ir::Load& load) {
  auto loading = std::make_shared<Loading>();
  const DType type = rank.variables.declared(load.output.buffer).type;
  std::vector<Place> reads;
  const Lanes lanes = lanes_of(rank, load.from, static_cast<int64_t>(size_of(type)), reads);
  loading->output = rank.evaluator.place_or_shape(load.output, lanes.shape);
  if (loading->output.shape.product() != lanes.shape.product() || loading->output.clipped)
    rank.recorder.halt(FindingKind::kUnsupported, "the result of a load does not fit its pointers");
  loading->lanes = blank(loading->output, false);
  if (!is_dense(loading->lanes.view)) loading->lanes = blank(loading->output, true);

  std::vector<Stretch> stretches = stretches_of(lanes);
  loading->located = locate(rank, stretches, lanes.size, load.from);
  int64_t loaded = 0;
  for (const Stretch& stretch : stretches) loaded += stretch.count;
  if (loaded < lanes.shape.product()) {
    fill_with_other(rank, load, loading->lanes, reads);
    loading->other = load.other && std::holds_alternative<ir::Region>(*load.other)
                         ? pick_up_lanes(rank.recorder, reads.back(), lanes.shape, nullptr)
                         : constant_pickup(rank.recorder);
  }

  follow_own_accesses(rank, loading->located, false, work.after);
  const EventId event = add_memory_event(rank, work.after, Event::Kind::kGet, loading->located);
  for (const Place& place : reads) trace_access(rank, event, place, Access::Mode::kRead, rank.number);
  trace_access(rank, event, loading->output, Access::Mode::kWrite, rank.number);
  loading->event = event;
  if (load.until) {
    plan_polls(rank, *loading);
    work.after = {event};
  } else {
    for (const Located& located : loading->located) trace_access(rank, event, located, Access::Mode::kRead);
    fetch_pieces(rank, loading);
  }
  return loading;
}

// Polls the boxes in turn, and returns whether all have met the test.
bool poll_boxes(Rank& rank, Work& work, const ir::Load::Until& until) {
  Loading& loading = *work.loading;
  const size_t bits = 8 * size_of(loading.lanes.view.type);
  for (; !loading.boxes_to_poll.empty(); loading.boxes_to_poll.pop_back()) {
    if (!work.polling) {
      const uint64_t wanted =
          static_cast<uint64_t>(rank.evaluator.value(until.bits)) << (64 - bits) >> (64 - bits);
      work.polling = Work::Polling{loading.boxes_to_poll.back(), {wanted, until.equal}};
    }
    if (!can_finish_poll(rank, *work.polling)) return false;
    loading.event = record_poll(rank, work);
    if (work.polling->place.storage->history->last_poll_saw_parts()) {
      rank.recorder.halt(
          FindingKind::kUnsupported,
          fmt::format("a loop polls {}, whose lanes are stored in smaller parts that may land apart",
                      rank.evaluator.describe(work.polling->place)));
    }
    work.after = {loading.event};
    work.polling.reset();
  }
  fetch_pieces(rank, work.loading);
  if (loading.lanes.unwritten) report_unwritten(*loading.lanes.unwritten.source, "a poll", rank.recorder);
  note_release(rank);
  return true;
}

void note_loaded_lanes(const Recorder& recorder, const Loading& loading) {
  const Place& output = loading.output;
  if (recorder.flows() == nullptr || output.empty) return;
  if (!is_dense({nullptr, output.storage->type, output.inside.shape, output.inside.strides}))
    return note_move(recorder, taken_over(recorder, {}), output);
  if (loading.other) note_move(recorder, *loading.other, output);
  for (const auto& [piece, pickup] : loading.pickups) {
    recorder.flows()->moved(taken_over(recorder, pickup), *output.storage,
                            {output.inside.first + piece.lane, piece.shape, piece.lane_strides}, ir::kNone,
                            output.storage->type);
  }
}

}  // namespace

Progress perform(Rank& rank, Work& work, const ir::Load& load) {
  if (work.loading == nullptr) work.loading = start_load(rank, work, load);
  if ((load.until && !poll_boxes(rank, work, *load.until)) || work.loading->awaited > 0) return kBlocked;
  const std::shared_ptr<Loading> loading = std::exchange(work.loading, nullptr);
  note_own_accesses(rank, loading->located, false, loading->event);
  commit(loading->output, loading->lanes);
  note_loaded_lanes(rank.recorder, *loading);
  rank.outputs.wrote(loading->output, loading->lanes.unwritten, work.moment);
  observe(rank, work, loading->event, {}, std::span(&loading->output, 1), std::span(&loading->lanes, 1));
  return loading->event;
}

}  // namespace flowverify::interp
