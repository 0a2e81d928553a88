#pragma once

// Decides which schedules to run, until every way in which a program's choices can go has been run.
//
// Any schedule that is unlike a run has a first decision at which it departs from it, and that is one of the
// run's alternatives. So each alternative starts a branch, in which that decision and all that it needs are
// fixed. A run that fits the branch then splits it further in the same way. docs/analysis.md has the
// argument.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "check/choices.h"

namespace flowverify::check {

// The first run is not steered. After each run, call `add`, and then `next`.
class ScheduleSearch {
 public:
  // `budget` is the most schedules to run, and at least 1.
  explicit ScheduleSearch(int64_t budget) : budget_(budget) {}

  void add(Choices choices);
  // How to steer the next run, or nothing if the search is over.
  std::optional<trace::Steering> next();
  // Ends the search early, as after a fault.
  std::nullopt_t stop();
  // The counters that the analysis of the next run must treat as contended.
  std::vector<trace::CounterId> contended() const { return {contended_.begin(), contended_.end()}; }

  int64_t explored() const { return explored_; }  // how many unlike schedules have been run
  // Once the search is over, why there may be other schedules. It is empty if there are none.
  const std::string& why_incomplete() const { return why_incomplete_; }
  const std::string& first_choice() const { return runs_.front().choices.first; }  // empty if there is none
  bool is_over_budget() const { return explored_ >= budget_; }

 private:
  using Turns = std::vector<int32_t>;  // each by its number in `numbers_`, in rising order

  struct Run {
    Choices choices;
    std::vector<int32_t> numbers;  // of each decision's turn
    Turns turns;
  };
  struct Branch {
    Turns fixed;
    int32_t run = ir::kNone;  // one that fits it
    int32_t parent = ir::kNone;
    size_t place = 0;  // among the `goals` of its parent
    // Those of its branches so far. Each leaves out the schedules that fit an earlier one.
    std::vector<Turns> goals;
    size_t next_alternative = 0;
  };

  int32_t number_of(const trace::Turn& turn) {
    return numbers_.try_emplace(turn, numbers_.size()).first->second;
  }
  std::optional<trace::Steering> take_alternative(int32_t branch);
  std::optional<trace::Steering> take_contenders();
  std::optional<Turns> goal_of(const Run& run, const Alternative& alternative);
  bool is_left_out(const Turns& fixed, int32_t branch) const;
  int32_t run_that_fits(const Turns& fixed) const;
  void start_again();
  void give_up(std::string why);

  int64_t budget_;
  int64_t explored_ = 0;
  int64_t repeated_ = 0;  // runs that were like an earlier one
  std::string why_incomplete_;
  std::set<trace::CounterId> contended_;
  size_t contended_at_start_ = 0;
  std::map<trace::Turn, int32_t> numbers_;
  std::deque<Run> runs_;
  size_t first_run_ = 0;  // of this start; earlier ones were analysed with fewer contended counters
  std::deque<Branch> branches_;
  size_t open_ = 0;                // the branches before this one have no alternative left
  std::optional<Branch> awaited_;  // the branch that the current run is meant to fit
  bool must_start_again_ = false;
  std::set<trace::Turn> came_first_;  // the contenders that have, or have been steered to
  std::set<trace::Turn> came_last_;
};

}  // namespace flowverify::check
