#pragma once

// Where a run could have gone another way.

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "trace/steering.h"

namespace flowverify::check {

// A use of a contended counter, or the pick of a `wait_any`. Runs with the same decisions are alike: the
// analysis of one is the analysis of all.
struct Decision {
  enum class Need : uint8_t { kNothing, kToFinish, kToStart };
  trace::Turn turn;
  std::vector<Need> needs;  // what it needs each earlier decision for
  bool ends_idle_iteration = false;
  FLOWVERIFY_FIELDS(turn, needs, ends_idle_iteration)
};

// Another way for one decision to go, with all that it needs as in the run.
struct Alternative {
  int32_t decision = 0;
  trace::Turn turn;               // in its place
  std::vector<int32_t> sources;   // the decisions that give it the other value
  int32_t displaced = ir::kNone;  // the change that had this place in the counter's history
  bool is_pick = false;           // of a `wait_any`
  // It is a wait or a spin that comes too late for any value which satisfies it, and so never finishes.
  bool misses = false;
  FLOWVERIFY_FIELDS(decision, turn, sources, displaced, is_pick, misses)
};

// A use that is one agent's first part in a contest, such as its ticket or its turn at a lock.
struct Contender {
  trace::Turn turn;      // with no version
  int32_t earliest = 0;  // the version at which it comes first
  bool came_first = false;
  bool came_last = false;
};

// How the choices on one counter went, as a clause for a finding.
struct Telling {
  trace::CounterId counter;
  std::string text;
  FLOWVERIFY_FIELDS(counter, text)
};

struct Choices {
  std::vector<trace::CounterId> contended;  // in rising order
  std::vector<Decision> decisions;          // in the run's order
  // Those that put a use as early as it can go come first.
  std::vector<Alternative> alternatives;
  bool has_needs = true;  // false if the decisions are too many to work out their `needs`
  std::vector<Contender> contenders;
  std::string first;     // the first read or change that has an alternative, in words
  std::string why_more;  // if there are other ways than `alternatives`, the reason
  std::vector<Telling> story;
  FLOWVERIFY_FIELDS(contended, decisions, alternatives, has_needs, contenders, first, why_more, story)
};

}  // namespace flowverify::check
