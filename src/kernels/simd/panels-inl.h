// Packs the right factor of a matmul into panels. Only primitives.cpp includes this, once for each target,
// after codecs-inl.h.

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/simd/primitives.h"

HWY_BEFORE_NAMESPACE();
namespace flowverify::kernels::simd::HWY_NAMESPACE {
namespace {

inline constexpr int64_t kPanelWidth = 2 * kLanes;

template <class T>
HWY_INLINE T* row_of(Matrix matrix, int64_t index) {
  return reinterpret_cast<T*>(matrix.row(index));
}

template <class D>
HWY_INLINE hn::Vec<D> load_bytes(D d, const void* from) {
  return BitCast(d, LoadU(hn::Repartition<uint8_t, D>(), static_cast<const uint8_t*>(from)));
}

// A source says how the elements of a right factor become words, of which each holds kDepth depths. `across`
// reads a word for each of adjacent columns, from rows that are `step` elements apart. `along` reads adjacent
// depths of one column, into lanes that hold kWords words each.
template <class Codec>
struct FloatSource {
  using Element = typename Codec::Code;
  static constexpr int kDepth = 1;
  static constexpr int kWords = 1;

  template <class D>
  static HWY_INLINE hn::Vec<D> across(D d, const Element* row, int64_t /*step*/) {
    return along(d, row);
  }
  template <class D>
  static HWY_INLINE hn::Vec<D> along(D d, const Element* column) {
    return BitCast(d, Codec::load(hn::RebindToFloat<D>(), column));
  }
};

// Transposing before widening halves the shuffles.
struct BF16Source : FloatSource<BF16Codec> {
  static constexpr int kWords = 2;

  template <class D>
  static HWY_INLINE hn::Vec<D> along(D d, const Element* column) {
    return load_bytes(d, column);
  }
};

template <class Integer>
struct PairSource {
  using Element = Integer;
  static constexpr int kDepth = 2;
  static constexpr int kWords = 1;

  template <class D>
  static HWY_INLINE hn::Vec<D> across(D d, const Element* row, int64_t step) {
    const hn::RebindToSigned<D> wide;
    const hn::Rebind<Element, D> narrow;
    return Or(And(BitCast(d, PromoteTo(wide, LoadU(narrow, row))), Set(d, 0xFFFF)),
              hn::ShiftLeft<16>(BitCast(d, PromoteTo(wide, LoadU(narrow, row + step)))));
  }
  template <class D>
  static HWY_INLINE hn::Vec<D> along(D d, const Element* column) {
    if constexpr (sizeof(Element) == 2) {
      return load_bytes(d, column);
    } else {
      const hn::Repartition<int16_t, D> halves;
      return BitCast(d, PromoteTo(halves, LoadU(hn::Rebind<Element, decltype(halves)>(), column)));
    }
  }
};

template <class Source>
HWY_INLINE uint32_t single_word(const typename Source::Element* first, int64_t step) {
  return GetLane(Source::across(hn::CappedTag<uint32_t, 1>(), first, step));
}

template <class Source>
void pack(Matrix from, int64_t depth, int64_t columns, std::byte* panels) {
  using Element = typename Source::Element;
  const int64_t words = depth / Source::kDepth;
  const int64_t step = from.row_step / static_cast<int64_t>(sizeof(Element));
  for (int64_t k = 0; k < words; ++k) {
    const Element* row = row_of<Element>(from, k * Source::kDepth);
    uint32_t* to = reinterpret_cast<uint32_t*>(panels) + k * kPanelWidth;
    int64_t j = 0;
    for (; j + kPanelWidth <= columns; j += kPanelWidth, to += words * kPanelWidth) {
      Store(Source::across(Words(), row + j, step), Words(), to);
      Store(Source::across(Words(), row + j + kLanes, step), Words(), to + kLanes);
    }
    if (j == columns) continue;
    for (int64_t i = 0; i < kPanelWidth; ++i) {
      to[i] = j + i < columns ? single_word<Source>(row + j + i, step) : 0;
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
// Four lanes from each of the rows 0, 4, 8 and so on.
template <class Source, class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* first, int64_t row_step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return Source::along(d, reinterpret_cast<const typename Source::Element*>(first));
  } else {
    const hn::Half<D> half;
    return Combine(d, load_blocks<Source>(half, first + Lanes(half) * row_step, row_step),
                   load_blocks<Source>(half, first, row_step));
  }
}

template <class Source>
HWY_INLINE void store_depth(hn::Vec<hn::Repartition<uint64_t, Words>> loaded, int index, uint32_t* to) {
  const Words d;
  const auto words = BitCast(d, loaded);
  to += index * Source::kWords * kPanelWidth;
  if constexpr (Source::kWords == 1) {
    Store(words, d, to);
  } else {
    Store(hn::ShiftLeft<16>(words), d, to);
    Store(And(words, Set(d, 0xFFFF0000)), d, to + kPanelWidth);
  }
}

// Turns four lanes of each of kLanes rows into half of some rows of a panel.
template <class Source>
HWY_INLINE void transpose_block(const std::byte* from, int64_t row_step, uint32_t* to) {
  const Words d;
  const hn::Repartition<uint64_t, Words> pairs;
  const auto r0 = load_blocks<Source>(d, from, row_step);
  const auto r1 = load_blocks<Source>(d, from + row_step, row_step);
  const auto r2 = load_blocks<Source>(d, from + 2 * row_step, row_step);
  const auto r3 = load_blocks<Source>(d, from + 3 * row_step, row_step);
  const auto low01 = BitCast(pairs, InterleaveLower(d, r0, r1));
  const auto low23 = BitCast(pairs, InterleaveLower(d, r2, r3));
  const auto high01 = BitCast(pairs, InterleaveUpper(d, r0, r1));
  const auto high23 = BitCast(pairs, InterleaveUpper(d, r2, r3));
  store_depth<Source>(InterleaveLower(pairs, low01, low23), 0, to);
  store_depth<Source>(InterleaveUpper(pairs, low01, low23), 1, to);
  store_depth<Source>(InterleaveLower(pairs, high01, high23), 2, to);
  store_depth<Source>(InterleaveUpper(pairs, high01, high23), 3, to);
}
#endif

// Fills half of a panel's width from `columns` rows of `from`, which may be too few or none.
template <class Source>
HWY_INLINE void pack_half_panel(Matrix from, int64_t words, int64_t columns, uint32_t* to) {
  int64_t k = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr int kBlockWords = 4 * Source::kWords;
  for (; columns >= kLanes && k + kBlockWords <= words; k += kBlockWords) {
    const std::byte* block = from.data + k * Source::kDepth * sizeof(typename Source::Element);
    transpose_block<Source>(block, from.row_step, to + k * kPanelWidth);
  }
#endif
  for (; k < words; ++k) {
    for (int64_t j = 0; j < kLanes; ++j) {
      uint32_t word = 0;
      if (j < columns) {
        const auto* element = row_of<typename Source::Element>(from, j) + k * Source::kDepth;
        word = single_word<Source>(element, 1);
      }
      to[k * kPanelWidth + j] = word;
    }
  }
}

template <class Source>
void pack_transposed(Matrix from, int64_t depth, int64_t columns, std::byte* panels) {
  const int64_t words = depth / Source::kDepth;
  for (int64_t j = 0; j < columns; j += kPanelWidth) {
    uint32_t* panel = reinterpret_cast<uint32_t*>(panels) + j * words;
    for (int64_t lane = 0; lane < kPanelWidth; lane += kLanes) {
      const Matrix rows = {from.row(std::min(j + lane, columns - 1)), from.row_step};
      pack_half_panel<Source>(rows, words, columns - j - lane, panel + lane);
    }
  }
}

}  // namespace
}  // namespace flowverify::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
