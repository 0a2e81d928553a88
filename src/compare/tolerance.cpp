#include "compare/tolerance.h"

namespace flowverify::compare {
namespace {

constexpr double kBf16Rtol = 1.6e-2;

// An `atol` is the type's step below its smallest normal number, where `rtol` no longer covers one. An 8-bit
// result is computed in a wider type, so what cancels in it has no more than bf16's error.
Tolerance default_tolerance(DType type) {
  switch (type) {
    case DType::kF64: return {1e-9, 0x1p-1074, 1e-9};
    case DType::kF32: return {1e-5, 0x1p-149, 1e-5};
    case DType::kF16: return {2e-3, 0x1p-24, 2e-3};
    case DType::kBF16: return {kBf16Rtol, 0x1p-133, kBf16Rtol};
    case DType::kE4M3: return {0.125, 0x1p-9, kBf16Rtol};
    case DType::kE5M2: return {0.25, 0x1p-16, kBf16Rtol};
    case DType::kHiF8: return {0.125, 0x1p-22, kBf16Rtol};
    default: return {};  // one step of these is half the value or more
  }
}

// Any tolerance that suits an 8-bit type allows a step, so only a looser one says that errors may lean.
Tolerance::Excused lean_excused_by(const Bounds& given, DType type) {
  const double rtol = given.rtol.value_or(0);
  if (bits_of(type) > 8) return {rtol, given.atol.value_or(0)};
  return {rtol > default_tolerance(type).rtol ? rtol : 0, 0};
}

}  // namespace

Tolerance tolerance_for(DType type, const Bounds& given, Rule rule) {
  if (!is_float(type)) return {.rule = rule};
  constexpr double kPyptoDefault = 1e-3;
  Tolerance tolerance =
      rule == Rule::kPypto ? Tolerance{kPyptoDefault, kPyptoDefault, 0, rule} : default_tolerance(type);
  tolerance.rtol = given.rtol.value_or(tolerance.rtol);
  if (given.atol) {
    tolerance.atol = *given.atol;
    tolerance.share = 0;
  }
  tolerance.rms = given.rms;
  if (rule == Rule::kEveryElement) tolerance.lean = lean_excused_by(given, type);
  return tolerance;
}

}  // namespace flowverify::compare
