#pragma once

// How far a tensor may be from what it should be. docs/comparing.md states the rules for users.

#include <cstdint>
#include <optional>

#include "base/bounds.h"
#include "tensor/dtype.h"

namespace flowverify::compare {

// Under either rule integers and booleans must be equal, NaN matches only NaN, and an infinity only itself.
enum class Rule : uint8_t {
  kEveryElement,  // |got - want| <= atol + share * magnitude + rtol * |want|
  kPypto,         // relative to the mean magnitude, and a few elements may be up to 128 times past it
};

struct Tolerance {
  // Errors within these do not count as leaning. They come from the bounds that the user gave.
  struct Excused {
    double rtol = 0;
    double atol = 0;
  };
  double rtol = 0;
  double atol = 0;
  double share = 0;  // of the golden's magnitude around the element; see magnitude.h
  Rule rule = Rule::kEveryElement;

  // The tests of the tensor as a whole. Each is made only if it is set.
  std::optional<double> rms;
  std::optional<Excused> lean;

  Tolerance for_elements_only() const { return {rtol, atol, share, rule}; }
};

// The user's bounds, and the type's defaults for those that are not given.
Tolerance tolerance_for(DType type, const Bounds& given = {}, Rule rule = Rule::kEveryElement);

}  // namespace flowverify::compare
