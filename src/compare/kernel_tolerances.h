#pragma once

#include <vector>

#include "compare/tolerance.h"
#include "ir/program.h"

namespace flowverify::compare {

// The tolerances of one kernel's arguments, and those that follow from them for the values inside it.
struct KernelTolerances {
  Rule rule = Rule::kEveryElement;
  std::vector<Tolerance> arguments;

  // The tolerance of an intermediate value. It is the loosest of the program's outputs, widened to allow for
  // a sum of that type that a pass has split into other tiles.
  Tolerance inner(const ir::Program& program, DType type) const;
};

}  // namespace flowverify::compare
