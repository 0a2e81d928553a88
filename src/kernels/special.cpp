#include "kernels/special.h"

#include <bit>
#include <cmath>
#include <tuple>

#include "kernels/block_io.h"

namespace flowverify::kernels {
namespace {

// Gives each element of `out` a function of those of the inputs. T is how C++ holds the `working` type.
template <class T, class Function, class... Views>
void map_in_type(DType working, const View& out, const Function& function, const Views&... inputs) {
  constexpr size_t kInputs = sizeof...(inputs);
  std::array<BlockReader, kInputs> readers{BlockReader(inputs.type, working)...};
  BlockWriter writer(working, out.type);
  for_each_plane<kInputs + 1>({&out, &inputs...}, [&](const Plane<kInputs + 1>& plane) {
    for_each_block(plane.rows, plane.length, [&](const Block& block) {
      std::array<const T*, kInputs> from{};
      for (size_t i = 0; i < kInputs; ++i)
        from[i] = reinterpret_cast<const T*>(readers[i].read(plane.of[i + 1], block));
      writer.write(plane.of[0], block, [&](std::byte* bytes) {
        const auto loop = [function, to = reinterpret_cast<T*>(bytes),
                           count = block.count()](const auto*... each) {
#pragma omp simd
          for (int64_t i = 0; i < count; ++i) to[i] = function(each[i]...);
        };
        std::apply(loop, from);
      });
    });
  });
}

// The upper 64 bits of an unsigned product, from those of its 32-bit halves.
uint64_t upper_word_of_product(uint64_t a, uint64_t b) {
  constexpr uint64_t kLow = 0xFFFFFFFF;
  const uint64_t middle = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
  const uint64_t other = (a & kLow) * (b >> 32) + (middle & kLow);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
}

}  // namespace

void fused_multiply_add(const View& a, const View& b, const View& c, const View& out) {
  const auto fused = [](auto x, auto y, auto z) { return std::fma(x, y, z); };
  const DType type = working_type(working_type(a.type, b.type), working_type(c.type, out.type));
  if (type == DType::kF32) return map_in_type<float>(type, out, fused, a, b, c);
  map_in_type<double>(DType::kF64, out, fused, a, b, c);
}

void special(Special function, const View& in, const View& out) {
  const auto of = [function](double x) {
    int sign = 0;  // std::lgamma would leave this in a global
    if (function == Special::kLogGamma) return lgamma_r(x, &sign);
    return function == Special::kCbrt ? std::cbrt(x) : std::tgamma(x);
  };
  map_in_type<double>(DType::kF64, out, of, in);
}

void multiply_high(const View& a, const View& b, const View& out) {
  const int bits = bits_of(a.type);
  if (bits < 64) {
    const auto narrow = [bits](uint64_t x, uint64_t y) { return x * y >> bits; };
    return map_in_type<uint64_t>(DType::kI64, out, narrow, a, b);
  }
  // A negative factor is 2^64 less than its bits say.
  const auto wide = [has_sign = is_signed(a.type)](uint64_t x, uint64_t y) {
    return upper_word_of_product(x, y) - (has_sign ? (x >> 63) * y + (y >> 63) * x : 0);
  };
  map_in_type<uint64_t>(a.type, out, wide, a, b);
}

void count_bits(BitCount what, const View& in, const View& out) {
  const int bits = bits_of(in.type);
  const auto count = [what, bits](uint64_t x) -> uint64_t {
    const uint64_t at_top = x << (64 - bits);
    if (what == BitCount::kOnes) return std::popcount(at_top);
    return std::min(bits, what == BitCount::kLeadingZeros ? std::countl_zero(at_top) : std::countr_zero(x));
  };
  map_in_type<uint64_t>(working_type(in.type, DType::kI64), out, count, in);
}

void byte_offsets(const View& offsets, const View* exact, int shift, int64_t mark, const View& out) {
  if (exact == nullptr)
    return map_in_type<uint64_t>(
        DType::kI64, out, [shift](uint64_t x) { return x << shift; }, offsets);
  // The baseline's vectors cannot compare 64-bit integers, but they can do this.
  const auto marked = [shift, mark](uint64_t x, uint64_t y) {
    const uint64_t differs = ((x - y) | (y - x)) >> 63;
    return (x << shift) + (-differs & mark);
  };
  map_in_type<uint64_t>(DType::kI64, out, marked, offsets, *exact);
}

}  // namespace flowverify::kernels
