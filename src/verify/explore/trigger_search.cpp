#include "verify/explore/trigger_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "verify/explore/goals.h"
#include "verify/explore/hostile_inputs.h"
#include "verify/explore/mutator.h"
#include "verify/explore/telling_values.h"

namespace flowverify::verify {
namespace {

// No one size may take more than this share of a budget that limits the work.
constexpr double kShareOfOneRun = 1.0 / 8;

// So many trials in a row that have run already, or cannot, mean that the space is used up.
constexpr int kMostMisses = 100;

class TriggerSearch {
 public:
  TriggerSearch(SearchSpace& space, const RunTrial& run, Budget budget, double own_work)
      : space_(space),
        run_(run),
        budget_(budget),
        own_work_(own_work),
        most_growth_(std::max(2.0, kShareOfOneRun * budget.work / own_work)),
        mutator_(space, space.own().plan.seed),
        hostile_(hostile_inputs(space.own(), space.own_sizes().ranks)),
        tried_{key_of({space.own_sizes()})} {}

  Searched search() {
    // The lists take turns. Steering joins them once it has something to steer by, and in the end takes over.
    constexpr int64_t kRunsBeforeSteering = 24;
    try_next_input();
    for (const frontend::RangedParameter& parameter : space_.parameters()) find_cheap_values(parameter);
    list_sizes();
    int misses = 0;
    while (!has_failed() && budget_.affords(own_work_) && misses < kMostMisses) {
      const int64_t runs = searched_.runs;
      try_next_size();
      try_next_input();
      const bool lists_are_done = next_input_ == hostile_.size() && next_size_ == sizes_.size();
      if (lists_are_done || runs >= kRunsBeforeSteering) try_steered();
      if (lists_are_done && runs % 3 == 0) attempt(mutator_.random_trial());
      if (lists_are_done && searched_.runs == runs) attempt(mutator_.random_trial());
      budget_.work -= static_cast<double>(space_.take_work());
      misses = searched_.runs == runs && lists_are_done ? misses + 1 : 0;
    }
    for (const frontend::RangedParameter& parameter : space_.parameters()) {
      if (highest_affordable(parameter) < parameter.high - 1) searched_.cut_short.insert(parameter.name);
    }
    return std::move(searched_);
  }

 private:
  struct Setting {
    const frontend::RangedParameter* parameter = nullptr;
    int64_t value = 0;
  };

  bool has_failed() const {
    return searched_.trigger && searched_.trigger->attempt.ending == Attempt::Ending::kFailed;
  }

  int64_t highest_affordable(const frontend::RangedParameter& parameter) const {
    const double affordable = most_growth_ * static_cast<double>(space_.cheap_value(parameter));
    return std::max(parameter.low,
                    static_cast<int64_t>(std::min(affordable, static_cast<double>(parameter.high - 1))));
  }

  // A larger value need not be more work, as that of a first epoch is not. Only a run can tell.
  void find_cheap_values(const frontend::RangedParameter& parameter) {
    while (highest_affordable(parameter) < parameter.high - 1) {
      const std::optional<Sizes> sizes =
          space_.with_nearest(space_.own_sizes(), parameter, highest_affordable(parameter), -1);
      const double work_before = budget_.work;
      if (!sizes || !attempt({*sizes}) || work_before - budget_.work > 1.5 * own_work_) return;
      space_.note_as_cheap(parameter, space_.value_of(parameter, *sizes));
    }
  }

  void list_sizes() {
    std::vector<std::vector<int64_t>> values;
    size_t longest = 0;
    for (const frontend::RangedParameter& parameter : space_.parameters()) {
      values.push_back(
          telling_values(parameter, highest_affordable(parameter), *space_.own().programs.front()));
      longest = std::max(longest, values.back().size());
    }
    for (size_t turn = 0; turn < longest; ++turn) {
      std::vector<Setting> together;
      for (size_t i = 0; i < values.size(); ++i) {
        if (turn >= values[i].size()) continue;
        together.push_back({&space_.parameters()[i], values[i][turn]});
        sizes_.push_back({together.back()});
      }
      if (together.size() > 1) sizes_.push_back(std::move(together));
    }
  }

  void try_next_input() {
    while (next_input_ < hostile_.size() && !attempt({space_.own_sizes(), hostile_[next_input_++]})) {
    }
  }

  // A fault may need a hot expert and a size together, so most sizes run with one of the worst inputs.
  void try_next_size() {
    if (next_size_ == sizes_.size()) return;
    const size_t turn = next_size_++;
    Trial trial{space_.own_sizes()};
    // A requirement may tie two parameters, so that one can move only after the other has.
    for (int pass = 0; pass < 2; ++pass) {
      for (const auto& [parameter, value] : sizes_[turn]) {
        const int inward = value == parameter->low ? 1 : value == parameter->high - 1 ? -1 : 0;
        trial.sizes = space_.with_nearest(trial.sizes, *parameter, value, inward).value_or(trial.sizes);
      }
    }
    const std::shared_ptr<const Variant> variant = space_.variant(trial.sizes);
    if (!variant) return;
    const std::vector<Edits> hostile = hostile_inputs(*variant, trial.sizes.ranks);
    const bool is_edge = turn < 2 * (space_.parameters().size() + 1);
    if (hostile.empty() || is_edge || turn % 3 == 2) attempt(trial);
    if (!hostile.empty() && (is_edge || turn % 3 != 2))
      attempt({trial.sizes, hostile[is_edge ? 0 : turn % 3]});
  }

  void try_steered() {
    const std::optional<Goals::Lead> lead = goals_.next();
    constexpr int kMostTries = 8;
    for (int tries = 0; lead && tries < kMostTries; ++tries) {
      if (attempt(mutator_.near(lead->trial, lead->distance))) return;
    }
  }

  // Says whether it ran.
  bool attempt(const Trial& trial) {
    const double growth = space_.growth(trial.sizes);
    if (has_failed() || !budget_.affords(growth * own_work_) || std::floor(growth) > most_growth_ ||
        !tried_.insert(key_of(trial)).second || !space_.can_run(trial)) {
      return false;
    }
    const Attempt attempt = run_(trial);
    budget_.spend(attempt.work > 0 ? static_cast<double>(attempt.work) : own_work_);
    count(trial, attempt);
    if (attempt.ending != Attempt::Ending::kDropped) goals_.add(trial, attempt.distances);
    const bool is_unchecked = attempt.ending == Attempt::Ending::kUnchecked;
    if (attempt.ending == Attempt::Ending::kFailed || (is_unchecked && !searched_.trigger))
      searched_.trigger = {trial, attempt};
    return true;
  }

  void count(const Trial& trial, const Attempt& attempt) {
    ++searched_.runs;
    searched_.dropped += attempt.ending == Attempt::Ending::kDropped ? 1 : 0;
    if (attempt.ending != Attempt::Ending::kPassed) return;
    searched_.sampled += attempt.sampled ? 1 : 0;
    for (const cases::InputEdit& edit : trial.edits) searched_.inputs.insert(edit.argument);
    for (const frontend::RangedParameter& parameter : space_.parameters()) {
      const int64_t value = space_.value_of(parameter, trial.sizes);
      if (value == parameter.value) continue;
      cases::Span& span =
          searched_.values.try_emplace(parameter.name, cases::Span::of(parameter.value)).first->second;
      span = {std::min(span.begin, value), std::max(span.end, value + 1)};
    }
  }

  SearchSpace& space_;
  const RunTrial& run_;
  Budget budget_;
  const double own_work_;
  const double most_growth_;
  Mutator mutator_;
  Goals goals_;
  const std::vector<Edits> hostile_;
  std::vector<std::vector<Setting>> sizes_;
  size_t next_input_ = 0;
  size_t next_size_ = 0;
  std::set<std::string> tried_;
  Searched searched_;
};

}  // namespace

Searched search_for_trigger(SearchSpace& space, const RunTrial& run, Budget budget, double own_work) {
  return TriggerSearch(space, run, budget, own_work).search();
}

std::string key_of(const Trial& trial) {
  std::string key = fmt::format("{} ranks, {}", trial.sizes.ranks, describe_parameters(trial.sizes));
  for (const cases::InputEdit& edit : trial.edits) key += "; " + to_text(edit);
  return key;
}

}  // namespace flowverify::verify
