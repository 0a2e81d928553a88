#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace flowverify::frontend {

// A named constant of a kernel, which a case or the command line may set.
struct Parameter {
  std::string name;
  std::variant<int64_t, double> value;
};

// An integer parameter whose kernel declares the values that the search for a trigger may try.
struct RangedParameter {
  std::string name;
  int64_t value = 0;  // in force, which may lie outside the range
  int64_t low = 0;
  int64_t high = 0;  // left out
};

}  // namespace flowverify::frontend
