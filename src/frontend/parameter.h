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

}  // namespace flowverify::frontend
