#pragma once

// The loops over contiguous memory that the kernels are made of, compiled for each family of CPU.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/elementwise.h"
#include "tensor/dtype.h"

namespace flowverify::kernels::simd {

template <class T>
struct ByType {
  std::array<T, kDTypeCount> items{};
  constexpr T& operator[](DType type) { return items[static_cast<size_t>(type)]; }
  constexpr const T& operator[](DType type) const { return items[static_cast<size_t>(type)]; }
};

// Converts as the default Conversion does. `in` may be `out` if their types have one size.
using CastLoop = void (*)(const void* in, void* out, int64_t count);

// Moves f32 values to ones that a narrower type holds, so that the cast which follows has no choice to make.
struct Snap {
  Rounding rounding;  // kNone leaves that to the cast
  float epsilon;      // the gap between neighbours in [1, 2), or 0 for integers
  float least_gap;
  float low;  // finite values are clamped to [low, high]
  float high;
  bool clamps_infinities;
};

// A reduction keeps this many partial results, element i going to number i % kPartials. At the end the upper
// half is folded into the lower, again and again.
inline constexpr int kPartials = 32;

// For one working type. An output may be one of the inputs.
struct Arithmetic {
  void (*unary)(Unary, const void* in, void* out, int64_t count);
  void (*binary)(Binary, const void* a, const void* b, void* out, int64_t count);
  // Takes `in` into the kPartials elements of `partials`. After the `last` call, the first is the result.
  void (*reduce)(Binary, const void* in, int64_t count, void* partials, bool last);
};

// Rows of contiguous elements.
struct Matrix {
  std::byte* data;
  int64_t row_step;  // in bytes

  std::byte* row(int64_t index) const { return data + index * row_step; }
};

// Copies `depth` by `columns` elements of a right factor into panels, each of Products::panel_width columns
// by the whole depth, padded with zeros. A panel is of 32-bit words, and the depth must fill whole words.
using PackLoop = void (*)(Matrix from, int64_t depth, int64_t columns, std::byte* panels);

// Where the panels are, in bytes. Contiguous rows of f32 can pass for panels as they lie.
struct Panels {
  const std::byte* data;
  int64_t word_step;
  int64_t panel_step;
};

// For one type of factor, of which a word holds as many adjacent depths as fit.
struct Product {
  ByType<PackLoop> pack;             // from that type, and from some narrower ones
  ByType<PackLoop> pack_transposed;  // the same, where each row of `from` is a column
  // sums += left * panels, in f32 or i32. `words` is the depth in words, and `sums` has whole panels.
  void (*multiply)(Matrix left, Panels panels, Matrix sums, int64_t rows, int64_t words, int64_t columns);
};

struct Products {
  int64_t panel_width;
  ByType<Product> of;  // f32 and i16
};

struct Primitives {
  ByType<ByType<CastLoop>> cast;  // [from][to], or null
  // From f32 with saturation, as quantisation has it: by Rounding::kNone and by kRint. Most are null.
  ByType<CastLoop> quantize;
  ByType<CastLoop> quantize_nearest;
  CastLoop saturate_f32_to_i32;
  void (*snap)(const void* in, void* out, int64_t count, const Snap&);
  ByType<Arithmetic> arithmetic;  // use arithmetic_in
  void (*select)(const void* flags, const void* a, const void* b, void* out, int64_t count, size_t size);
  void (*repeat)(const void* element, void* out, int64_t count, size_t size);
  Products products;
};

const Primitives& primitives();  // the best for this CPU

// For f32, f64, i32, i64 and u64. There is a little for f16 and bf16 too: `binary` up to kDiv, and `reduce`,
// whose partial results are then f32.
const Arithmetic& arithmetic_in(DType working_type);

}  // namespace flowverify::kernels::simd
