#pragma once

// Which elements of an operation's inputs one element of its result is made from.

#include <cstdint>
#include <span>
#include <vector>

#include "ir/operation.h"

namespace flowverify::compare {

// What an operand does for a result.
enum class Part : uint8_t {
  kValue,
  kNegated,   // a term that a sum subtracts
  kFactor,    // these come in pairs, and a sum adds the product of each pair
  kSteering,  // an index or a condition, which only picks among the others
};

struct Recipe {
  enum class Kind : uint8_t {
    kCopy,  // the bits of its one value
    kCast,
    kSum,
    kOther,
  };
  struct Operand {
    size_t input = 0;
    int64_t position = 0;  // in row-major order
    Part part = Part::kValue;
  };
  Kind kind = Kind::kOther;
  std::vector<Operand> operands;
  bool is_whole = true;  // else it has operands that are not listed
};

// Whether `recipe_of` needs the data of that input. Of the others it needs only the shape.
bool is_steering_input(const ir::Operation& operation, size_t input);

// For the element at `position` of an output of that shape.
Recipe recipe_of(const ir::Operation& operation, const ir::Attributes& attributes,
                 std::span<const View> inputs, const Dims& shape, int64_t position);

}  // namespace flowverify::compare
