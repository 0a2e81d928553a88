#pragma once

#include <cstdint>

#include "ir/expr.h"

namespace flowverify::ir {

struct Location {
  int32_t file = 0;  // in Program::files
  int32_t line = 0;
  int32_t repeat = kNone;  // in Program::repeats
  int32_t caller = kNone;  // in Program::callers
  int32_t offset =
      0;  // in the file, in bytes, or 0 if it is not known; it tells the branches of a line apart
};

}  // namespace flowverify::ir
