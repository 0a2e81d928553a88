// The inner loops of matmul. Only primitives.cpp includes this, once for each target, after panels-inl.h.
//
// Each lane holds the sum for one column, so the order of a sum does not depend on the width of a vector.

#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "kernels/simd/primitives.h"

HWY_BEFORE_NAMESPACE();
namespace flowverify::kernels::simd::HWY_NAMESPACE {
namespace {

inline constexpr int kTileRows = kLanes > 8 ? 8 : 6;  // as many as leave the sums in registers

// The factors are packed into 32-bit words. Each kind of word says how a vector of them is multiplied.
struct Floats {
  using Word = float;
  using Vector = hn::Vec<hn::ScalableTag<Word>>;

  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) { return MulAdd(a, b, sum); }
};

// A word holds two adjacent depths, as 16-bit integers.
struct Pairs {
  using Word = int32_t;
  using Vector = hn::Vec<hn::ScalableTag<Word>>;

  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    const hn::ScalableTag<Word> d;
#if HWY_TARGET == HWY_SCALAR
    const Word x = GetLane(a);
    const Word y = GetLane(b);
    return Add(sum, Set(d, static_cast<int16_t>(x) * static_cast<int16_t>(y) + (x >> 16) * (y >> 16)));
#else
    const hn::Repartition<int16_t, decltype(d)> halves;
    auto odd = Zero(d);
    const auto even = ReorderWidenMulAccumulate(d, BitCast(halves, a), BitCast(halves, b), Zero(d), odd);
    return Add(sum, RearrangeToOddPlusEven(even, odd));
#endif
  }
};

// The pack of row numbers unrolls a tile, so that its sums stay in registers.
template <class Kind, size_t... kRow>
HWY_INLINE void multiply_tiles(Matrix left, Panels panels, Matrix sums, int64_t words, int64_t columns,
                               std::index_sequence<kRow...>) {
  using Word = typename Kind::Word;
  using Vector = typename Kind::Vector;
  const hn::ScalableTag<Word> d;
  const Word* const rows[] = {row_of<Word>(left, kRow)...};
  for (int64_t j = 0; j < columns; j += kPanelWidth, panels.data += panels.panel_step) {
    Vector low[] = {LoadU(d, row_of<Word>(sums, kRow) + j)...};
    Vector high[] = {LoadU(d, row_of<Word>(sums, kRow) + j + kLanes)...};
    const std::byte* right = panels.data;
#pragma GCC unroll 2
    for (int64_t k = 0; k < words; ++k, right += panels.word_step) {
      const Vector b_low = LoadU(d, reinterpret_cast<const Word*>(right));
      const Vector b_high = LoadU(d, reinterpret_cast<const Word*>(right) + kLanes);
      Vector a;
      ((a = Set(d, rows[kRow][k]), low[kRow] = Kind::multiply_add(a, b_low, low[kRow]),
        high[kRow] = Kind::multiply_add(a, b_high, high[kRow])),
       ...);
    }
    (StoreU(low[kRow], d, row_of<Word>(sums, kRow) + j), ...);
    (StoreU(high[kRow], d, row_of<Word>(sums, kRow) + j + kLanes), ...);
  }
}

// `rows` is at most kRows.
template <class Kind, int kRows>
void multiply_rows(Matrix left, Panels panels, Matrix sums, int64_t rows, int64_t words, int64_t columns) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_rows<Kind, kRows - 1>(left, panels, sums, rows, words, columns);
  }
  multiply_tiles<Kind>(left, panels, sums, words, columns, std::make_index_sequence<kRows>());
}

template <class Kind>
void multiply(Matrix left, Panels panels, Matrix sums, int64_t rows, int64_t words, int64_t columns) {
  for (int64_t i = 0; i < rows;) {
    // A tile of one or two rows would wait on its own sums, so the last two share their rows evenly.
    const int64_t rest = rows - i;
    const int64_t taken = rest <= kTileRows ? rest : std::min<int64_t>(kTileRows, (rest + 1) / 2);
    multiply_rows<Kind, kTileRows>({left.row(i), left.row_step}, panels, {sums.row(i), sums.row_step}, taken,
                                   words, columns);
    i += taken;
  }
}

template <class Source>
void add_source(Product& loops, DType type) {
  loops.pack[type] = pack<Source>;
  loops.pack_transposed[type] = pack_transposed<Source>;
}

inline Products product_loops() {
  using enum DType;
  Products loops = {.panel_width = kPanelWidth};
  loops.of[kF32].multiply = multiply<Floats>;
  add_source<FloatSource<F32Codec>>(loops.of[kF32], kF32);
  add_source<FloatSource<F16Codec>>(loops.of[kF32], kF16);
  add_source<BF16Source>(loops.of[kF32], kBF16);
  loops.of[kI16].multiply = multiply<Pairs>;
  add_source<PairSource<int8_t>>(loops.of[kI16], kI8);
  add_source<PairSource<int16_t>>(loops.of[kI16], kI16);
  return loops;
}

}  // namespace
}  // namespace flowverify::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
