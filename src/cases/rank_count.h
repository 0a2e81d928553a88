#pragma once

// How many ranks a .fv program runs on.

#include <optional>
#include <string>

#include "cases/case.h"
#include "frontend/fv/compile.h"

namespace flowverify::cases {

// The `require` lines of a program, with the case's parameters.
struct Requirements {
  const std::string& text;
  const std::string& file;
  fv::Options options;

  std::optional<std::string> unmet_on(int ranks) const;  // the first that does not hold, as it is written
};

// The number of ranks that the case or its groups fix, or 0. Throws InputError if they disagree.
int ranks_of_groups(const Case& spec);

// Gives a case that takes any number the most that it allows up to `offered`, or failing that the least
// above. If that is fewer than were offered, the case says so.
void choose_ranks(const Requirements& requirements, int offered, Case& spec);

}  // namespace flowverify::cases
