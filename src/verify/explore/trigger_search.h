#pragma once

// Chooses the trials of a search, one after another, until one fails. It first runs those that are known to
// be hostile, and then steers toward what no trial has reached.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "verify/explore/budget.h"
#include "verify/explore/trial_runner.h"

namespace flowverify::verify {

using RunTrial = std::function<Attempt(const Trial&)>;

struct Trigger {
  Trial trial;
  Attempt attempt;
};

struct Searched {
  // The trial that failed, or else the first that could not be checked.
  std::optional<Trigger> trigger;
  int64_t runs = 0;
  int64_t dropped = 0;
  int64_t sampled = 0;
  std::set<std::string> inputs;               // that were varied
  std::map<std::string, cases::Span> values;  // from the least to the greatest of each parameter that was
  std::set<std::string> cut_short;            // parameters whose greatest values were too much work
};

// `own_work` is that of the case's own run.
Searched search_for_trigger(SearchSpace& space, const RunTrial& run, Budget budget, double own_work);

// A text that is the same only for equal trials.
std::string key_of(const Trial& trial);

}  // namespace flowverify::verify
