#pragma once

// Random inputs. They use integer and basic IEEE arithmetic alone, so every host draws the same bits.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/distribution.h"
#include "tensor/view.h"

namespace flowverify::cases {

Distribution default_distribution(DType type);

bool draws_whole_numbers(const Distribution& distribution, DType type);

// Why the distribution cannot fill such a tensor, if it cannot.
std::optional<std::string> objection_to(const Distribution& distribution, DType type, const Dims& shape);

// Tensors with different keys are unrelated.
uint64_t random_key(uint64_t seed, std::string_view argument, int rank, int launch);

Tensor random_tensor(DType type, const Dims& shape, const Distribution& distribution, uint64_t key);

}  // namespace flowverify::cases
