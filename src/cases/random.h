#pragma once

// Random inputs. They use integer and basic IEEE arithmetic alone, so every host draws the same bits.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tensor/view.h"

namespace flowverify::cases {

// Values are rounded to the element type.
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

Distribution default_distribution(DType type);

// Why the distribution cannot fill such a tensor, if it cannot.
std::optional<std::string> objection_to(const Distribution& distribution, DType type, const Dims& shape);

// Tensors with different keys are unrelated.
uint64_t random_key(uint64_t seed, std::string_view argument, int rank, int launch);

Tensor random_tensor(DType type, const Dims& shape, const Distribution& distribution, uint64_t key);

}  // namespace flowverify::cases
