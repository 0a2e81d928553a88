#pragma once

// A short text can stand for a huge kernel, through aliases and calls. These bound what it may grow to.

#include <cstdint>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "frontend/triton/read/mlir.h"

namespace flowverify::triton::mlir {

// docs/limits.md lists these for users.
inline constexpr int64_t kFileBytes = int64_t{64} << 20;
inline constexpr int64_t kExpandedBytes = int64_t{256} << 20;  // with aliases expanded and calls inlined
inline constexpr int64_t kTypeElements = int64_t{1} << 24;
inline constexpr size_t kTypeDimensions = 24;
inline constexpr int64_t kRegionBlocks = 4096;

// The message names only the limit. Whoever knows the place turns it into an InputError.
class LimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Counts the memory that a module takes. Each method throws LimitError once that passes kExpandedBytes.
class Budget {
 public:
  void spend(const Type& type) {
    spend_bytes(sizeof(Type) + type.text.size() + type.long_shape.size() * sizeof(int64_t));
  }
  void spend(const Place& place) { spend_bytes(sizeof(Place) + place.file.size()); }
  void spend(const Attribute& attribute);
  void spend_bytes(size_t bytes);

 private:
  int64_t left_ = kExpandedBytes;
};

// Joins chains of calls, and shares what it has already joined.
class CallChains {
 public:
  CallChains(std::vector<Place>& places, Budget& budget) : places_(places), budget_(budget) {}

  // `place`, with `caller` beyond its outermost caller. If one of them is kNoPlace, it is the other.
  PlaceId called_from(PlaceId place, PlaceId caller);

 private:
  int length_of(PlaceId place) const;

  std::vector<Place>& places_;
  Budget& budget_;
  std::unordered_map<int64_t, PlaceId> joined_;
};

}  // namespace flowverify::triton::mlir
