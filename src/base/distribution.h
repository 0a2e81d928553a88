#pragma once

#include <cstdint>

namespace flowverify {

// How a random input is drawn. Values are rounded to the element type.
struct Distribution {
  enum class Kind : uint8_t {
    kUniform,   // from a up to b; whole numbers below b if the type is no float
    kNormal,    // mean a, deviation b
    kIntegers,  // whole numbers from a, below b
    kDistinct,  // the same, with no repeat along the last axis
    kConstant,  // a
  };
  Kind kind = Kind::kUniform;
  double a = 0;
  double b = 1;
};

}  // namespace flowverify
