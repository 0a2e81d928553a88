#pragma once

// Pairs a step of a wrong element with the step of the reference that it stands for.

#include <optional>
#include <string>

#include "compare/history/terms.h"
#include "compare/history/wording.h"

namespace flowverify::compare {

struct SumIn {
  History& history;
  const Sum& sum;
};

// How a step of ours differs from the reference's.
struct Parting {
  int32_t way = ir::kNone;  // to our step
  std::string why;          // if that step is at fault
  std::string note;         // if the reference has a step more
  // If both do the same, the one operand in which they differ.
  History::Id ours = ir::kNone;
  History::Id theirs = ir::kNone;
};

// Values agree if they differ by at most `share`. The sums were made with `rounding`. There is no parting
// unless two steps surely stand for each other.
std::optional<Parting> find_parting(SumIn ours, SumIn theirs, const Leftovers& left, double share,
                                    double rounding, const Wording& words);

}  // namespace flowverify::compare
