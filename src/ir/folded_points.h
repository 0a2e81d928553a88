#pragma once

// Folded source may have no statement that runs just as often, as when it is all of a branch's side or the
// end of a block. Its `with` then names a point of control beside a statement, as a number below kNone.

#include <cstdint>
#include <optional>

#include "ir/folded.h"

namespace flowverify::ir {

struct FoldedPoint {
  enum class Kind : uint8_t {
    kTaken,    // an If's condition held, or a loop began its first iteration
    kSkipped,  // an If's condition failed
    kAfter,    // control went on past the statement
  };
  static constexpr int32_t kKinds = 3;

  int32_t statement = kNone;
  Kind kind = Kind::kAfter;

  int32_t number() const { return kNone - 1 - (statement * kKinds + static_cast<int32_t>(kind)); }

  static std::optional<FoldedPoint> numbered(int32_t with) {
    if (with >= kNone) return std::nullopt;
    const int32_t count = kNone - 1 - with;
    return FoldedPoint{count / kKinds, static_cast<Kind>(count % kKinds)};
  }
};

}  // namespace flowverify::ir
