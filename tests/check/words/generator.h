#pragma once

// Makes programs from the idioms of real kernels, and then changes some of them a little.

#include <cstdint>
#include <string_view>
#include <vector>

#include "program.h"

namespace flowverify::word_judge {

struct Generated {
  Program program;
  std::vector<std::string_view> idioms;  // the names of those that it was made from
  bool mutated = false;
};

// A seed gives the same program with every compiler.
Generated generate(uint32_t seed);

}  // namespace flowverify::word_judge
