#include "frontend/triton/read/mlir_budget.h"

#include <fmt/core.h>

#include "base/limits.h"

namespace flowverify::triton::mlir {

void Budget::spend(const Attribute& attribute) {
  spend_bytes(sizeof(Attribute) + attribute.text.size() + attribute.numbers.size() * sizeof(int64_t));
}

void Budget::spend_bytes(size_t bytes) {
  left_ -= static_cast<int64_t>(bytes);
  if (left_ < 0) {
    throw LimitError(
        fmt::format("with its aliases expanded and its calls inlined, the IR takes more than {} MiB",
                    kExpandedBytes >> 20));
  }
}

int CallChains::length_of(PlaceId place) const {
  int length = 0;
  for (; place != kNoPlace; place = places_[place].caller) ++length;
  return length;
}

PlaceId CallChains::called_from(PlaceId place, PlaceId caller) {
  if (place == kNoPlace) return caller;
  if (caller == kNoPlace) return place;
  const int64_t key = int64_t{place} << 32 | caller;
  if (const auto found = joined_.find(key); found != joined_.end()) return found->second;
  if (length_of(place) + length_of(caller) > limits::kNesting)
    throw LimitError(fmt::format("a location has a chain of more than {} calls", limits::kNesting));

  Place copy = places_[place];
  budget_.spend(copy);
  copy.caller = called_from(copy.caller, caller);
  places_.push_back(std::move(copy));
  return joined_[key] = static_cast<PlaceId>(places_.size() - 1);
}

}  // namespace flowverify::triton::mlir
