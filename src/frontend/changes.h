#pragma once

// What a compiler's pass did to a program, in the words of its source.

#include <string>
#include <vector>

#include "base/finding.h"
#include "ir/program.h"

namespace flowverify::frontend {

// A few lines such as "ring.py:17: a wait for 2 became a wait for 1". Those that most likely explain `fault`,
// which the later program has, come first. `blamed` is the site at which the two programs' runs part.
std::vector<std::string> describe_changes(const ir::Program& before, const ir::Program& after,
                                          const Finding& fault, const Site& blamed);

}  // namespace flowverify::frontend
