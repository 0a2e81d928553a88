#pragma once

// Integer scalar expressions. They are 64 bits wide, and a comparison gives 0 or 1.

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/bytes.h"
#include "tensor/dtype.h"

namespace flowverify::ir {

using ExprId = int32_t;
inline constexpr int32_t kNone = -1;  // in place of any id

enum class ExprKind : int32_t {
  kConstant,  // `value`
  kScalar,    // the scalar variable `value`
  kRank,      // this rank's position in its part of group `value`
  kLaunch,    // 0 in the first launch, and so on
  kDim,       // dimension `a`, a constant, of buffer `value`
  kLoad,      // the element of buffer `value` at the indices in the list `a`; with kNone, its first
  kList,      // `a`, then the list `b` or kNone
  kNarrow,    // `a`, which must fit the DType `value`
  kSelect,    // `b` if `a` is not 0, else `c`; only that one is evaluated
  kNot,
  kAdd,
  kSub,
  kMul,
  kDiv,  // as in C
  kRem,
  kFloorDiv,  // as in Python
  kMod,
  kMin,
  kMax,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kAnd,  // `b` is evaluated only if it matters
  kOr,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  kWrappingAdd,  // these three wrap round at 64 bits, so they never fail
  kWrappingSub,
  kWrappingMul,
  kSignExtend,  // the low `b` bits of `a`, as a signed number; `b` is from 1 to 64
};

struct Expr {
  ExprKind kind = ExprKind::kConstant;
  ExprId a = kNone;
  ExprId b = kNone;
  ExprId c = kNone;
  int64_t value = 0;
  bool operator==(const Expr&) const = default;
};

// The result of one of kAdd to kSignExtend, or nothing if it overflows or divides by zero.
std::optional<int64_t> apply(ExprKind kind, int64_t a, int64_t b);

// Whether a kNarrow of this number to this integer type succeeds.
bool fits_in(int64_t number, DType type);

// A program's expressions. Equal expressions have equal ids, and what is constant is folded unless that
// fails. Throws InputError past a depth that evaluation could not recurse to.
class Exprs {
 public:
  const Expr& operator[](ExprId id) const { return nodes_[id]; }
  size_t size() const { return nodes_.size(); }
  std::optional<int64_t> constant_value(ExprId id) const {
    if (id == kNone || nodes_[id].kind != ExprKind::kConstant) return std::nullopt;
    return nodes_[id].value;
  }

  ExprId make(Expr node);
  ExprId constant(int64_t value) { return intern({.value = value}); }
  ExprId binary(ExprKind kind, ExprId a, ExprId b) { return make({.kind = kind, .a = a, .b = b}); }
  ExprId dim(int32_t buffer, int axis) {
    return make({.kind = ExprKind::kDim, .a = constant(axis), .value = buffer});
  }
  ExprId load(int32_t buffer, std::span<const ExprId> indices);

 private:
  struct Hash {
    size_t operator()(const Expr& node) const;
  };
  std::optional<ExprId> simplified(const Expr& node);
  ExprId intern(const Expr& node);

  std::vector<Expr> nodes_;  // operands come before their users
  Unsent<std::vector<int>> depths_;
  Unsent<std::unordered_map<Expr, ExprId, Hash>> ids_;

 public:
  FLOWVERIFY_FIELDS(nodes_, depths_, ids_)  // a decoded pool is for reading only
};

}  // namespace flowverify::ir
