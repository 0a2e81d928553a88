// Casts, most of them to or from f32 or i32. Only primitives.cpp includes this, once for each target, after
// codecs-inl.h.

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "kernels/simd/cast_tables.h"
#include "kernels/simd/primitives.h"
#include "kernels/simd/scalar_math.h"

HWY_BEFORE_NAMESPACE();
namespace flowverify::kernels::simd::HWY_NAMESPACE {
namespace {

using math::bits;
using math::from_bits;

template <class From, class To, To (*kConvert)(From)>
void cast_each(const void* in, void* out, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) static_cast<To*>(out)[i] = kConvert(static_cast<const From*>(in)[i]);
}

template <class From, class To>
HWY_INLINE To native(From x) {
  return static_cast<To>(x);
}
template <class From, class To>
HWY_INLINE To nonzero(From x) {
  return x != 0 ? 1 : 0;
}
HWY_INLINE int8_t wrap_to_i4(int32_t x) { return static_cast<int8_t>(((x & 0xF) ^ 8) - 8); }

template <class From, class To>
void recode(const void* in, void* out, int64_t count) {
  const auto* from = static_cast<const typename From::Code*>(in);
  auto* to = static_cast<typename To::Code*>(out);
  for_each_vector(count, [=](auto d, int64_t i) HWY_ATTR { To::store(From::load(d, from + i), d, to + i); });
}

HWY_INLINE int32_t wrap_to_i32(float x) {
  const float rest = x - std::rint(x * 0x1p-32F) * 0x1p32F;  // exact, and at most 2^31 either way
  const float fitting = rest < 0x1p31F ? rest : -0x1p31F;
  return static_cast<int32_t>(std::isnan(rest) ? 0 : fitting);
}

HWY_INLINE int32_t saturate_to_i32(float x) {
  const auto inside = static_cast<int32_t>(std::abs(x) < 0x1p31F ? x : 0);
  return inside | (x >= 0x1p31F ? INT32_MAX : 0) | (x <= -0x1p31F ? INT32_MIN : 0);
}
inline constexpr CastLoop saturate_f32_to_i32 = cast_each<float, int32_t, saturate_to_i32>;

template <class Round>
HWY_INLINE void snap_with(const float* in, float* out, int64_t count, const Snap& limits, Round round) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const float low = limits.low;
  const float high = limits.high;
  const float spared = limits.clamps_infinities ? -1 : kInfinity;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const float x = in[i];
    const float rounded = round(x);
    const float raised = rounded < low ? low : rounded;
    const float clamped = raised > high ? high : raised;
    out[i] = std::abs(x) == spared ? x : clamped;
  }
}

// `round` takes a number to a whole one.
template <class Round>
HWY_INLINE void snap_by(const float* in, float* out, int64_t count, const Snap& grid, Round round) {
  if (grid.epsilon == 0) return snap_with(in, out, count, grid, round);
  snap_with(in, out, count, grid, [round, epsilon = grid.epsilon, least = grid.least_gap](float x) {
    const float binade = from_bits<float>(bits(x) & 0x7F800000);
    const float scaled = (binade < 0x1p127F ? binade : 0x1p127F) * epsilon;
    const float gap = scaled > least ? scaled : least;
    return round(x / gap) * gap;
  });
}

HWY_INLINE float round_to_odd(float x) {
  const float odd = 2 * std::floor(std::abs(x) * 0.5F) + 1;
  return std::trunc(x) == x ? x : std::copysign(odd, x);
}

inline void snap(const void* from, void* to, int64_t count, const Snap& grid) {
  const auto* in = static_cast<const float*>(from);
  auto* out = static_cast<float*>(to);
  switch (grid.rounding) {
    case Rounding::kNone: return snap_with(in, out, count, grid, [](float x) { return x; });
    case Rounding::kRint: return snap_with(in, out, count, grid, [](float x) { return std::rint(x); });
    case Rounding::kRound: return snap_by(in, out, count, grid, [](float x) { return math::round_away(x); });
    case Rounding::kFloor: return snap_by(in, out, count, grid, [](float x) { return std::floor(x); });
    case Rounding::kCeil: return snap_by(in, out, count, grid, [](float x) { return std::ceil(x); });
    case Rounding::kTrunc: return snap_by(in, out, count, grid, [](float x) { return std::trunc(x); });
    case Rounding::kOdd: return snap_by(in, out, count, grid, [](float x) { return round_to_odd(x); });
  }
}

using CastLoops = ByType<ByType<CastLoop>>;

template <class From, class To>
constexpr CastLoop kNative = cast_each<From, To, native<From, To>>;

template <class T>
constexpr void add_small_integer(CastLoops& loops, DType type) {
  loops[type][DType::kF32] = kNative<T, float>;
  loops[type][DType::kI32] = kNative<T, int32_t>;
  loops[DType::kI32][type] = kNative<int32_t, std::make_unsigned_t<T>>;
}

template <class T>
constexpr void add_large_integer(CastLoops& loops, DType type) {
  loops[type][DType::kF32] = kNative<T, float>;
  loops[type][DType::kF64] = kNative<T, double>;
  loops[type][DType::kI32] = loops[type][DType::kU32] = kNative<std::make_unsigned_t<T>, uint32_t>;
  loops[type][DType::kI64] = loops[type][DType::kU64] = kNative<T, uint64_t>;
  loops[type][DType::kBool] = cast_each<T, uint8_t, nonzero<T, uint8_t>>;
}

template <class Codec>
constexpr void add_float(CastLoops& loops, DType type) {
  loops[type][DType::kF32] = recode<Codec, F32Codec>;
  loops[DType::kF32][type] = recode<F32Codec, Codec>;
}

template <class Codec>
constexpr void add_fp8(CastLoops& loops, DType type) {
  add_float<Codec>(loops, type);
  loops[type][DType::kBF16] = recode<Codec, ExactBF16Codec>;
  loops[DType::kBF16][type] = recode<BF16Codec, Codec>;
}

template <bool kNearest>
constexpr ByType<CastLoop> saturating_loops() {
  ByType<CastLoop> loops;
  loops[DType::kE4M3] = recode<F32Codec, SaturatingE4M3Codec>;
  loops[DType::kE5M2] = recode<F32Codec, SaturatingE5M2Codec>;
  loops[DType::kI8] = recode<F32Codec, SaturatingIntegerCodec<int8_t, kNearest>>;
  loops[DType::kU8] = recode<F32Codec, SaturatingIntegerCodec<uint8_t, kNearest>>;
  return loops;
}

constexpr CastLoops cast_loops() {
  using enum DType;
  CastLoops loops;
  add_small_integer<int8_t>(loops, kI4);
  add_small_integer<int8_t>(loops, kI8);
  add_small_integer<uint8_t>(loops, kU8);
  add_small_integer<int16_t>(loops, kI16);
  add_small_integer<uint16_t>(loops, kU16);
  add_large_integer<int32_t>(loops, kI32);
  add_large_integer<uint32_t>(loops, kU32);
  add_large_integer<int64_t>(loops, kI64);
  add_large_integer<uint64_t>(loops, kU64);
  loops[kI32][kI4] = cast_each<int32_t, int8_t, wrap_to_i4>;
  loops[kI8][kI16] = kNative<int8_t, int16_t>;
  loops[kBool][kF32] = cast_each<uint8_t, float, nonzero<uint8_t, float>>;
  loops[kBool][kI32] = cast_each<uint8_t, int32_t, nonzero<uint8_t, int32_t>>;
  loops[kF32][kBool] = cast_each<float, uint8_t, nonzero<float, uint8_t>>;
  loops[kF64][kBool] = cast_each<double, uint8_t, nonzero<double, uint8_t>>;
  loops[kF32][kI32] = cast_each<float, int32_t, wrap_to_i32>;
  loops[kF32][kF64] = kNative<float, double>;
  loops[kF64][kF32] = kNative<double, float>;
  add_float<BF16Codec>(loops, kBF16);
  add_float<F16Codec>(loops, kF16);
  add_fp8<E4M3Codec>(loops, kE4M3);
  add_fp8<E5M2Codec>(loops, kE5M2);
  add_float<E2M1Codec>(loops, kE2M1);
  add_float<E1M2Codec>(loops, kE1M2);
  loops[kE8M0][kF32] = widen_by_table<kE8M0>;
  loops[kHiF8][kF32] = widen_by_table<kHiF8>;
  loops[kF32][kE8M0] = narrow_by_table<kE8M0>;
  loops[kF32][kHiF8] = narrow_by_table<kHiF8>;
  return loops;
}

}  // namespace
}  // namespace flowverify::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
