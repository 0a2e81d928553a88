#include <utility>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {
namespace {

using ir::ExprId;

constexpr std::string_view kClasses = "op_attr_numClasses";
constexpr std::string_view kScatterMode = "op_attr_scatter_mode";
constexpr std::string_view kFirstColumn = "start_offset";
constexpr std::string_view kCacheMode = "CACHE_MODE";
constexpr std::string_view kAccumulates = "accumulate";
constexpr std::string_view kIndexCount = "indicesSize";

void lower_one_hot(Context& op) {
  const Value indices = op.input(0);
  const int64_t classes = integer_in(op, kClasses, 0);
  Extents extents = indices.extents();
  extents.push_back(op.exprs().constant(classes));
  op.emit("one_hot", {indices.region}, {op.output(0, extents).region}, {static_cast<double>(classes)});
}

void lower_take(Context& op) {
  const Value x = op.input(0);
  const Value indices = op.input(1);
  const int axis = axis_of(op, kAxis, x);
  const Extents taken = indices.extents();
  Extents extents = x.extents();
  extents.insert(extents.erase(extents.begin() + axis), taken.begin(), taken.end());
  op.emit("take", {x.region, indices.region}, {op.output(0, extents).region}, {static_cast<double>(axis)});
}

// The lanes along `axis` that both have, and the length that the second has there.
Extents shared_lanes(Context& op, const Value& x, const Value& other, int axis) {
  Extents extents = least(op, x.extents(), other.extents());
  extents[axis] = other.extents()[axis];
  return extents;
}

// Narrowed on all axes but one.
Value whole_lanes(const Value& x, const Extents& lanes, int axis) {
  return narrowed(narrowed(x, lanes), axis, x.extents()[axis]);
}

void lower_take_along_axis(Context& op) {
  const Value x = op.input(0);
  const Value indices = op.input(1);
  const int axis = axis_of(op, kAxis, x);
  const Extents lanes = shared_lanes(op, x, indices, axis);
  op.emit("take_along_axis", {whole_lanes(x, lanes, axis).region, narrowed(indices, lanes).region},
          {narrowed(op.output(0, indices.extents()), lanes).region}, {static_cast<double>(axis)});
}

// Which block each index falls in, and where in it. A negative index gets a negative block.
std::pair<Value, Value> split_into_blocks(Context& op, const Value& indices, int64_t block_size) {
  const std::vector<ir::Operand> operands{indices.region, integer_number(op, block_size)};
  Value blocks = computed(op, "floor_divide", operands, DType::kI64, indices.extents());
  return {std::move(blocks), computed(op, "remainder", operands, DType::kI64, indices.extents())};
}

Value flattened(Context& op, const Value& matrix) {
  require_axes(op, matrix, 2);
  return op.reshaped(matrix,
                     {op.exprs().binary(ir::ExprKind::kMul, matrix.extents()[0], matrix.extents()[1])});
}

// Rows of a paged cache: a table gives the physical block of each logical one.
Opcode paged_row(std::string_view name, std::string_view block_attribute) {
  const auto lower = [=](Context& op) {
    const Value cache = row_major_input(op, 0);
    require_axes(op, cache, 2);
    if (name == "GATHER_IN_L1" && op.has_offset(0)) {
      unsupported(op, "a cache that is a view at an offset, which the device ignores");
    }
    const int64_t block_size = integer_in(op, block_attribute, 1);
    const auto [logical, within] = split_into_blocks(op, flattened(op, op.input(1)), block_size);
    const Extents count = logical.extents();
    const Value table = op.input(2);
    const Value physical = computed(op, "take", {table.region, logical.region}, table.type, count);
    const Value rows =
        computed(op, "multiply", {physical.region, integer_number(op, block_size)}, DType::kI64, count);
    op.emit("add", {rows.region, within.region}, {rows.region});

    const int64_t first = op.has(kFirstColumn) ? integer_in(op, kFirstColumn, 0) : 0;
    const ExprId width = least(op, plus(op, cache.extents()[1], -first), declared_extents(op, 0).back());
    op.emit("take", {every(op, cache, first, 1, width).region, rows.region},
            {op.output(0, {count[0], width}).region}, {0});
  };
  return on_pipe(ir::Pipe::kMteIn, vector_row(name, "take, through a table of pages", lower,
                                              {block_attribute, kFirstColumn, "isB", "isTrans",
                                               kFactorNotes[0], kFactorNotes[1], kFactorNotes[2]}));
}

void lower_scatter(Context& op, bool has_scalar) {
  const Value indices = op.input(1);
  const std::optional<Value> values = has_scalar ? std::nullopt : std::optional(op.input(2));
  const Value out = op.output_from(0, 0);
  const int axis = axis_of(op, kAxis, out);
  const Extents lanes = shared_lanes(op, out, indices, axis);
  const ir::Region target = whole_lanes(out, lanes, axis).region;
  const ir::Operand source = values
                                 ? ir::Operand(narrowed(*values, least(op, values->extents(), lanes)).region)
                                 : retyped(scalar_of(op), out.type);
  op.emit("put_along_axis", {target, narrowed(indices, lanes).region, source}, {target},
          {static_cast<double>(axis), static_cast<double>(choice(op, kScatterMode, 3))});
}

// In place, it adds straight to global memory, and the device does that atomically.
void lower_index_add(Context& op, bool in_place) {
  Value values = op.input(1);
  const Value indices = op.input(2);
  require_axes(op, indices, 1);
  const Value out = in_place ? op.output_over(0, 0) : op.output_from(0, 0);
  const int axis = axis_of(op, kAxis, out);
  const Extents lanes = shared_lanes(op, out, values, axis);
  values = narrowed(values, lanes);
  const std::optional<ir::Number> alpha = op.number(kScalar);
  if (alpha && (alpha->expr != ir::kNone || alpha->literal != 1)) {
    values = computed(op, "multiply", {values.region, *alpha}, values.type, lanes);
  }
  const ir::Region target = whole_lanes(out, lanes, axis).region;
  const Value used = narrowed(indices, 0, least(op, indices.extents()[0], lanes[axis]));
  op.emit("index_add", {target, used.region, values.region}, {target},
          {static_cast<double>(axis), in_place ? 1.0 : 0.0});
}

// Writes the slices of `values` whose leading axes the indices cover.
void emit_index_put(Context& op, Value out, Value values, const std::vector<Value>& indices,
                    ir::Attributes attributes) {
  const int leading = indices.front().shape.size();
  const int trailing = out.shape.size() - indices.size();
  if (trailing < 0) require_axes(op, out, indices.size());
  require_axes(op, values, leading + trailing);
  Extents count = values.extents();
  count.resize(leading);
  for (const Value& each : indices) count = least(op, count, each.extents());
  values = narrowed(values, count);
  for (int back = 0; back < trailing; ++back) {
    const ExprId extent =
        least(op, out.extents()[last_axis(out) - back], values.extents()[last_axis(values) - back]);
    out = narrowed(out, last_axis(out) - back, extent);
    values = narrowed(values, last_axis(values) - back, extent);
  }
  std::vector<ir::Operand> inputs{out.region, values.region};
  for (const Value& each : indices) inputs.emplace_back(narrowed(each, count).region);
  op.emit("index_put", std::move(inputs), {out.region}, std::move(attributes));
}

void lower_index_put(Context& op) {
  const int count = integer_in(op, kIndexCount, 1, limits::kDimensions);
  std::vector<Value> indices;
  indices.reserve(count);
  for (int i = 0; i < count; ++i) indices.push_back(op.input(2 + i));
  const Value values = op.input(1);
  const double adds = flag(op, kAccumulates) ? 1 : 0;  // and then atomically
  emit_index_put(op, op.output_over(0, 0), values, indices, {adds, 0, adds});
}

// Rows go to a cache of [rows, width] or [blocks, rows, heads, width]. The device skips a negative index.
void lower_cache_update(Context& op) {
  const std::string_view mode = required(op, kCacheMode, op.text(kCacheMode));
  if (mode != "PA_BSND") unsupported(op, std::string(kCacheMode) + " = " + std::string(mode));
  const Value rows = op.input(0);
  const Value indices = op.input(1);
  const Value cache = op.output_over(0, 2);
  if (cache.shape.size() == 2) return emit_index_put(op, cache, rows, {flattened(op, indices)}, {0, 1});
  require_axes(op, cache, 4);
  if (cache.shape[1] < 1) unsupported(op, "blocks of unknown size");
  const auto [blocks, within] = split_into_blocks(op, indices, cache.shape[1]);
  emit_index_put(op, cache, rows, {blocks, within}, {0, 1});
}

}  // namespace

std::vector<Opcode> indexing_opcodes() {
  return {
      vector_row("ONEHOT", "one_hot", lower_one_hot, {kClasses}),
      vector_row("GATHER", "take", lower_take, {kAxis}),
      vector_row("GATHER_FROM_UB", "take", lower_take, {kAxis}),
      vector_row("GATHER_ELEMENT", "take_along_axis", lower_take_along_axis, {kAxis}),
      paged_row("GATHER_IN_UB", "block_size"),
      paged_row("GATHER_IN_L1", "op_attr_blocksize"),
      vector_row("SCATTER", "put_along_axis", [](Context& op) { lower_scatter(op, false); },
                 {kAxis, kScatterMode}),
      vector_row("SCATTER_ELEMENT", "put_along_axis", [](Context& op) { lower_scatter(op, true); },
                 {kAxis, kScatterMode, kScalar}),
      vector_row("INDEX_ADD", "index_add, in place and atomic",
                 [](Context& op) { lower_index_add(op, true); }, {kAxis, kScalar}),
      vector_row("INDEX_ADD_UB", "index_add", [](Context& op) { lower_index_add(op, false); },
                 {kAxis, kScalar}),
      vector_row("INDEX_PUT", "index_put, in place; atomic if it accumulates", lower_index_put,
                 {kAccumulates, kIndexCount}),
      vector_row("INDEX_OUTCAST", "index_put, in place; cache mode PA_BSND only", lower_cache_update,
                 {kCacheMode, "axis", "PA_NZ_BLOCK_SIZE"}),
  };
}

}  // namespace flowverify::pypto::rows
