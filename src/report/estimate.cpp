#include "report/estimate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/digest.h"
#include "report/escape.h"

namespace flowverify::report {
namespace {

using Spans = std::vector<std::pair<double, double>>;

// The time that at least one of the spans covers.
double covered(Spans spans) {
  std::ranges::sort(spans);
  double total = 0;
  double reached = 0;
  for (const auto& [from, until] : spans) {
    total += std::max(0.0, until - std::max(from, reached));
    reached = std::max(reached, until);
  }
  return total;
}

// The time that `spans` cover and `others` do not.
double covered_outside(Spans spans, const Spans& others) {
  spans.insert(spans.end(), others.begin(), others.end());
  return std::max(0.0, covered(std::move(spans)) - covered(others));
}

void add_rank_figures(int rank, const results::Timeline& timeline, const std::vector<Slot>& slots,
                      Estimate& estimate) {
  using Kind = results::Timeline::Event::Kind;
  std::array<Spans, kPipeNames.size()> on_pipe;
  Spans working;
  Spans computing;
  Spans communicating;
  Spans blocked;
  for (size_t id = 0; id < slots.size(); ++id) {
    const Slot& slot = slots[id];
    const Kind kind = timeline.events[id].kind;
    if (slot.finish == kNever) {
      ++estimate.never_finished;
    } else if (kind == Kind::kWait) {
      blocked.emplace_back(slot.ready, slot.finish);
    } else if (kind != Kind::kJoin) {
      on_pipe[static_cast<size_t>(slot.pipe)].emplace_back(slot.start, slot.end);
      working.emplace_back(slot.start, slot.end);
      if (slot.pipe == ir::Pipe::kVector || slot.pipe == ir::Pipe::kCube) computing.push_back(working.back());
      const bool transfer = kind == Kind::kPut || kind == Kind::kGet;
      if (transfer && timeline.events[id].peer != rank) communicating.emplace_back(slot.start, slot.finish);
    }
  }
  std::ranges::transform(on_pipe, estimate.busy.emplace_back().begin(), covered);
  estimate.waiting.push_back(covered_outside(std::move(blocked), working));
  const double communication = covered(communicating);
  estimate.communication += communication;
  estimate.hidden += std::max(0.0, communication - covered_outside(std::move(communicating), computing));
}

void add_critical_path(const Schedule& schedule, Estimate& estimate) {
  EventRef at;
  for (int32_t rank = 0; rank < schedule.slots.size(); ++rank) {
    for (int32_t id = 0; id < schedule.slots[rank].size(); ++id) {
      if (schedule.slots[rank][id].finish <= estimate.cycles) continue;
      at = {rank, id};
      estimate.cycles = schedule[at].finish;
    }
  }
  for (double until = estimate.cycles; at.event != ir::kNone; at = schedule[at].cause) {
    const Slot& slot = schedule[at];
    if (until > slot.start) estimate.critical_path.push_back({at, slot.start, until});
    // A transfer can hand the link to another agent before it leaves its own pipe.
    const double on_pipe_until = std::min(slot.end, until);
    estimate.path_on_pipes[static_cast<size_t>(slot.pipe)] += on_pipe_until - slot.start;
    estimate.path_on_links += until - on_pipe_until;
    until = slot.start;
  }
  std::ranges::reverse(estimate.critical_path);
}

std::string list_pipes(const ForEachPipe& cycles) {
  std::string list;
  for (size_t pipe = 0; pipe < cycles.size(); ++pipe) {
    if (cycles[pipe] > 0)
      list += fmt::format("{}{} {:.0f}", list.empty() ? "" : ", ", kPipeNames[pipe], cycles[pipe]);
  }
  return list.empty() ? "none" : list;
}

}  // namespace

Estimate estimate_of(const results::Stage& stage, const Schedule& schedule) {
  Estimate estimate;
  for (int rank = 0; rank < schedule.slots.size(); ++rank) {
    add_rank_figures(rank, stage.timelines[rank], schedule.slots[rank], estimate);
  }
  add_critical_path(schedule, estimate);
  return estimate;
}

std::string estimate_text(const results::Case& owner, const results::Stage& stage, const Estimate& estimate,
                          const CostModel& model) {
  ForEachPipe busiest{};
  for (const ForEachPipe& rank : estimate.busy) {
    std::ranges::transform(rank, busiest, busiest.begin(), [](double a, double b) { return std::max(a, b); });
  }
  std::set<int32_t> ranks_on_path;
  for (const PathStep& step : estimate.critical_path) ranks_on_path.insert(step.at.rank);

  std::string text =
      fmt::format("estimate for {}, stage {}: {:.0f} cycles, {:.2f} us\n", printable(owner.name),
                  printable(stage.name), estimate.cycles, estimate.cycles / model.clock_ghz / 1000);
  text += fmt::format("  cycles on each pipe, on its busiest rank: {}\n", list_pipes(busiest));
  text += fmt::format("  critical path, across {}: {}, link latency {:.0f}\n",
                      counted(ranks_on_path.size(), "rank"), list_pipes(estimate.path_on_pipes),
                      estimate.path_on_links);
  if (estimate.communication > 0) {
    text += fmt::format("  communication hidden behind compute: {:.0f}%\n",
                        100 * estimate.hidden / estimate.communication);
  }
  if (estimate.never_finished > 0) text += "  it never finishes; this is the time until it is stuck\n";
  return text;
}

}  // namespace flowverify::report
