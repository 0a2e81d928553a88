// The IR's tensors have few dimensions, but `tl.sort` and its like give a tensor one for each bit of its
// length. Such a tensor is held flat. An operation that needs one of its axes sees it in a shape of three or
// four dimensions, in which all the axes before that one are merged, and so are all those after it.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "frontend/triton/prepare/steps.h"

namespace flowverify::triton::preparing {
namespace {

// One operation can become dozens, so this bounds the memory that a short text can ask for.
constexpr size_t kMostFlatteningValues = 500'000;

using AxisSizes = std::vector<int64_t>;

// With all of `arith`, `math`, `scf` and `cf`, these mean the same when their tensors are flat.
// clang-format off
constexpr std::string_view kBlindToAxes[] = {
    kInlinedBody, "tt.addptr", "tt.approx_divf", "tt.assert", "tt.atomic_cas", "tt.atomic_load",
    "tt.atomic_rmw", "tt.atomic_store", "tt.bitcast", "tt.clampf", "tt.elementwise_inline_asm",
    "tt.expand_dims", "tt.extern_elementwise", "tt.fp_to_fp", "tt.int_to_ptr", "tt.load",
    "tt.map_elementwise", "tt.mulhiui", "tt.precise_divf", "tt.precise_sqrt", "tt.print", "tt.ptr_to_int",
    "tt.reshape", "tt.return", "tt.splat", "tt.store", "tt.unsplat", "ttg.convert_layout", "ub.poison"};
// clang-format on

bool is_blind_to_axes(std::string_view name) {
  constexpr std::string_view kDialects[] = {"arith.", "math.", "scf.", "cf."};
  return std::ranges::any_of(kDialects, [&](std::string_view each) { return name.starts_with(each); }) ||
         std::ranges::find(kBlindToAxes, name) != std::end(kBlindToAxes);
}

// The size of the axes from `begin` up to `end`, when they are merged into one.
int64_t merged_size(const AxisSizes& sizes, size_t begin, size_t end) {
  const std::span<const int64_t> part = std::span(sizes).subspan(begin, end - begin);
  return std::accumulate(part.begin(), part.end(), int64_t{1}, std::multiplies());
}

// Makes the operations that take the place of one. Each rewrite returns false, and has added nothing, if the
// operation's types and attributes do not fit each other.
class FlatRewriter {
 public:
  FlatRewriter(Kernel& kernel, Operation& operation, std::vector<Operation>& into)
      : kernel_(kernel), operation_(operation), place_(operation.place), into_(into) {}

  bool rewrite() {
    using Rewrite = bool (FlatRewriter::*)();
    static constexpr std::pair<std::string_view, Rewrite> kRewrites[] = {
        {"tt.reduce", &FlatRewriter::along_axis},   {"tt.scan", &FlatRewriter::along_axis},
        {"tt.broadcast", &FlatRewriter::broadcast}, {"tt.trans", &FlatRewriter::transpose},
        {"tt.join", &FlatRewriter::join},           {"tt.split", &FlatRewriter::split}};
    if (operation_.operands.empty() || operation_.results.empty()) return false;
    for (const auto& [name, method] : kRewrites) {
      if (name == operation_.name) return (this->*method)();
    }
    return false;
  }

 private:
  AxisSizes sizes_of(ValueId value) const {
    const mlir::Type& type = kernel_.types[value];
    return type.long_shape.empty() ? AxisSizes(type.shape.begin(), type.shape.end()) : type.long_shape;
  }

  bool all_have(const std::vector<ValueId>& values, const AxisSizes& sizes) const {
    return std::ranges::all_of(values, [&](ValueId value) { return sizes_of(value) == sizes; });
  }

  ValueId value_like(ValueId model, const Dims& shape) {
    mlir::Type type = kernel_.types[model];
    type.shape = shape;
    type.long_shape.clear();
    return add_value(kernel_, std::move(type));
  }

  ValueId append(const char* name, ValueId operand, ValueId result) {
    into_.push_back({.name = name, .operands = {operand}, .results = {result}, .place = place_});
    return result;
  }

  ValueId reshaped(ValueId value, const Dims& shape) {
    return append("tt.reshape", value, value_like(value, shape));
  }

  // Keeps the operation, between reshapes that give its operands and its results these shapes.
  bool keep_between(const Dims& of_operands, const Dims& of_results) {
    for (ValueId& operand : operation_.operands) operand = reshaped(operand, of_operands);
    const std::vector<ValueId> declared = operation_.results;
    for (ValueId& result : operation_.results) result = value_like(result, of_results);
    const std::vector<ValueId> made = operation_.results;
    into_.push_back(std::move(operation_));
    for (size_t i = 0; i < made.size(); ++i) append("tt.reshape", made[i], declared[i]);
    return true;
  }

  bool along_axis() {
    const AxisSizes sizes = sizes_of(operation_.operands[0]);
    const int64_t axis = operation_.number("axis").value_or(-1);
    if (axis < 0 || axis >= std::ssize(sizes)) return false;
    const bool is_scan = operation_.name == "tt.scan";
    AxisSizes left = sizes;
    if (!is_scan) left.erase(left.begin() + axis);
    if (!all_have(operation_.operands, sizes) || !all_have(operation_.results, left)) return false;
    const Dims merged{merged_size(sizes, 0, axis), sizes[axis], merged_size(sizes, axis + 1, sizes.size())};
    operation_.attributes["axis"] = {.numbers = {1}, .text = "1"};
    return keep_between(merged, is_scan ? merged : Dims{merged[0], merged[2]});
  }

  // The shape of the halves, if `pairs` has that and then a 2.
  std::optional<AxisSizes> halves_of(ValueId pairs) const {
    AxisSizes sizes = sizes_of(pairs);
    if (sizes.empty() || sizes.back() != 2) return std::nullopt;
    sizes.pop_back();
    return sizes;
  }

  bool join() {
    const std::optional<AxisSizes> half = halves_of(operation_.results[0]);
    if (!half || !all_have(operation_.operands, *half)) return false;
    const int64_t count = merged_size(*half, 0, half->size());
    return keep_between({count}, {count, 2});
  }

  bool split() {
    const std::optional<AxisSizes> half = halves_of(operation_.operands[0]);
    if (!half || !all_have(operation_.results, *half)) return false;
    const int64_t count = merged_size(*half, 0, half->size());
    return keep_between({count, 2}, {count});
  }

  bool is_unary() const { return operation_.operands.size() == 1 && operation_.results.size() == 1; }

  // Each step widens one run of neighbouring axes of size 1, from the last run to the first.
  bool broadcast() {
    const AxisSizes from = sizes_of(operation_.operands[0]);
    const AxisSizes to = sizes_of(operation_.results[0]);
    if (!is_unary() || !std::ranges::equal(from, to, [](int64_t a, int64_t b) { return a == 1 || a == b; }))
      return false;
    ValueId value = operation_.operands[0];
    for (size_t end = from.size(); end > 0;) {
      size_t begin = end;
      while (begin > 0 && from[begin - 1] == 1) --begin;
      const Dims wide{merged_size(from, 0, begin), merged_size(to, begin, end),
                      merged_size(to, end, to.size())};
      if (wide[1] != 1) {
        const ValueId narrow = reshaped(value, {wide[0], 1, wide[2]});
        value = append("tt.broadcast", narrow, value_like(value, wide));
      }
      end = std::min(begin, end - 1);
    }
    append("tt.reshape", value, operation_.results[0]);
    return true;
  }

  // Each step brings the next run of axes forward, to just after those that are already in their places.
  bool transpose() {
    AxisSizes sizes = sizes_of(operation_.operands[0]);
    std::vector<int64_t> axes(sizes.size());  // of the operand, in the order that they have now
    std::iota(axes.begin(), axes.end(), 0);
    const mlir::Attribute* attribute = operation_.attribute("order");
    if (!is_unary() || attribute == nullptr || !std::ranges::is_permutation(attribute->numbers, axes))
      return false;
    const std::vector<int64_t>& order = attribute->numbers;
    AxisSizes permuted;
    for (const int64_t axis : order) permuted.push_back(sizes[axis]);
    if (permuted != sizes_of(operation_.results[0])) return false;

    ValueId value = operation_.operands[0];
    for (ptrdiff_t placed = 0; placed < std::ssize(axes); ++placed) {
      const ptrdiff_t begin = std::ranges::find(axes, order[placed]) - axes.begin();
      if (begin == placed) continue;
      const ptrdiff_t end =
          std::mismatch(axes.begin() + begin, axes.end(), order.begin() + placed).first - axes.begin();
      const Dims parts{merged_size(sizes, 0, placed), merged_size(sizes, placed, begin),
                       merged_size(sizes, begin, end), merged_size(sizes, end, sizes.size())};
      const ValueId before = reshaped(value, parts);
      value = append("tt.trans", before, value_like(value, {parts[0], parts[2], parts[1], parts[3]}));
      into_.back().attributes["order"] = {.numbers = {0, 2, 1, 3}, .text = "array<i32: 0, 2, 1, 3>"};
      std::rotate(axes.begin() + placed, axes.begin() + begin, axes.begin() + end);
      std::rotate(sizes.begin() + placed, sizes.begin() + begin, sizes.begin() + end);
    }
    append("tt.reshape", value, operation_.results[0]);
    return true;
  }

  Kernel& kernel_;
  Operation& operation_;
  mlir::PlaceId place_;
  std::vector<Operation>& into_;
};

void flatten_region(Kernel& kernel, Region& region, size_t most_values) {
  const auto is_long = [&](ValueId value) { return !kernel.types[value].long_shape.empty(); };
  for (Block& block : region) {
    for (Operation& operation : std::exchange(block.operations, {})) {
      for (Region& inner : operation.regions) flatten_region(kernel, inner, most_values);
      const bool has_long_shape =
          std::ranges::any_of(operation.operands, is_long) || std::ranges::any_of(operation.results, is_long);
      if (has_long_shape && !is_blind_to_axes(operation.name)) {
        if (kernel.types.size() < most_values && FlatRewriter(kernel, operation, block.operations).rewrite())
          continue;
        // No rule has this name, so it is reported as not modelled.
        operation.name = fmt::format("{} of more than {} dimensions", operation.name, limits::kDimensions);
      }
      block.operations.push_back(std::move(operation));
    }
  }
}

}  // namespace

bool flatten_long_shapes(Kernel& kernel) {
  if (std::ranges::all_of(kernel.types, [](const mlir::Type& type) { return type.long_shape.empty(); }))
    return false;
  flatten_region(kernel, kernel.body, kernel.types.size() + kMostFlatteningValues);
  for (mlir::Type& type : kernel.types) type.long_shape.clear();
  return true;
}

}  // namespace flowverify::triton::preparing
