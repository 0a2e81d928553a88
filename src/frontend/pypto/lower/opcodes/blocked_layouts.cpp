#include "frontend/pypto/lower/opcodes/blocked_layouts.h"

#include <utility>

namespace flowverify::pypto::rows {
namespace {

using ir::ExprId;
using ir::ExprKind;

constexpr int64_t kBlockBytes = 32;
constexpr std::string_view kConvertedGroups = "op_attr_group";
constexpr std::string_view kTilePlace = "TRANSDATA_OFFSET";
constexpr std::string_view kFormats[] = {"op_attr_fake_trans_in_format", "op_attr_fake_trans_out_format"};

// As PyPTO numbers them.
enum class Format : uint8_t { kPlain, kNz, kBlocked, kBlocked3d, kFractal, kFractal3d };

Extents joined(Extents first, const Extents& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Extents without_last(Extents extents, size_t count) {
  extents.resize(extents.size() - count);
  return extents;
}

Value zero_padded(Context& op, const Value& value, const Extents& extents) {
  if (value.extents() == extents) return value;
  return computed(op, "pad", {value.region, ir::Number{.type = value.type}}, value.type, extents);
}

// [O, C, D, H, W] becomes [groups, D, C1, H, W, O1 * 16, C0], which is fractal Z with its rows told apart.
Value as_fractal_grid(Context& op, const Value& weights, int64_t groups) {
  const Extents from = weights.extents();
  const int64_t length = block_length(weights.type);
  const ExprId g = op.exprs().constant(groups);
  const ExprId c0 = op.exprs().constant(length);
  const ExprId c1 = per_up(op, from[1], length);
  const ExprId filters = per(op, from[0], groups);
  const ExprId rows = times(op, per_up(op, filters, kFractalRows), kFractalRows);
  const Extents taps{from.size() == 5 ? from[2] : op.exprs().constant(1), from.end()[-2], from.back()};

  const Value grouped = op.reshaped(weights, joined({g, filters, from[1]}, taps));
  const Value padded = zero_padded(op, grouped, joined({g, rows, times(op, c1, length)}, taps));
  return transposed(op, op.reshaped(padded, joined({g, rows, c1, c0}, taps)), {0, 4, 2, 5, 6, 1, 3});
}

Value input_of_axes(Context& op, int axes) {
  Value value = row_major_input(op, 0);
  require_axes(op, value, axes);
  return value;
}

// Groups are cut from the declared channels, however many of them hold data.
Value declared_input(Context& op, int axes) {
  const Value value = input_of_axes(op, axes);
  return resized(op, value, constants_of(op, value.shape));
}

// Before tiling, a conversion gives its groups and takes a whole tensor.
std::optional<int64_t> groups_if_untiled(const Context& op) {
  return op.has(kConvertedGroups) ? std::optional(integer_in(op, kConvertedGroups, 1)) : std::nullopt;
}

ExprId declared_channels(Context& op, int axis) {
  const Extents declared = declared_extents(op, 0);
  if (std::ssize(declared) <= axis) unsupported(op, "a result of too few axes");
  return declared[axis];
}

void emit_converted(Context& op, const Value& result) { emit_whole(op, result, declared_extents(op, 0)); }

void emit_tile(Context& op, const Value& tile, const Extents& offset, const Extents& frame = {}) {
  op.emit("copy", {tile.region}, {op.output_part(offset, tile.extents(), frame).region});
}

// A tile's own padding is a separate operation, so here a last block that is not full is only moved.
Value in_whole_blocks(Context& op, const Value& tile, int axis, int64_t length) {
  Extents extents = tile.extents();
  extents[axis] = times(op, per_up(op, extents[axis], length), length);
  return resized(op, tile, extents);
}

// A tile's attribute holds its offset in the padded input, and then that input's shape.
void lower_to_blocked(Context& op, int axes) {
  if (const auto groups = groups_if_untiled(op)) {
    return emit_converted(op, with_channels_blocked(op, declared_input(op, axes), *groups));
  }
  const Value tile = input_of_axes(op, axes);
  const int64_t length = block_length(tile.type);
  const int channels = axes - 3;
  Extents offset = without_last(expressions_of(op, kTilePlace, 2 * size_t(axes)), axes);
  offset[channels] = per(op, offset[channels], length);
  offset.push_back(op.exprs().constant(0));
  emit_tile(op, with_channels_blocked(op, in_whole_blocks(op, tile, channels, length), 1), offset);
}

// A tile's attribute holds its offset, its group, the number of groups, and one group's padded shape.
void lower_to_fractals(Context& op, int axes) {
  if (const auto groups = groups_if_untiled(op)) {
    return emit_converted(op, as_fractals(op, declared_input(op, axes), *groups));
  }
  Value tile = input_of_axes(op, axes);
  const int64_t length = block_length(tile.type);
  tile = in_whole_blocks(op, in_whole_blocks(op, tile, 0, kFractalRows), 1, length);

  const Extents place = expressions_of(op, kTilePlace, 2 * size_t(axes) + 2);
  const Extents shape(place.end() - axes, place.end());
  for (const auto& [size, unit] : {std::pair(shape[0], kFractalRows), std::pair(shape[1], length)}) {
    if (op.exprs().constant_value(size).value_or(0) % unit != 0)
      unsupported(op, "a shape that does not fill its blocks");
  }
  Extents start = without_last(place, axes + 2);
  for (int i = 0; i < axes; ++i) start[i] = op.exprs().binary(ExprKind::kMod, start[i], shape[i]);
  const auto in_grid = [&](const Extents& plain, ExprId group, ExprId depth_in_2d, ExprId within_block) {
    const ExprId rows = times(op, per(op, plain[0], kFractalRows), kFractalRows);
    return Extents{group,
                   axes == 5 ? plain[2] : depth_in_2d,
                   per(op, plain[1], length),
                   plain[axes - 2],
                   plain[axes - 1],
                   rows,
                   within_block};
  };
  const ExprId zero = op.exprs().constant(0);
  emit_tile(op, as_fractal_grid(op, tile, 1), in_grid(start, place[axes], zero, zero),
            in_grid(shape, place[axes + 1], op.exprs().constant(1), op.exprs().constant(length)));
}

// A tile's attribute holds its offset, its group, the number of groups, how many of its last channels are
// padding, and the result's shape. `axes` counts those of the result. A tile always has five, since in three
// dimensions it has lost its batch axis.
void lower_to_plain(Context& op, int axes) {
  const int channels = axes - 3;
  if (const auto groups = groups_if_untiled(op)) {
    return emit_converted(
        op, with_channels_plain(op, declared_input(op, axes + 1), *groups, declared_channels(op, channels)));
  }
  const Value tile = input_of_axes(op, 5);
  const int64_t length = block_length(tile.type);
  const Extents place = expressions_of(op, kTilePlace, 2 * size_t(axes) + 4);
  const ExprId group = place[axes + 1];
  const ExprId groups = place[axes + 2];
  const ExprId padding = place[axes + 3];
  const ExprId all_channels = place[axes + 4 + channels];

  ir::Exprs& exprs = op.exprs();
  const ExprId in_group = exprs.binary(ExprKind::kDiv, all_channels, groups);
  const ExprId block = exprs.binary(ExprKind::kMod, place[channels], per_up(op, in_group, length));
  Extents offset(place.begin(), place.begin() + axes);
  offset[channels] =
      exprs.binary(ExprKind::kAdd, product_of(op, {group, in_group}), times(op, block, length));
  const ExprId kept = exprs.binary(
      ExprKind::kMax, exprs.binary(ExprKind::kSub, times(op, tile.extents()[1], length), padding),
      exprs.constant(0));
  const Value plain =
      with_channels_plain(op, resized(op, tile, with_last(tile.extents(), exprs.constant(length))), 1, kept);
  emit_tile(op, with_unit_axes(op, plain, axes - 4, 0), offset);
}

// The kernel as written has this in place of the conversions above, around a convolution that gives the
// groups.
void lower_planned_conversion(Context& op) {
  using enum Format;
  const auto from = static_cast<Format>(integer_in(op, kFormats[0], 0, static_cast<int>(kFractal3d)));
  const auto to = static_cast<Format>(integer_in(op, kFormats[1], 0, static_cast<int>(kFractal3d)));
  const int64_t groups = op.neighbours_integer(kGroups).value_or(0);
  if (groups < 1) unsupported(op, "no convolution beside it");

  if (from == kPlain && (to == kBlocked || to == kBlocked3d)) {
    const Value x = with_depth_and_channels_swapped(op, declared_input(op, to == kBlocked ? 4 : 5));
    return emit_converted(op, with_channels_blocked(op, x, groups));
  }
  if (from == kPlain && (to == kFractal || to == kFractal3d)) {
    return emit_converted(op, as_fractals(op, declared_input(op, to == kFractal ? 4 : 5), groups));
  }
  if (to != kPlain) unsupported_value(op, kFormats[1], static_cast<int>(to));
  if (from != kBlocked && from != kBlocked3d) unsupported_value(op, kFormats[0], static_cast<int>(from));
  const Value x = declared_input(op, from == kBlocked ? 5 : 6);
  emit_converted(
      op, with_depth_and_channels_swapped(op, with_channels_plain(op, x, groups, declared_channels(op, 1))));
}

}  // namespace

int64_t block_length(DType type) { return kBlockBytes / size_of(type); }

ExprId product_of(Context& op, const Extents& factors) {
  ExprId product = op.exprs().constant(1);
  for (const ExprId factor : factors) product = op.exprs().binary(ExprKind::kMul, product, factor);
  return product;
}

Extents constants_of(Context& op, std::span<const int64_t> sizes) {
  Extents extents;
  for (const int64_t size : sizes) {
    if (size < 0) unsupported(op, "an operand of unknown size");
    extents.push_back(op.exprs().constant(size));
  }
  return extents;
}

Extents expressions_of(Context& op, std::string_view attribute, size_t count) {
  Extents values = required(op, attribute, op.expressions(attribute));
  if (values.size() != count) unsupported(op, std::string(attribute) + " of another length");
  return values;
}

Value transposed(Context& op, const Value& value, std::initializer_list<int> order) {
  const Extents from = value.extents();
  Extents extents;
  for (const int axis : order) extents.push_back(from.at(axis));
  return computed(op, "transpose", {value.region}, value.type, extents,
                  ir::Attributes(order.begin(), order.end()));
}

Value with_depth_and_channels_swapped(Context& op, const Value& value) {
  return value.shape.size() == 5 ? transposed(op, value, {0, 2, 1, 3, 4}) : value;
}

Value part_of(Context& op, Value value, int axis, ExprId first, ExprId count) {
  ir::Axis& cut = value.region.axes.at(axis);
  first = least(op, first, cut.extent);
  cut.offset = op.exprs().binary(ExprKind::kAdd, cut.offset, first);
  cut.extent = least(op, count, op.exprs().binary(ExprKind::kSub, cut.extent, first));
  return value;
}

Value resized(Context& op, const Value& value, const Extents& extents) {
  const Extents common = least(op, value.extents(), extents);
  if (common == extents) return narrowed(value, extents);
  Value result = op.temporary(value.type, extents);
  op.emit("copy", {narrowed(value, common).region}, {narrowed(result, common).region});
  return result;
}

Value with_channels_blocked(Context& op, const Value& plain, int64_t groups) {
  const Extents from = plain.extents();
  const Extents leading = without_last(from, 3);
  const int64_t length = block_length(plain.type);
  const ExprId channels = per(op, from.end()[-3], groups);
  const ExprId blocks = per_up(op, channels, length);
  const ExprId planes = times(op, product_of(op, leading), groups);
  const ExprId area = product_of(op, {from.end()[-2], from.back()});
  const ExprId c0 = op.exprs().constant(length);

  const Value padded = zero_padded(op, op.reshaped(plain, {planes, channels, area}),
                                   {planes, times(op, blocks, length), area});
  const Value turned = transposed(op, op.reshaped(padded, {planes, blocks, c0, area}), {0, 1, 3, 2});
  return op.reshaped(turned, joined(leading, {times(op, blocks, groups), from.end()[-2], from.back(), c0}));
}

Value with_channels_plain(Context& op, const Value& blocked, int64_t groups, ExprId channels) {
  const Extents from = blocked.extents();
  const Extents leading = without_last(from, 4);
  const ExprId blocks = per(op, from.end()[-4], groups);
  const ExprId planes = times(op, product_of(op, leading), groups);
  const ExprId area = product_of(op, {from.end()[-3], from.end()[-2]});

  const Value turned =
      transposed(op, op.reshaped(blocked, {planes, blocks, area, from.back()}), {0, 1, 3, 2});
  const Value padded = op.reshaped(turned, {planes, product_of(op, {blocks, from.back()}), area});
  return op.reshaped(narrowed(padded, 1, per(op, channels, groups)),
                     joined(leading, {channels, from.end()[-3], from.end()[-2]}));
}

Value as_fractals(Context& op, const Value& weights, int64_t groups) {
  const Value grid = as_fractal_grid(op, weights, groups);
  const Extents extents = grid.extents();
  return op.reshaped(grid, {product_of(op, without_last(extents, 2)), per(op, extents[5], kFractalRows),
                            op.exprs().constant(kFractalRows), extents[6]});
}

void emit_whole(Context& op, const Value& value, const Extents& extents) {
  require_axes(op, value, static_cast<int>(extents.size()));
  op.emit("copy", {value.region}, {narrowed(op.output(0, extents), value.extents()).region});
}

std::vector<Opcode> blocked_layout_opcodes() {
  constexpr std::string_view kMeaning = "pad, reshape and transpose, into or out of a convolution's layouts";
  const auto row = [&](std::string_view name, void (*lower)(Context&, int), int axes) {
    return on_pipe(ir::Pipe::kMteOut, vector_row(name, kMeaning, [=](Context& op) { lower(op, axes); },
                                                 {kConvertedGroups, kTilePlace}));
  };
  return {
      vector_row("FAKE_TRANS", kMeaning, lower_planned_conversion, {kFormats[0], kFormats[1]}),
      row("NCHW2NC1HWC0", lower_to_blocked, 4),
      row("NCDHW2NDC1HWC0", lower_to_blocked, 5),
      row("NCHW2Fractal_Z", lower_to_fractals, 4),
      row("NCDHW2FRACTAL_Z_3D", lower_to_fractals, 5),
      row("NC1HWC02NCHW", lower_to_plain, 4),
      row("NDC1HWC02NCDHW", lower_to_plain, 5),
  };
}

}  // namespace flowverify::pypto::rows
