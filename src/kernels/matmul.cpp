#include "kernels/matmul.h"

#include <cstring>
#include <utility>

#include "kernels/caster.h"

namespace flowverify::kernels {
namespace {

using simd::Matrix;

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

// Memory that is kept from one call to the next. Blocking keeps it to about a megabyte.
class Scratch {
 public:
  std::byte* bytes(int64_t count) {
    if (count > tensor_.view.shape[0]) tensor_ = uninitialized_tensor(DType::kU8, {count});
    return tensor_.view.data;
  }

  // Rows are an odd number of cache lines apart, so that they do not compete for one set of the cache.
  Matrix matrix(int64_t rows, int64_t row_bytes) {
    const int64_t row_step = round_up(row_bytes, 64) | 64;
    return {bytes(rows * row_step), row_step};
  }

 private:
  Tensor tensor_ = uninitialized_tensor(DType::kU8, {0});
};

struct Workspace {
  Scratch sums, left, right, panels;
};

struct Range {
  int64_t first;
  int64_t size;
};

template <class Visit>
void for_each_range(int64_t size, int64_t most, const Visit& visit) {
  for (int64_t first = 0; first < size; first += most) visit(Range{first, std::min(most, size - first)});
}

Cursor moved(Cursor matrix, int64_t row, int64_t column) {
  return {matrix.at(row, column), matrix.step, matrix.row_step};
}

Cursor cursor_of(Matrix matrix, DType type) {
  return {matrix.data, static_cast<int64_t>(size_of(type)), matrix.row_step};
}

// Converts into scratch memory, and pads with zeros to `padded_rows` by `padded_length`.
Matrix stage(const Caster& caster, Cursor from, int64_t rows, int64_t length, int64_t padded_rows,
             int64_t padded_length, Scratch& scratch) {
  const auto size = static_cast<int64_t>(size_of(caster.to()));
  const Matrix to = scratch.matrix(padded_rows, padded_length * size);
  if (length > 0) caster.run(from, cursor_of(to, caster.to()), rows, length);
  for (int64_t row = length < padded_length ? 0 : rows; row < padded_rows; ++row) {
    const int64_t filled = row < rows ? length : 0;
    std::memset(to.row(row) + filled * size, 0, (padded_length - filled) * size);
  }
  return to;
}

// For the 64-bit types, which are too rare to have vector loops of their own.
template <class T>
void multiply_plainly(Matrix left, Matrix right, Matrix sums, int64_t rows, int64_t depth, int64_t columns) {
  for (int64_t i = 0; i < rows; ++i) {
    auto* sum = reinterpret_cast<T*>(sums.row(i));
    for (int64_t k = 0; k < depth; ++k) {
      const T factor = reinterpret_cast<const T*>(left.row(i))[k];
      const auto* row = reinterpret_cast<const T*>(right.row(k));
#pragma omp simd
      for (int64_t j = 0; j < columns; ++j) sum[j] += factor * row[j];
    }
  }
}

DType sum_type(DType a, DType b, DType addend, DType out) {
  if (out == DType::kF64 || addend == DType::kF64) return DType::kF64;
  const DType of_inputs = working_type(working_type(a, b), addend);
  if (is_float(of_inputs)) return of_inputs;
  return size_of(a) == 1 && size_of(b) == 1 && size_of(out) < 8 ? DType::kI32 : DType::kI64;
}

// What the factors are read as.
DType factor_type(DType sums) { return sums == DType::kI32 ? DType::kI16 : sums; }

// Multiplies pairs of matrices of one shape and layout, a block at a time.
class Multiplier {
 public:
  Multiplier(const View& a, const View& b, const View* addend, const View& out, Workspace& workspace)
      : panel_width_(simd::primitives().products.panel_width),
        workspace_(workspace),
        rows_(out.shape[out.shape.size() - 2]),
        depth_(a.shape.back()),
        columns_(out.shape.back()),
        type_(sum_type(a.type, b.type, addend ? addend->type : a.type, out.type)),
        factors_(factor_type(type_)),
        loops_(simd::primitives().products.of[factors_]),
        transposed_(size_of(type_) == 4 && b.strides[b.shape.size() - 2] == 1 &&
                    (b.strides.back() != 1 || columns_ == 1)),
        read_left_(a.type, factors_),
        read_right_(b.type, loops_.pack[b.type] ? b.type : factors_),
        read_addend_(addend ? addend->type : type_, type_),
        write_(type_, out.type) {}

  // `addend` has no data if there is none.
  void run(Cursor a, Cursor b, Cursor addend, Cursor out) {
    constexpr int64_t kMostRows = 512;
    constexpr int64_t kMostSums = 256 << 10;
    const int64_t most_columns = kMostSums / std::clamp<int64_t>(rows_, 8, kMostRows) / 64 * 64;
    for_each_range(rows_, kMostRows, [&](Range rows) {
      for_each_range(columns_, most_columns, [&](Range columns) {
        const Cursor start = addend.data ? moved(addend, rows.first, columns.first) : addend;
        const Matrix sums = stage(read_addend_, start, rows.size, addend.data ? columns.size : 0, rows.size,
                                  round_up(columns.size, panel_width_), workspace_.sums);
        accumulate(moved(a, rows.first, 0), moved(b, 0, columns.first), sums, rows.size, columns.size);
        write_.run(cursor_of(sums, type_), moved(out, rows.first, columns.first), rows.size, columns.size);
      });
    });
  }

 private:
  int64_t depths_in_word() const { return static_cast<int64_t>(size_of(type_) / size_of(factors_)); }
  int64_t padded(int64_t depth) const { return round_up(depth, depths_in_word()); }

  // The depth and columns of the right factor to take at once. With many rows, a block is used again and
  // again from the second cache. With few, reading it is the cost, so it follows the factor's memory.
  std::pair<int64_t, int64_t> right_block() const {
    if (rows_ > 32) return {256 * depths_in_word(), 128};
    if (transposed_) return {2048, panel_width_};
    return {16, type_ == DType::kI32 ? 512 : 256};
  }

  void accumulate(Cursor a, Cursor b, Matrix sums, int64_t rows, int64_t columns) {
    const std::pair<int64_t, int64_t> most = right_block();
    for_each_range(depth_, most.first, [&](Range depth) {
      const Matrix left = stage(read_left_, moved(a, 0, depth.first), rows, depth.size, rows,
                                padded(depth.size), workspace_.left);
      for_each_range(columns, most.second, [&](Range part) {
        const Matrix right = contiguous_right(moved(b, depth.first, part.first), depth.size, part.size);
        const Matrix part_sums = {sums.data + part.first * size_of(type_), sums.row_step};
        multiply(left, right, part_sums, rows, padded(depth.size), part.size);
      });
    });
  }

  Matrix contiguous_right(Cursor b, int64_t depth, int64_t columns) {
    if (transposed_) std::swap(b.step, b.row_step);
    const bool usable = read_right_.from() == read_right_.to() && b.step == size_of(read_right_.to()) &&
                        padded(depth) == depth;
    if (usable) return {b.data, b.row_step};
    if (transposed_) return stage(read_right_, b, columns, depth, columns, padded(depth), workspace_.right);
    return stage(read_right_, b, depth, columns, padded(depth), columns, workspace_.right);
  }

  void multiply(Matrix left, Matrix right, Matrix sums, int64_t rows, int64_t depth, int64_t columns) {
    if (type_ == DType::kF64) return multiply_plainly<double>(left, right, sums, rows, depth, columns);
    if (type_ == DType::kI64) return multiply_plainly<uint64_t>(left, right, sums, rows, depth, columns);
    loops_.multiply(left, panels_of(right, depth, columns), sums, rows, depth / depths_in_word(), columns);
  }

  simd::Panels panels_of(Matrix right, int64_t depth, int64_t columns) {
    const int64_t width = panel_width_ * 4;
    // Packing does not pay for a factor that is read only once or twice.
    if (rows_ <= 8 && !transposed_ && read_right_.to() == DType::kF32 && columns % panel_width_ == 0) {
      return {right.data, right.row_step, width};
    }
    const int64_t words = depth / depths_in_word();
    std::byte* panels = workspace_.panels.bytes(words * round_up(columns, panel_width_) * 4);
    (transposed_ ? loops_.pack_transposed : loops_.pack)[read_right_.to()](right, depth, columns, panels);
    return {panels, width, words * width};
  }

  int64_t panel_width_;
  Workspace& workspace_;
  int64_t rows_;
  int64_t depth_;
  int64_t columns_;
  DType type_;  // of the sums
  DType factors_;
  const simd::Product& loops_;
  bool transposed_;  // the right factor is contiguous along the depth
  Caster read_left_;
  Caster read_right_;
  Caster read_addend_;
  Caster write_;
};

// A view as a batch of matrices.
struct Batch {
  View starts;
  int64_t step;
  int64_t row_step;

  explicit Batch(const View& view) : starts{view.data, view.type, {}, {}} {
    const int leading = view.shape.size() - 2;
    for (int axis = 0; axis < leading; ++axis) {
      starts.shape.push_back(view.shape[axis]);
      starts.strides.push_back(view.strides[axis]);
    }
    row_step = view.strides[leading] * static_cast<int64_t>(size_of(view.type));
    step = view.strides[leading + 1] * static_cast<int64_t>(size_of(view.type));
  }
};

}  // namespace

void matmul(const View& a, const View& b, const View* addend, const View& out) {
  thread_local Workspace workspace;
  Multiplier multiplier(a, b, addend, out, workspace);
  const std::array<Batch, 4> of = {Batch(out), Batch(a), Batch(b),
                                   Batch(addend ? broadcast_to(*addend, out.shape) : out)};
  for_each_row<4>({&of[0].starts, &of[1].starts, &of[2].starts, &of[3].starts}, [&](const Row<4>& row) {
    for (int64_t i = 0; i < row.length; ++i) {
      const auto matrix = [&](int which) {
        return Cursor{row.data[which] + i * row.step[which], of[which].step, of[which].row_step};
      };
      multiplier.run(matrix(1), matrix(2), addend ? matrix(3) : Cursor{}, matrix(0));
    }
  });
}

}  // namespace flowverify::kernels
