#pragma once

// What the reports say of stages that were not checked, and of a fault that such stages may have brought.

#include <string>
#include <vector>

#include "results/model.h"

namespace flowverify::report {

// "not checked: AutoCast to InsertSync (not recorded)". It is empty if every stage was checked.
std::string describe_skipped_stages(const results::Case& owner);

// The passes of which one broke a case: those after its last good stage, up to its first bad one.
struct SuspectPasses {
  std::vector<std::string> names;  // in their order; none if no stage fails
  bool some_not_recorded = false;
  bool some_not_asked_for = false;

  // Whether the first bad stage follows others that were not checked, so that its own pass may be sound.
  bool are_several() const { return names.size() > 1; }

  std::string phrase() const;  // "one of the 3 passes from A to C", or the name of the only one
  // If there are several, the lines that say so and how to tell which it was.
  std::vector<std::string> notes() const;
};

SuspectPasses suspect_passes_of(const results::Case& owner);

}  // namespace flowverify::report
