#include "kernels/reduce.h"

#include <cstring>
#include <limits>

#include "kernels/block_io.h"

namespace flowverify::kernels {
namespace {

struct Monoid {
  Binary function;
  double identity;  // or the nearest to it that a type has
};

Monoid monoid_of(Reduction reduction, DType type) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
    case Reduction::kSum: return {Binary::kAdd, 0};
    case Reduction::kProd: return {Binary::kMul, 1};
    case Reduction::kMax: return {Binary::kMax, -kInfinity};
    case Reduction::kMin: return {Binary::kMin, kInfinity};
    case Reduction::kNanMax: return {Binary::kFmax, is_float(type) ? kNan : -kInfinity};
    case Reduction::kNanMin: return {Binary::kFmin, is_float(type) ? kNan : kInfinity};
    case Reduction::kAny: return {Binary::kLogicalOr, 0};
    default: return {Binary::kLogicalAnd, 1};
  }
}

void store_identity(double identity, DType type, std::byte* element) {
  store_double(element, type, identity);
  if (load_double(element, type) == identity) return;
  if (type == DType::kBool) identity = identity > 0;
  convert_element(reinterpret_cast<const std::byte*>(&identity), DType::kF64, element, type,
                  {.saturate = true});
}

View without_axis(const View& view, int axis) {
  View rest{view.data, view.type, {}, {}};
  for (int other = 0; other < view.shape.size(); ++other) {
    if (other == axis) continue;
    rest.shape.push_back(view.shape[other]);
    rest.strides.push_back(view.strides[other]);
  }
  return rest;
}

// Reduces the lines that start at the elements of a block, by one of two routes that give the same bits.
class LineReducer {
 public:
  LineReducer(Monoid monoid, const View& in, int axis, DType type)
      : function_(monoid.function),
        loops_(simd::arithmetic_in(type)),
        size_(static_cast<int64_t>(size_of(type))),
        length_(in.shape[axis]),
        step_(in.strides[axis] * static_cast<int64_t>(size_of(in.type))),
        line_type_(is_half(in.type) && type == DType::kF32 ? in.type : type),
        line_reader_(in.type, line_type_),
        reader_(in.type, type) {
    store_identity(monoid.identity, type, identity_);
  }

  void run(Cursor starts, const Block& block, std::byte* results) {
    const bool lines_are_denser = step_ <= starts.step || block.count() < 8;
    if (length_ >= 16 && lines_are_denser) return one_by_one(block.in(starts), block, results);
    side_by_side(starts, block, 0, 1, results);
  }

 private:
  void fill_identity(std::byte* to, int64_t count) { simd::primitives().repeat(identity_, to, count, size_); }

  void one_by_one(Cursor starts, const Block& block, std::byte* results) {
    alignas(64) std::byte fresh[simd::kPartials * sizeof(double)] = {};
    alignas(64) std::byte partials[sizeof fresh];
    fill_identity(fresh, simd::kPartials);
    const auto loop = simd::arithmetic_in(line_type_).reduce;
    for (int64_t row = 0; row < block.rows; ++row) {
      for (int64_t column = 0; column < block.length; ++column, results += size_) {
        std::memcpy(partials, fresh, sizeof fresh);
        const Cursor line = {starts.at(row, column), step_, 0};
        for_each_block(1, length_, [&](const Block& part) {
          const bool last = part.column + part.length == length_;
          loop(function_, line_reader_.read(line, part), part.length, partials, last);
        });
        std::memcpy(results, partials, size_);
      }
    }
  }

  // Gives each line the fold of its partial results number `first`, `first + apart` and so on.
  void side_by_side(Cursor starts, const Block& block, int64_t first, int64_t apart, std::byte* results) {
    if (apart == simd::kPartials) {
      fill_identity(results, block.count());
      for (int64_t i = first; i < length_; i += apart) {
        const Cursor slice = {starts.data + i * step_, starts.step, starts.row_step};
        loops_.binary(function_, results, reader_.read(slice, block), results, block.count());
      }
      return;
    }
    side_by_side(starts, block, first, 2 * apart, results);
    if (first + apart >= length_) return;
    BlockBuffer upper;
    side_by_side(starts, block, first + apart, 2 * apart, upper.data);
    loops_.binary(function_, results, upper.data, results, block.count());
  }

  Binary function_;
  const simd::Arithmetic& loops_;
  int64_t size_;
  int64_t length_;
  int64_t step_;
  alignas(double) std::byte identity_[sizeof(double)];
  DType line_type_;
  BlockReader line_reader_;
  BlockReader reader_;
};

}  // namespace

void reduce(Reduction reduction, const View& in, int axis, const View& out) {
  const Monoid monoid = monoid_of(reduction, working_type(in.type, out.type));
  if (in.shape[axis] == 0) {
    alignas(double) std::byte identity[sizeof(double)];
    store_identity(monoid.identity, out.type, identity);
    return copy_elements({identity, out.type, {}, {}}, out);
  }
  const View starts = without_axis(in, axis);
  const View results = out.shape.size() == in.shape.size() ? without_axis(out, axis) : out;
  const DType type = working_type(in.type, out.type);
  LineReducer reducer(monoid, in, axis, type);
  BlockWriter writer(type, out.type);
  for_each_plane<2>({&results, &starts}, [&](const Plane<2>& plane) {
    for_each_block(plane.rows, plane.length, [&](const Block& block) {
      writer.write(plane.of[0], block, [&](std::byte* to) { reducer.run(plane.of[1], block, to); });
    });
  });
}

}  // namespace flowverify::kernels
