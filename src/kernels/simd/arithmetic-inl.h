// Each function is defined once, on single numbers, and the compiler vectorises it for each target.
// Only primitives.cpp includes this, once for each target.

#include <hwy/highway.h>

#include "kernels/simd/primitives.h"
#include "kernels/simd/scalar_math.h"

HWY_BEFORE_NAMESPACE();
namespace flowverify::kernels::simd::HWY_NAMESPACE {
namespace {

// Writes a function of the elements of one or two inputs.
template <class T>
struct Map {
  T* out;
  int64_t count;
  const T* first;
  const T* second = nullptr;

  template <class Function>
  HWY_INLINE void operator()(Function function) const {
    const auto [to, size, a, b] = *this;
    run(to, size, a, b, function);
  }

  // For a function that does not vectorise, and so is not worth a loop of its own.
  HWY_NOINLINE void call(T (*function)(T)) const {
    for (int64_t i = 0; i < count; ++i) out[i] = function(first[i]);
  }
  HWY_NOINLINE void call2(T (*function)(T, T)) const {
    for (int64_t i = 0; i < count; ++i) out[i] = function(first[i], second[i]);
  }

  template <class Function>
  static HWY_INLINE void run(T* to, int64_t size, const T* a, const T* b, Function function) {
#pragma omp simd
    for (int64_t i = 0; i < size; ++i) {
      if constexpr (std::is_invocable_v<Function, T>) {
        to[i] = function(a[i]);
      } else {
        to[i] = function(a[i], b[i]);
      }
    }
  }
};

template <class T>
HWY_INLINE T truth(bool holds) {
  return holds ? T{1} : T{0};
}

template <std::floating_point T>
void typed_unary(Unary function, Map<T> map) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  switch (function) {
    case Unary::kFloor: return map([](T x) { return std::floor(x); });
    case Unary::kCeil: return map([](T x) { return std::ceil(x); });
    case Unary::kTrunc: return map([](T x) { return std::trunc(x); });
    case Unary::kRint: return map([](T x) { return std::rint(x); });
    case Unary::kRound: return map([](T x) { return math::round_away(x); });
    case Unary::kIsNan: return map([](T x) { return truth<T>(std::isnan(x)); });
    case Unary::kIsInf: return map([](T x) { return truth<T>(std::abs(x) == kInfinity); });
    case Unary::kIsFinite: return map([](T x) { return truth<T>(std::abs(x) < kInfinity); });
    case Unary::kReciprocal: return map([](T x) { return 1 / x; });
    case Unary::kSqrt: return map([](T x) { return std::sqrt(x); });
    case Unary::kRsqrt: return map([](T x) { return 1 / std::sqrt(x); });
    case Unary::kExp: return map([](T x) { return math::exp(x); });
    case Unary::kLog: return map([](T x) { return math::log(x); });
    case Unary::kSigmoid: return map([](T x) { return math::sigmoid(x); });
    case Unary::kTanh: return map([](T x) { return math::tanh(x); });
    case Unary::kExp2: return map.call([](T x) { return std::exp2(x); });
    case Unary::kExpm1: return map.call([](T x) { return std::expm1(x); });
    case Unary::kLog2: return map.call([](T x) { return std::log2(x); });
    case Unary::kLog10: return map.call([](T x) { return std::log10(x); });
    case Unary::kLog1p: return map.call([](T x) { return std::log1p(x); });
    case Unary::kSin: return map.call([](T x) { return std::sin(x); });
    case Unary::kCos: return map.call([](T x) { return std::cos(x); });
    case Unary::kTan: return map.call([](T x) { return std::tan(x); });
    case Unary::kAsin: return map.call([](T x) { return std::asin(x); });
    case Unary::kAcos: return map.call([](T x) { return std::acos(x); });
    case Unary::kAtan: return map.call([](T x) { return std::atan(x); });
    case Unary::kSinh: return map.call([](T x) { return std::sinh(x); });
    case Unary::kCosh: return map.call([](T x) { return std::cosh(x); });
    case Unary::kAsinh: return map.call([](T x) { return std::asinh(x); });
    case Unary::kAcosh: return map.call([](T x) { return std::acosh(x); });
    case Unary::kAtanh: return map.call([](T x) { return std::atanh(x); });
    case Unary::kErf: return map.call([](T x) { return std::erf(x); });
    case Unary::kErfc: return map.call([](T x) { return std::erfc(x); });
    default: HWY_ABORT("not a function of floats");
  }
}

template <std::integral T>
void typed_unary(Unary function, Map<T> map) {
  switch (function) {
    case Unary::kFloor:
    case Unary::kCeil:
    case Unary::kTrunc:
    case Unary::kRint:
    case Unary::kRound: return map([](T x) { return x; });
    case Unary::kIsNan:
    case Unary::kIsInf: return map([](T) { return 0; });
    case Unary::kIsFinite: return map([](T) { return 1; });
    case Unary::kBitNot: return map([](T x) { return ~x; });
    default: HWY_ABORT("not a function of integers");
  }
}

template <class T>
void unary(Unary function, const void* in, void* out, int64_t count) {
  const Map<T> map{static_cast<T*>(out), count, static_cast<const T*>(in)};
  switch (function) {
    case Unary::kNeg: return map([](T x) { return math::negate(x); });
    case Unary::kAbs: return map([](T x) { return math::magnitude(x); });
    case Unary::kSign: return map([](T x) { return x > 0 ? T{1} : x < T{0} ? T(-1) : math::magnitude(x); });
    case Unary::kRelu: return map([](T x) { return x <= 0 ? T{0} : x; });
    case Unary::kSignBit: return map([](T x) { return truth<T>(math::negative(x)); });
    case Unary::kLogicalNot: return map([](T x) { return truth<T>(x == 0); });
    default: return typed_unary(function, map);
  }
}

template <std::floating_point T>
void typed_binary(Binary function, Map<T> map) {
  switch (function) {
    case Binary::kDiv: return map([](T a, T b) { return a / b; });
    case Binary::kCopySign: return map([](T a, T b) { return std::copysign(a, b); });
    case Binary::kAtan2: return map.call2([](T a, T b) { return std::atan2(a, b); });
    case Binary::kHypot: return map.call2([](T a, T b) { return std::hypot(a, b); });
    case Binary::kExpDiff: return map([](T a, T b) { return math::exp(a - b); });
    default: HWY_ABORT("not a function of floats");
  }
}

template <std::integral T>
void typed_binary(Binary function, Map<T> map) {
  switch (function) {
    case Binary::kDiv: return map.call2(math::divide<T>);
    case Binary::kCopySign:
      return map([](T a, T b) { return math::negative(a) == math::negative(b) ? a : math::negate(a); });
    case Binary::kBitAnd: return map([](T a, T b) { return a & b; });
    case Binary::kBitOr: return map([](T a, T b) { return a | b; });
    case Binary::kBitXor: return map([](T a, T b) { return a ^ b; });
    case Binary::kShiftLeft: return map([](T a, T b) { return math::shift_left(a, b); });
    case Binary::kShiftRight: return map([](T a, T b) { return math::shift_right(a, b); });
    case Binary::kGcd: return map.call2(math::gcd<T>);
    default: HWY_ABORT("not a function of integers");
  }
}

// Hands `use` the function if a reduction can be made of it, and says whether it did.
template <class T, class Use>
HWY_INLINE bool with_associative(Binary function, const Use& use) {
  switch (function) {
    case Binary::kAdd: use([](T a, T b) { return math::add(a, b); }); break;
    case Binary::kMul: use([](T a, T b) { return math::multiply(a, b); }); break;
    case Binary::kMax: use([](T a, T b) { return math::maximum(a, b); }); break;
    case Binary::kMin: use([](T a, T b) { return math::minimum(a, b); }); break;
    case Binary::kFmax:
      use([](T a, T b) { return math::maximum(math::or_else(a, b), math::or_else(b, a)); });
      break;
    case Binary::kFmin:
      use([](T a, T b) { return math::minimum(math::or_else(a, b), math::or_else(b, a)); });
      break;
    case Binary::kLogicalAnd: use([](T a, T b) { return b != 0 ? truth<T>(a != 0) : T{0}; }); break;
    case Binary::kLogicalOr: use([](T a, T b) { return b != 0 ? T{1} : truth<T>(a != 0); }); break;
    default: return false;
  }
  return true;
}

template <class T>
void binary(Binary function, const void* first, const void* second, void* out, int64_t count) {
  const Map<T> map{static_cast<T*>(out), count, static_cast<const T*>(first), static_cast<const T*>(second)};
  if (with_associative<T>(function, map)) return;
  switch (function) {
    case Binary::kSub: return map([](T a, T b) { return math::add(a, math::negate(b)); });
    case Binary::kFloorDiv: return map.call2(math::floor_divide<T>);
    case Binary::kRemainder: return map.call2(math::remainder<T>);
    case Binary::kFmod: return map.call2(math::fmod<T>);
    case Binary::kPow: return map.call2(math::power<T>);
    case Binary::kPrelu: return map([](T a, T b) { return math::multiply(a, a > 0 ? T{1} : b); });
    case Binary::kEqual: return map([](T a, T b) { return truth<T>(a == b); });
    case Binary::kNotEqual: return map([](T a, T b) { return truth<T>(a != b); });
    case Binary::kLess: return map([](T a, T b) { return truth<T>(a < b); });
    case Binary::kLessEqual: return map([](T a, T b) { return truth<T>(a <= b); });
    case Binary::kGreater: return map([](T a, T b) { return truth<T>(a > b); });
    case Binary::kGreaterEqual: return map([](T a, T b) { return truth<T>(a >= b); });
    case Binary::kLogicalXor: return map([](T a, T b) { return truth<T>((a != 0) != (b != 0)); });
    default: return typed_binary(function, map);
  }
}

template <class T>
struct Reduce {
  const T* in;
  int64_t count;
  T* partials;
  bool last;

  template <class Function>
  HWY_INLINE void operator()(Function function) const {
    T* const to = partials;
    const T* from = in;
    int64_t rest = count;
    // Four rounds at a time, because each trip of the partial results through memory stalls the next.
    for (; sizeof(T) == 4 && rest >= 4 * kPartials; rest -= 4 * kPartials, from += 4 * kPartials) {
#pragma omp simd
      for (int i = 0; i < kPartials; ++i) {
        const T half = function(function(to[i], from[i]), from[i + kPartials]);
        to[i] = function(function(half, from[i + 2 * kPartials]), from[i + 3 * kPartials]);
      }
    }
    for (; rest > 0; rest -= kPartials, from += kPartials) {
      Map<T>::run(to, rest < kPartials ? rest : kPartials, to, from, function);
    }
    if (last) fold<kPartials / 2>(function);
  }

  template <int kHalf, class Function>
  HWY_INLINE void fold(Function function) const {
    Map<T>::run(partials, kHalf, partials, partials + kHalf, function);
    if constexpr (kHalf > 1) fold<kHalf / 2>(function);
  }
};

template <class T>
void reduce(Binary function, const void* in, int64_t count, void* partials, bool last) {
  with_associative<T>(function, Reduce<T>{static_cast<const T*>(in), count, static_cast<T*>(partials), last});
}

template <class T>
void select_words(const void* flags, const void* a, const void* b, void* out, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T if_true = static_cast<const T*>(a)[i];
    const T if_false = static_cast<const T*>(b)[i];
    static_cast<T*>(out)[i] = static_cast<const uint8_t*>(flags)[i] != 0 ? if_true : if_false;
  }
}

inline void select(const void* flags, const void* a, const void* b, void* out, int64_t count, size_t size) {
  switch (size) {
    case 1: return select_words<uint8_t>(flags, a, b, out, count);
    case 2: return select_words<uint16_t>(flags, a, b, out, count);
    case 4: return select_words<uint32_t>(flags, a, b, out, count);
    default: return select_words<uint64_t>(flags, a, b, out, count);
  }
}

template <class T>
void repeat_word(const void* element, void* out, int64_t count) {
  const T word = *static_cast<const T*>(element);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = word;
}

inline void repeat(const void* element, void* out, int64_t count, size_t size) {
  switch (size) {
    case 1: return repeat_word<uint8_t>(element, out, count);
    case 2: return repeat_word<uint16_t>(element, out, count);
    case 4: return repeat_word<uint32_t>(element, out, count);
    default: return repeat_word<uint64_t>(element, out, count);
  }
}

template <class T>
constexpr Arithmetic kArithmetic = {unary<T>, binary<T>, reduce<T>};

constexpr ByType<Arithmetic> arithmetic_loops() {
  ByType<Arithmetic> loops;
  loops[DType::kF32] = kArithmetic<float>;
  loops[DType::kI32] = kArithmetic<int32_t>;
#if HWY_TARGET == HWY_STATIC_TARGET
  loops[DType::kF64] = kArithmetic<double>;
  loops[DType::kI64] = kArithmetic<int64_t>;
  loops[DType::kU64] = kArithmetic<uint64_t>;
#endif
  return loops;
}

}  // namespace
}  // namespace flowverify::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
