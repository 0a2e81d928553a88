#include "check/search.h"

#include <algorithm>

#include "base/sorted.h"

namespace flowverify::check {
namespace {

// Most branches fit a run that has been made. This bounds the time that those take.
constexpr int64_t kBranchesForRun = 256;

constexpr const char* kOverBudget = "there are more";
constexpr const char* kCannotSteer = "a run could not be steered to one of the others";

using Need = Decision::Need;

std::vector<int32_t> united(const std::vector<int32_t>& a, const std::vector<int32_t>& b) {
  std::vector<int32_t> both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

// For each decision, whether it cannot be made as in the run once the alternative is taken.
std::vector<bool> undone_by(const Choices& choices, const Alternative& alternative) {
  std::vector<bool> undone(choices.decisions.size());
  for (const int32_t held : {alternative.decision, alternative.displaced}) {
    if (held == ir::kNone) continue;
    undone[held] = true;
    // A change that a `wait_any` made goes with its pick.
    const bool has_pick = held == alternative.displaced && held > 0 &&
                          choices.decisions[held - 1].turn.name == choices.decisions[held].turn.name &&
                          choices.decisions[held - 1].turn.version == ir::kNone;
    if (has_pick) undone[held - 1] = true;
    for (size_t later = held + 1; later < undone.size(); ++later) {
      if (!choices.has_needs || choices.decisions[later].needs[held] != Need::kNothing) undone[later] = true;
    }
  }
  return undone;
}

// Makes all the decisions that it can as in the run, and then departs.
trace::Steering steering_for(const Choices& choices, const Alternative& alternative,
                             const std::vector<bool>& undone) {
  trace::Steering steering{.counters = choices.contended, .departure = alternative.turn};
  for (size_t at = 0; at < undone.size(); ++at) {
    if (!undone[at]) steering.turns.push_back(choices.decisions[at].turn);
  }
  std::ranges::sort(steering.turns);
  return steering;
}

}  // namespace

void ScheduleSearch::add(Choices choices) {
  contended_.insert(choices.contended.begin(), choices.contended.end());
  if (!choices.why_more.empty()) give_up(choices.why_more);
  for (const Contender& contender : choices.contenders) {
    if (contender.came_first) came_first_.insert(contender.turn);
    if (contender.came_last) came_last_.insert(contender.turn);
  }
  Run run{std::move(choices)};
  for (const Decision& decision : run.choices.decisions) run.numbers.push_back(number_of(decision.turn));
  run.turns = run.numbers;
  std::ranges::sort(run.turns);
  const auto is_alike = [&](const Run& earlier) { return earlier.turns == run.turns; };
  ++(std::ranges::any_of(runs_, is_alike) ? repeated_ : explored_);
  runs_.push_back(std::move(run));

  if (branches_.empty()) start_again();
  if (!awaited_) return;
  awaited_->run = run_that_fits(awaited_->fixed);
  if (awaited_->run == ir::kNone) {
    give_up(kCannotSteer);
  } else {
    branches_.push_back(std::move(*awaited_));
  }
  awaited_.reset();
}

void ScheduleSearch::start_again() {
  first_run_ = runs_.size() - 1;
  contended_at_start_ = contended_.size();
  branches_ = {Branch{.run = static_cast<int32_t>(first_run_)}};
  open_ = 0;
  must_start_again_ = false;
}

std::nullopt_t ScheduleSearch::stop() {
  if (runs_.size() > 1 || !runs_.front().choices.alternatives.empty()) give_up(kOverBudget);
  return std::nullopt;
}

void ScheduleSearch::give_up(std::string why) {
  if (why_incomplete_.empty()) why_incomplete_ = std::move(why);
}

// Who comes first and who comes last are varied before anything else.
std::optional<trace::Steering> ScheduleSearch::next() {
  const auto has_room = [&] { return explored_ < budget_ && repeated_ < budget_; };
  if (must_start_again_) start_again();
  // Half of the runs that may be wasted are kept for the branches.
  if (explored_ < budget_ && 2 * repeated_ < budget_) {
    if (std::optional<trace::Steering> steering = take_contenders()) return steering;
  }
  while (open_ < branches_.size() && std::ssize(branches_) / kBranchesForRun <= budget_) {
    if (branches_[open_].next_alternative == runs_[branches_[open_].run].choices.alternatives.size()) {
      ++open_;
    } else if (std::optional<trace::Steering> steering = take_alternative(static_cast<int32_t>(open_))) {
      if (has_room()) return steering;
      break;
    }
  }
  if (open_ < branches_.size()) give_up(kOverBudget);
  return std::nullopt;
}

// One run puts one contender last, and another of the same counter first.
std::optional<trace::Steering> ScheduleSearch::take_contenders() {
  const std::vector<Contender>& contenders = runs_.front().choices.contenders;
  // With two contenders, the only branch has the other one first and the other one last.
  if (contenders.size() <= 2) return std::nullopt;
  const auto last =
      std::ranges::find_if(contenders, [&](const Contender& one) { return !came_last_.contains(one.turn); });
  const auto first = std::find_if(contenders.rbegin(), contenders.rend(), [&](const Contender& one) {
    return !came_first_.contains(one.turn) &&
           (last == contenders.end() || (one.turn.counter == last->turn.counter && one.turn != last->turn));
  });
  if (first != contenders.rend()) came_first_.insert(first->turn);
  if (last == contenders.end()) {
    if (first == contenders.rend()) return std::nullopt;
    return trace::Steering{.counters = {first->turn.counter}, .departure = first->turn};
  }
  came_last_.insert(last->turn);
  trace::Steering steering{.departure = last->turn, .holds_others = false};
  if (first != contenders.rend()) steering.turns = {{first->turn.counter, first->turn.name, first->earliest}};
  return steering;
}

// Takes the branch's next alternative, and gives a steering if that needs a new run.
std::optional<trace::Steering> ScheduleSearch::take_alternative(int32_t at) {
  Branch& branch = branches_[at];
  const Run& run = runs_[branch.run];
  const Alternative& alternative = run.choices.alternatives[branch.next_alternative++];
  const auto is_fixed = [&](int32_t decision) {
    return decision != ir::kNone && std::ranges::binary_search(branch.fixed, run.numbers[decision]);
  };
  if (is_fixed(alternative.decision) || is_fixed(alternative.displaced)) return std::nullopt;
  // With no needs there are no branches, and the alternative is only a sample.
  if (!run.choices.has_needs)
    return steering_for(run.choices, alternative, undone_by(run.choices, alternative));
  const std::optional<Turns> goal = goal_of(run, alternative);
  if (!goal) return std::nullopt;

  const std::vector<bool> undone = undone_by(run.choices, alternative);
  const trace::Steering steering = steering_for(run.choices, alternative, undone);
  for (int32_t decision = 0; decision < std::ssize(undone); ++decision) {
    if (!undone[decision] || !is_fixed(decision)) continue;
    // The branch was fixed without something that it needs, most likely since that was not yet contended.
    must_start_again_ = contended_.size() > contended_at_start_;
    if (must_start_again_) return steering;
    give_up(kCannotSteer);
    return std::nullopt;
  }
  if (alternative.misses) return steering;

  Branch child{.fixed = united(branch.fixed, *goal), .parent = at, .place = branch.goals.size()};
  if (is_left_out(child.fixed, at)) return std::nullopt;
  branch.goals.push_back(*goal);
  child.run = run_that_fits(child.fixed);
  if (child.run != ir::kNone) {
    branches_.push_back(std::move(child));
    return std::nullopt;
  }
  awaited_ = std::move(child);
  return steering;
}

// The alternative's turn, and the decisions that it needs. A schedule with an idle iteration is no different
// from one without it, so there is no goal beyond one.
std::optional<ScheduleSearch::Turns> ScheduleSearch::goal_of(const Run& run, const Alternative& alternative) {
  const std::vector<Decision>& decisions = run.choices.decisions;
  std::vector<bool> needed(decisions.size());
  for (int32_t at = 0; at < alternative.decision; ++at)
    needed[at] = decisions[alternative.decision].needs[at] == Need::kToStart;
  for (const int32_t source : alternative.sources) {
    needed[source] = true;
    for (int32_t at = 0; at < source; ++at)
      needed[at] = needed[at] || decisions[source].needs[at] != Need::kNothing;
  }
  Turns goal{number_of(alternative.turn)};
  if (alternative.is_pick) goal.push_back(number_of({alternative.turn.counter, alternative.turn.name}));
  for (size_t at = 0; at < needed.size(); ++at) {
    if (needed[at] && decisions[at].ends_idle_iteration) return std::nullopt;
    if (needed[at]) goal.push_back(run.numbers[at]);
  }
  sort_without_repeats(goal);
  return goal;
}

// Whether a branch off one of the ancestors, which was made earlier, holds all the schedules that fit
// `fixed`.
bool ScheduleSearch::is_left_out(const Turns& fixed, int32_t branch) const {
  for (size_t earlier = branches_[branch].goals.size(); branch != ir::kNone;) {
    const auto goals = std::span(branches_[branch].goals).first(earlier);
    if (std::ranges::any_of(goals, [&](const Turns& goal) { return std::ranges::includes(fixed, goal); }))
      return true;
    earlier = branches_[branch].place;
    branch = branches_[branch].parent;
  }
  return false;
}

int32_t ScheduleSearch::run_that_fits(const Turns& fixed) const {
  for (size_t run = runs_.size(); run-- > first_run_;) {
    if (std::ranges::includes(runs_[run].turns, fixed)) return static_cast<int32_t>(run);
  }
  return ir::kNone;
}

}  // namespace flowverify::check
