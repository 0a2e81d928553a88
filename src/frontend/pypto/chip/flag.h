#pragma once

// The flags that pipes set and wait for.

#include <compare>
#include <cstdint>
#include <string>

#include "frontend/pypto/chip/chips.h"

namespace flowverify::pypto::chip {

struct Flag {
  enum class Kind : uint8_t {
    kPlain,      // between two pipes of a core
    kCrossCore,  // between the cube core and a vector core, on whichever pipes
    kMeeting,    // the same, but part of a meeting of all three cores
  };
  Kind kind = Kind::kPlain;
  Pipe from;  // the pipe's kind counts only for a plain flag
  Pipe to;
  int64_t id = 0;
  auto operator<=>(const Flag&) const = default;
};

// "flag 1 from MTE2 to V", or "cross-core flag 16 from AIC to AIV1".
std::string name_of(const Flag& flag);

// Each pair of a core's own pipes has 8 ids. Of the 32 between cores, the first vector core has the lower
// half.
bool exists(const Flag& flag);

}  // namespace flowverify::pypto::chip
