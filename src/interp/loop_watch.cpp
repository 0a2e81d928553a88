#include "interp/loop_watch.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowverify::interp {
namespace {

// A loop is examined this often while it uses up the allowance. Most loops end before the first time.
constexpr int64_t kExaminationsInAllowance = 100;
// A few iterations say nothing of a loop, however much arithmetic they hold.
constexpr int64_t kFewestStalledIterations = 64;
// A loop may speed up, so its pace counts as too slow only if it would take this many times the limit.
constexpr double kMostOverrun = 4;

// A limit below the default is met soon enough by itself.
int64_t generous_limit(const Rank& rank) {
  return std::max(rank.recorder.max_steps(), limits::kDefaultSteps);
}

// A quarter of the limit. Steps take memory, which many ranks may share, so each of those gets fewer.
Cost allowance_of(const Rank& rank) {
  return {.steps = generous_limit(rank) / std::clamp<int64_t>(rank.program.ranks / 2, 4, 32),
          .effort = generous_limit(rank) / 4};
}

uint64_t distance_between(int64_t a, int64_t b) {
  return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
}

}  // namespace

LoopWatch::LoopWatch(Rank& rank) : LoopWatch(rank, std::make_shared<Shared>()) {}

void LoopWatch::enter(const Frame& loop, size_t depth) {
  const Cost now = spent();
  const uint64_t left = distance_between(loop.index, loop.end);
  loops_.push_back({.depth = depth, .spent_when_examined = now, .iterations_left = {left, left, now.steps}});
}

void LoopWatch::leave(size_t depth) {
  if (loops_.empty() || loops_.back().depth != depth) return;
  forgive(loops_.back());
  loops_.pop_back();
}

void LoopWatch::note_gaps(ir::StatementId statement) {
  for (Loop& loop : loops_) {
    if (loop.exits == nullptr) continue;
    const auto found = loop.exits->gaps.find(statement);
    if (found == loop.exits->gaps.end()) continue;
    for (const Gap& gap : found->second) {
      const std::optional<int64_t> a = rank_.evaluator.computed(gap.a);
      const std::optional<int64_t> b = gap.b == ir::kNone ? 0 : rank_.evaluator.computed(gap.b);
      if (!a || !b) continue;
      const uint64_t now = distance_between(*a, *b);
      loop.gaps.try_emplace(gap, Countdown{now, now, spent().steps}).first->second.now = now;
    }
  }
}

void LoopWatch::go_round(const Frame& frame) {
  Loop& loop = loops_.back();
  const Cost allowance = allowance_of(rank_);
  const Cost cost = spent() - loop.spent_when_examined;
  // It takes two iterations to see a gap fall.
  if (++loop.iterations < 2 || cost.effort < allowance.effort / kExaminationsInAllowance) return;
  loop.spent_when_examined += cost;
  const int64_t iterations = std::exchange(loop.iterations, 0);
  if (makes_progress(loop, frame)) return forgive(loop);

  // Its gaps are followed only from its first examination on, so until then it may have made progress unseen.
  const bool was_followed = loop.exits != nullptr;
  if (!was_followed) loop.exits = &exits_of_loop(frame.owner);
  if (repeats_itself(loop)) {
    rank_.recorder.halt(
        FindingKind::kUnsupported,
        fmt::format("rank {} was stopped in a loop without end: its iterations change nothing "
                    "that decides whether it goes on",
                    rank_.number));
  }
  if (!was_followed) return;

  loop.stalled += cost;
  loop.stalled_iterations += iterations;
  const Cost stalled = shared_->stalled += cost;
  if (stalled.steps > allowance.steps ||
      (stalled.effort > allowance.effort && loop.stalled_iterations >= kFewestStalledIterations)) {
    rank_.recorder.halt(
        FindingKind::kUnsupported,
        fmt::format("rank {} was stopped in a loop whose last {} iterations brought no end in "
                    "sight: it may loop without end; if not, raise --max-steps",
                    rank_.number, loop.stalled_iterations));
  }
}

const LoopExits& LoopWatch::exits_of_loop(ir::StatementId loop) {
  const auto [known, is_new] = shared_->exits.try_emplace(loop);
  if (is_new) known->second = exits_of(rank_.program, rank_.facts, loop);
  return known->second;
}

bool LoopWatch::makes_progress(Loop& loop, const Frame& frame) {
  bool progress = false;
  if (std::holds_alternative<ir::For>(rank_.program.statements[frame.owner].action)) {
    loop.iterations_left.now = distance_between(frame.index, frame.end);
    progress = falls_in_time(loop.iterations_left);
  }
  for (auto& [gap, countdown] : loop.gaps) progress |= falls_in_time(countdown);
  return progress;
}

bool LoopWatch::falls_in_time(Countdown& countdown) const {
  if (countdown.now >= countdown.least) return false;
  const int64_t steps = spent().steps;
  const auto steps_taken = static_cast<double>(steps - std::exchange(countdown.steps_at_least, steps));
  const auto fallen = static_cast<double>(std::exchange(countdown.least, countdown.now) - countdown.now);
  return steps_taken / fallen * static_cast<double>(countdown.now) <=
         kMostOverrun * static_cast<double>(generous_limit(rank_));
}

bool LoopWatch::repeats_itself(Loop& loop) const {
  if (!loop.exits->is_closed) return false;
  std::vector<int64_t> values;
  values.reserve(loop.exits->scalars.size());
  for (const ir::ScalarId scalar : loop.exits->scalars) values.push_back(rank_.variables.scalar(scalar));
  return std::exchange(loop.scalars, values) == values;
}

void LoopWatch::forgive(Loop& loop) {
  shared_->stalled = shared_->stalled - std::exchange(loop.stalled, {});
  loop.stalled_iterations = 0;
}

}  // namespace flowverify::interp
