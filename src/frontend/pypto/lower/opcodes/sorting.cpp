// The device sorts records along the last axis: an f32 key and then the bits of an i32 position, with the
// largest key first. To sort upward it negates the keys.

#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {
namespace {

using ir::ExprId;

constexpr std::string_view kDescending = "op_attr_order";
constexpr std::string_view kKept = "op_attr_kvalue";
constexpr std::string_view kFirstPosition = "op_attr_offset";
constexpr std::string_view kTakesPositions = "op_attr_makeMode";
constexpr std::string_view kListCount = "op_attr_validBit";
constexpr std::string_view kTileNumber = "op_attr_start_index";
constexpr double kSortedRun = 32;

// The first `count` of a sort, as values and positions. Where the input has fewer, the rest is not written.
void emit_sort(Context& op, const Value& x, int axis, ExprId count) {
  const double descending = integer_in(op, kDescending, 0, 1);
  const Value all =
      computed(op, "argsort", {x.region}, DType::kI32, x.extents(), {static_cast<double>(axis), descending});
  const Value order = narrowed(all, axis, least(op, count, x.extents()[axis]));
  Extents result = x.extents();
  result[axis] = count;
  const auto output = [&](int index) { return narrowed(op.output(index, result), order.extents()).region; };
  op.emit("take_along_axis", {x.region, order.region}, {output(0)}, {static_cast<double>(axis)});
  op.emit("cast", {order.region}, {output(1)});
}

void lower_sort(Context& op) {
  const Value x = op.input(0);
  const int axis = axis_of(op, kAxis, x);
  emit_sort(op, x, axis, x.extents()[axis]);
}

void lower_top(Context& op) {
  const Value x = op.input(0);
  emit_sort(op, x, axis_of(op, kAxis, x), op.exprs().constant(integer_in(op, kKept, 0)));
}

Value sorted_input(Context& op, int index) {
  Value x = input_with_axes(op, index);
  if (x.type != DType::kF32) unsupported(op, "keys of " + std::string(name_of(x.type)));
  if (op.has(kAxis) && axis_of(op, kAxis, x) != last_axis(x))
    unsupported_value(op, kAxis, *op.integer(kAxis));
  return x;
}

// The keys (0) or the positions (1) of some records.
Value field_of(Context& op, const Value& records, int field) {
  return every(op, records, field, 2, per(op, records.extents().back(), 2));
}

void emit_records(Context& op, const Value& keys, ExprId first_position) {
  const Extents extents = keys.extents();
  const Value order = computed(op, "argsort", {keys.region}, DType::kI32, extents, {-1, 1, kSortedRun});
  const Value records = op.output(0, with_last(extents, times(op, extents.back(), 2)));
  op.emit("take_along_axis", {keys.region, order.region}, {field_of(op, records, 0).region});
  op.emit("add", {order.region, ir::Number{DType::kI32, first_position}}, {order.region});
  op.emit("bitcast", {order.region}, {field_of(op, records, 1).region});
}

void lower_make_records(Context& op) {
  Value keys = sorted_input(op, 0);
  if (integer_in(op, kDescending, 0, 1) == 0)
    keys = computed(op, "negative", {keys.region}, keys.type, keys.extents());
  emit_records(op, keys, op.exprs().constant(integer_in(op, kFirstPosition, 0, INT32_MAX)));
}

void lower_make_tile_records(Context& op) {
  const Value keys = sorted_input(op, 0);
  const ExprId tile =
      op.expression(kDynamicScalar).value_or(op.exprs().constant(integer_in(op, kTileNumber, 0)));
  emit_records(op, keys, op.exprs().binary(ir::ExprKind::kMul, tile, keys.extents().back()));
}

// The best records, in order, as far as `length` elements hold them.
void emit_merged(Context& op, const Value& records, ExprId length) {
  const Value keys = field_of(op, records, 0);
  const Value all = computed(op, "argsort", {keys.region}, DType::kI32, keys.extents(), {-1, 1});
  const Value order = narrowed(all, last_axis(all), per(op, length, 2));
  const Value merged = op.temporary(DType::kF32, with_last(records.extents(), length));
  for (int field = 0; field < 2; ++field) {
    op.emit("take_along_axis", {field_of(op, records, field).region, order.region},
            {field_of(op, merged, field).region});
  }
  op.emit("copy", {merged.region}, {op.output(0, merged.extents()).region});
}

void lower_merge_all(Context& op) {
  const Value records = sorted_input(op, 0);
  emit_merged(op, records, records.extents().back());
}

// It keeps whole blocks of eight records.
void lower_merge_best(Context& op) {
  const Value records = sorted_input(op, 0);
  const int64_t kept = (integer_in(op, kKept, 0) + 7) / 8 * 8;
  emit_merged(op, records, least(op, records.extents().back(), op.exprs().constant(2 * kept)));
}

void lower_merge_lists(Context& op) {
  const Value first = sorted_input(op, 0);
  std::vector<ir::Operand> lists{first.region};
  ExprId total = first.extents().back();
  for (int i = 1; i < integer_in(op, kListCount, 2, 4); ++i) {
    const Value list = sorted_input(op, i);
    lists.emplace_back(list.region);
    total = op.exprs().binary(ir::ExprKind::kAdd, total, list.extents().back());
  }
  const Value records =
      computed(op, "concatenate", std::move(lists), first.type, with_last(first.extents(), total), {-1});
  emit_merged(op, records, first.extents().back());
}

void emit_field(Context& op, std::string_view count_attribute, std::string_view field_attribute) {
  const bool positions = integer_in(op, field_attribute, 0, 1) == 1;
  const Value all = field_of(op, sorted_input(op, 0), positions ? 1 : 0);
  const ExprId count = op.has(count_attribute) ? op.exprs().constant(integer_in(op, count_attribute, 0))
                                               : all.extents().back();
  const Value taken = narrowed(all, last_axis(all), least(op, count, all.extents().back()));
  const Value out = narrowed(op.output(0, with_last(all.extents(), count)), taken.extents());
  const bool negated = choice(op, kDescending, 2, 1) == 0;
  op.emit(positions ? "bitcast" : negated ? "negative" : "copy", {taken.region}, {out.region});
}

}  // namespace

std::vector<Opcode> sorting_opcodes() {
  constexpr std::string_view kSorts = "argsort, take_along_axis";
  constexpr std::string_view kMakes = "argsort of each 32, into records";
  constexpr std::string_view kMerges = "argsort of records";
  constexpr std::string_view kExtracts = "the keys or the positions of records";
  static constexpr std::string_view kCount = "op_attr_k";
  static constexpr std::string_view kIsIndex = "op_attr_is_index";
  const auto extract = [](Context& op) { emit_field(op, kKept, kTakesPositions); };
  return {
      vector_row("SORTUB", kSorts, lower_sort, {kAxis, kDescending}),
      vector_row("TOPK", kSorts, lower_top, {kAxis, kDescending, kKept, "topk_algo"}),
      vector_row("RADIX_SELECT", kSorts, lower_top, {kAxis, kDescending, kKept}),
      vector_row("BITSORT", kMakes, lower_make_records, {kAxis, kDescending, kFirstPosition}),
      vector_row("TOPK_SORT", kMakes, lower_make_tile_records, {kTileNumber, kDynamicScalar}),
      vector_row("MRGSORT", kMerges, lower_merge_best, {kAxis, kKept, "op_attr_mergeSize"}),
      vector_row("TILEDMRGSORT", kMerges, lower_merge_lists, {kListCount, kKept}),
      vector_row("TWOTILEMRGSORT", kMerges, lower_merge_all, {"op_attr_firstShape"}),
      vector_row("TOPK_MERGE", kMerges, lower_merge_all, {"op_attr_merge_size"}),
      vector_row("EXTRACT", kExtracts, extract, {kTakesPositions, kKept, kDescending}),
      vector_row("EXTRACTSINGLE", kExtracts, extract, {kTakesPositions, kDescending}),
      vector_row("TOPK_EXTRACT", kExtracts, [](Context& op) { emit_field(op, kCount, kIsIndex); },
                 {kCount, kIsIndex}),
  };
}

}  // namespace flowverify::pypto::rows
