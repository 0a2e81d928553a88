#pragma once

// Functions of single numbers. Those that matter for speed have no branch that a compiler cannot turn into a
// select, so loops over them vectorise, and use only IEEE 754's basic operations, so every CPU agrees.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>

#define FLOWVERIFY_INLINE [[gnu::always_inline]] inline

namespace flowverify::kernels::math {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class T>
FLOWVERIFY_INLINE Bits<T> bits(T x) {
  return __builtin_bit_cast(Bits<T>, x);
}
template <class T>
FLOWVERIFY_INLINE T from_bits(Bits<T> x) {
  return __builtin_bit_cast(T, x);
}

template <class T>
FLOWVERIFY_INLINE bool negative(T x) {
  if constexpr (std::is_unsigned_v<T>) {
    return false;
  } else {
    return (bits(x) >> (sizeof(T) * 8 - 1)) != 0;
  }
}

// Integers are added and multiplied unsigned, where they wrap.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, Bits<T>, T>;

template <class T>
FLOWVERIFY_INLINE T add(T a, T b) {
  return static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b);
}
template <class T>
FLOWVERIFY_INLINE T multiply(T a, T b) {
  return static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
}
template <class T>
FLOWVERIFY_INLINE T negate(T x) {
  return -static_cast<Wrapping<T>>(x);
}
template <class T>
FLOWVERIFY_INLINE T magnitude(T x) {
  if constexpr (std::is_integral_v<T>) {
    return negative(x) ? negate(x) : x;
  } else {
    return std::abs(x);
  }
}

// For floats the two picks differ only on zeros and NaN, where the union of their bits is -0 or a NaN.
template <class T>
FLOWVERIFY_INLINE T minimum(T a, T b) {
  return from_bits<T>(bits(a < b ? a : b) | bits(b < a ? b : a));
}
template <class T>
FLOWVERIFY_INLINE T maximum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return a > b ? a : b;
  } else {
    return -minimum(-a, -b);
  }
}

// `x`, unless that is NaN.
template <class T>
FLOWVERIFY_INLINE T or_else(T x, T other) {
  if constexpr (std::is_integral_v<T>) {
    return x;
  } else {
    return std::isnan(x) ? other : x;
  }
}

template <std::integral T>
T divide(T a, T b) {
  if (b == 0) return 0;
  return std::is_signed_v<T> && b == T(-1) ? negate(a) : a / b;
}
template <std::floating_point T>
FLOWVERIFY_INLINE T divide(T a, T b) {
  return a / b;
}

template <std::integral T>
T fmod(T a, T b) {
  return b == 0 || (std::is_signed_v<T> && b == T(-1)) ? 0 : a % b;
}
template <std::floating_point T>
T fmod(T a, T b) {
  return std::fmod(a, b);
}

template <class T>
T remainder(T a, T b) {
  const T rest = fmod(a, b);
  if (rest == 0) return negative(b) ? negate(T{0}) : T{0};
  return negative(rest) == negative(b) ? rest : rest + b;
}

template <class T>
T floor_divide(T a, T b) {
  const T rest = fmod(a, b);
  const bool rounded_up = rest != 0 && negative(rest) != negative(b);
  if constexpr (std::is_integral_v<T>) {
    return divide(a, b) - rounded_up;
  } else {
    if (b == 0) return a / b;
    const T quotient = (a - rest) / b - rounded_up;  // a whole number, but for rounding
    if (quotient == 0) return std::copysign(T{0}, a / b);
    return std::floor(quotient) + (quotient - std::floor(quotient) > T{0.5});
  }
}

template <std::integral T>
T power(T base, T exponent) {
  if (negative(exponent) && magnitude(base) != 1) return 0;
  T result = 1;
  for (Bits<T> rest = exponent; rest != 0; rest >>= 1, base = multiply(base, base)) {
    if (rest & 1) result = multiply(result, base);
  }
  return result;
}
template <std::floating_point T>
T power(T base, T exponent) {
  return std::pow(base, exponent);
}

template <std::integral T>
FLOWVERIFY_INLINE T shift_left(T x, T count) {
  return bits(count) < sizeof(T) * 8 ? bits(x) << count : 0;
}
template <std::integral T>
FLOWVERIFY_INLINE T shift_right(T x, T count) {
  return bits(count) < sizeof(T) * 8 ? x >> count : negate<T>(negative(x));
}
template <std::integral T>
T gcd(T a, T b) {
  return std::gcd(bits(magnitude(a)), bits(magnitude(b)));
}

template <std::floating_point T>
FLOWVERIFY_INLINE T round_away(T x) {
  const T whole = std::trunc(x);
  return whole + std::copysign(std::abs(x - whole) >= T{0.5} ? T{1} : T{0}, x);
}

// ln 2 in two parts, of which the first times any exponent is exact.
inline constexpr float kLn2High = 0x1.62ep-1F;
inline constexpr float kLn2Low = static_cast<float>(0.6931471805599453 - kLn2High);

FLOWVERIFY_INLINE float two_to(int32_t exponent) { return from_bits<float>((bits(exponent) + 127) << 23); }

// e^x = 2^exponent * (1 + rest)
struct SplitExp {
  int32_t exponent;
  float rest;
};

FLOWVERIFY_INLINE SplitExp split_exp(float x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves a whole number in the low bits
  const float shifted = x * 1.44269504F + kRounder;
  const float whole = shifted - kRounder;
  const float r = x - whole * kLn2High - whole * kLn2Low;
  const float r2 = r * r;
  const float high_terms = (1.F / 24 + r * (1.F / 120)) + r2 * (1.F / 720 + r * (1.F / 5040));
  return {static_cast<int32_t>(bits(shifted) - bits(kRounder)),
          r + r2 * ((1.F / 2 + r * (1.F / 6)) + r2 * high_terms)};
}

FLOWVERIFY_INLINE float exp(float x) {
  // Masked scores are common, and some CPUs are very slow to underflow.
  const uint32_t keep = x < -104.F ? 0 : ~0U;
  const float kept = from_bits<float>(bits(x) & keep);
  const SplitExp split = split_exp(kept > 89.F ? 89.F : kept);
  const int32_t half = split.exponent >> 1;  // two steps reach the subnormals and infinity
  return from_bits<float>(bits((1 + split.rest) * two_to(half) * two_to(split.exponent - half)) & keep);
}

FLOWVERIFY_INLINE float tanh(float x) {
  const float size = std::abs(x);
  const SplitExp split = split_exp(2 * (size > 10.F ? 10.F : size));
  const float scale = two_to(split.exponent);
  const float expm1 = scale * split.rest + (scale - 1);
  return std::copysign(expm1 / (expm1 + 2), x);
}

// With x = 2^exponent * (1 + f) and s = f / (2 + f), ln(1 + f) is 2 atanh(s).
FLOWVERIFY_INLINE float log(float x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool subnormal = x < 0x1p-126F;
  const uint32_t normal = bits(x * (subnormal ? 0x1p23F : 1.F));
  const int32_t exponent = static_cast<int32_t>(normal - bits(0.70710678F)) >> 23;
  const float f = from_bits<float>(normal - (bits(exponent) << 23)) - 1;
  const float s = f / (2 + f);
  const float z = s * s;
  const float tail = z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9))));
  const auto whole = static_cast<float>(exponent - (subnormal ? 23 : 0));
  const float result = whole * kLn2High + (f - (s * (f - tail) - whole * kLn2Low));
  const float outside = x == 0 ? -kInfinity : std::numeric_limits<float>::quiet_NaN();
  const float inside = x == kInfinity ? x : result;
  return x > 0 ? inside : outside;
}

FLOWVERIFY_INLINE float sigmoid(float x) {
  const float small = exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double exp(double x) { return std::exp(x); }
inline double tanh(double x) { return std::tanh(x); }
inline double log(double x) { return std::log(x); }

}  // namespace flowverify::kernels::math
