// A convolution is a matrix product. The left factor has a row for each output position, which holds all that
// the filter covers there. The right factor is the weights, with a column for each output channel. Both run
// through their inner axis in the order [depth, C1, height, width, C0] of blocked_layouts.h.
//
// Tiling turns CONV2D and CONV3D into loads of both operands to L1, IMG2COL and LOAD2D to make the factors,
// ordinary products, and a store.

#include <algorithm>
#include <limits>
#include <utility>

#include "frontend/pypto/lower/opcodes/blocked_layouts.h"

namespace flowverify::pypto::rows {
namespace {

using ir::ExprId;
using ir::ExprKind;

// Of a whole convolution. Its lists give the height first, then the width, and the depth last.
constexpr std::string_view kStrides = "op_attr_strides";
constexpr std::string_view kDilations = "op_attr_dilations";
constexpr std::string_view kPaddings = "op_attr_paddings";
constexpr std::string_view kAddsBias = "op_attr_bias_flag";
constexpr std::string_view kRectifies = "op_attr_relu_type";
constexpr std::string_view kHasDepth = "op_attr_is_conv3d";
constexpr std::string_view kMapShape = "op_attr_ori_fmap_shape";
constexpr std::string_view kWeightShape = "op_attr_ori_weight_shape";
constexpr std::string_view kResultShape = "op_attr_ori_res_shape";

// Of its tiles.
constexpr std::string_view kTileHasDepth = "IS_CONV3D";
constexpr std::string_view kIsMap = "IS_FMAP";
constexpr std::string_view kLoadMode = "COPY_IN_MODE";
constexpr std::string_view kLoadedShape = "SRC_CONV_GM_VALID_SHAPE";
constexpr std::string_view kL1Shape = "l1_tile_shape";
constexpr std::string_view kL0Shape = "l0_tile_shape";
constexpr std::string_view kFirstRow = "POST_M";
constexpr std::string_view kFirstInner = "POST_K";
constexpr std::string_view kFirstFilter = "POST_N";
constexpr std::string_view kPadValue = "PAD_VALUE";
constexpr std::string_view kRuns = "REPEAT_TIME";
constexpr std::string_view kRunPitch = "REPEAT_STRIDE";
constexpr std::string_view kRunLength = "W_STRIDE";
constexpr std::string_view kStoreMode = "COPY_OUT_MODE";
constexpr std::string_view kStoredShape = "L0C_VALID_MN";
constexpr std::string_view kLinePitch = "CUT_W";
constexpr std::string_view kLineLength = "REAL_CUT_W";
constexpr std::string_view kStoreRectifies = "RELU_TYPE";

// For the height and for the width, in the order of Slide's members.
constexpr std::string_view kSlideAttributes[2][5] = {
    {"FILTER_H", "STRIDE_H", "DILATION_H", "PAD_TOP", "PAD_BOTTOM"},
    {"FILTER_W", "STRIDE_W", "DILATION_W", "PAD_LEFT", "PAD_RIGHT"}};

constexpr std::string_view kPoolAttributes[2][4] = {
    {"POOL_WIN_H", "STRIDEH", "PADDING_TOP", "PADDING_BOTTOM"},
    {"POOL_WIN_W", "STRIDEW", "PADDING_LEFT", "PADDING_RIGHT"}};

// Chip 2201 keeps the operands and the result blocked in global memory. Chip 3510 converts them as it moves
// them.
constexpr int64_t kLoadsBlocked = 2;
constexpr int64_t kStoresBlocked = 1;
constexpr int64_t kConvertsLayout = 3;

// Beyond what the device takes, and small enough that a product of three cannot overflow.
constexpr int64_t kLargestSize = int64_t{1} << 20;
// The device takes most of the attributes of IMG2COL as bytes.
constexpr int64_t kLargestByte = 255;

// How a filter slides along one axis.
struct Slide {
  int64_t size = 1;
  int64_t step = 1;
  int64_t dilation = 1;
  int64_t before = 0;  // padding; a negative count cuts the axis
  int64_t after = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }

  int64_t positions(int64_t length) const {
    const int64_t room = before + length + after - span();
    return room < 0 ? 0 : room / step + 1;
  }

  // The slide that takes only `count` positions, from `first` on.
  Slide only(int64_t first, int64_t count, int64_t length) const {
    const int64_t start = first * step - before;
    return {size, step, dilation, -start, start + (count - 1) * step + span() - length};
  }
};

std::vector<int64_t> sizes_of(const Context& op, std::string_view attribute, size_t count, int64_t lowest) {
  std::vector<int64_t> sizes = required(op, attribute, op.integers(attribute));
  if (sizes.size() != count) unsupported(op, std::string(attribute) + " of another length");
  for (const int64_t size : sizes) {
    if (size < lowest || size > kLargestSize) unsupported_value(op, attribute, size);
  }
  return sizes;
}

int64_t fixed_size(Context& op, ExprId extent) {
  const std::optional<int64_t> size = op.exprs().constant_value(extent);
  if (!size) unsupported(op, "a tile whose size only a run can tell");
  if (*size < 0 || *size > kLargestSize) unsupported(op, "a tile of size " + std::to_string(*size));
  return *size;
}

// The axis becomes [positions, filter size].
Value unfolded(Context& op, const Value& x, int axis, const Slide& slide, double padding = 0) {
  Extents extents = x.extents();
  extents[axis] = op.exprs().constant(slide.positions(fixed_size(op, extents[axis])));
  extents.insert(extents.begin() + axis + 1, op.exprs().constant(slide.size));
  const std::vector<int64_t> attributes{slide.size,     axis,         slide.step,
                                        slide.dilation, slide.before, slide.after};
  return computed(op, "unfold", {x.region, ir::Number{.type = x.type, .literal = padding}}, x.type, extents,
                  ir::Attributes(attributes.begin(), attributes.end()));
}

// From [images, blocks, H, W, C0] to the left factor of each image: [images, positions, inner].
Value left_factors(Context& op, const Value& x, const Slide& down, const Slide& across, double padding = 0) {
  const Value windows = unfolded(op, unfolded(op, x, 2, down, padding), 4, across, padding);
  const Value rows = transposed(op, windows, {0, 2, 4, 1, 3, 5, 6});
  const Extents extents = rows.extents();
  return op.reshaped(rows, {extents[0], product_of(op, {extents[1], extents[2]}),
                            product_of(op, Extents(extents.begin() + 3, extents.end()))});
}

// From fractal Z to the right factor of each group: [groups, inner, output channels].
Value right_factors(Context& op, const Value& fractals, int64_t groups) {
  const Extents from = fractals.extents();
  return op.reshaped(transposed(op, fractals, {0, 3, 1, 2}),
                     {op.exprs().constant(groups), product_of(op, {per(op, from[0], groups), from[3]}),
                      product_of(op, {from[1], from[2]})});
}

Value finished(Context& op, Value sum, bool rectifies, DType type) {
  if (rectifies) sum = computed(op, "relu", {sum.region}, sum.type, sum.extents());
  return sum.type == type ? sum : computed(op, "cast", {sum.region}, type, sum.extents());
}

// What the attributes of a whole convolution say. One in two dimensions has a depth of 1.
struct Convolution {
  int64_t groups = 1;
  std::vector<int64_t> map_shape;  // the three shapes are those that the kernel's author sees
  std::vector<int64_t> weight_shape;
  std::vector<int64_t> result_shape;
  Slide down;
  Slide across;
  Slide deep;
  int64_t depth = 1;
};

Convolution convolution_of(const Context& op, size_t dimensions) {
  if (flag(op, kHasDepth) != (dimensions == 3)) unsupported_value(op, kHasDepth, dimensions != 3);
  Convolution conv{.groups = integer_in(op, kGroups, 1, kLargestSize),
                   .map_shape = sizes_of(op, kMapShape, dimensions + 2, 1),
                   .weight_shape = sizes_of(op, kWeightShape, dimensions + 2, 1)};
  if (conv.weight_shape[1] * conv.groups != conv.map_shape[1] || conv.weight_shape[0] % conv.groups != 0) {
    unsupported_value(op, kGroups, conv.groups);
  }
  const std::vector<int64_t> steps = sizes_of(op, kStrides, dimensions, 1);
  const std::vector<int64_t> dilations = sizes_of(op, kDilations, dimensions, 1);
  const std::vector<int64_t> paddings = sizes_of(op, kPaddings, 2 * dimensions, 0);
  conv.result_shape = conv.map_shape;
  conv.result_shape[1] = conv.weight_shape[0];
  const auto slide = [&](size_t listed, size_t axis) {
    const Slide result{conv.weight_shape[axis], steps[listed], dilations[listed], paddings[2 * listed],
                       paddings[2 * listed + 1]};
    conv.result_shape[axis] = result.positions(conv.map_shape[axis]);
    return result;
  };
  conv.down = slide(0, dimensions);
  conv.across = slide(1, dimensions + 1);
  if (dimensions == 3) {
    conv.deep = slide(2, 2);
    conv.depth = conv.map_shape[2];
  }
  if (sizes_of(op, kResultShape, dimensions + 2, 1) != conv.result_shape) {
    unsupported(op, std::string(kResultShape) + " that does not follow from its operands");
  }
  return conv;
}

struct BlockedOperands {
  Value map;
  Value weights;
};

// Both at their full size, since the device slides the filter over all of that, whichever part holds data.
BlockedOperands blocked_operands(Context& op, const Convolution& conv, const Value& map, bool are_blocked) {
  const Value weights = row_major_input(op, 1);
  if (!are_blocked) {
    const Value full_map = resized(op, map, constants_of(op, conv.map_shape));
    const Value full_weights = resized(op, weights, constants_of(op, conv.weight_shape));
    return {with_channels_blocked(op, with_depth_and_channels_swapped(op, full_map), conv.groups),
            as_fractals(op, full_weights, conv.groups)};
  }
  require_axes(op, weights, 4);
  return {resized(op, map, constants_of(op, map.shape)),
          resized(op, weights, constants_of(op, weights.shape))};
}

// An image for each output depth and group, whose blocks are those of all the depths that the filter covers.
Value images_of(Context& op, const Convolution& conv, const Value& map) {
  const Extents from = map.extents();
  const Extents plane(from.end() - 3, from.end());
  const ExprId blocks = per(op, from.end()[-4], conv.groups);
  Value images = map;
  if (conv.map_shape.size() == 5) {
    const Value grouped = op.reshaped(map, {from[0], from[1], op.exprs().constant(conv.groups),
                                            product_of(op, {blocks, product_of(op, plane)})});
    images = transposed(op, unfolded(op, grouped, 1, conv.deep), {0, 1, 3, 2, 4});
  }
  const ExprId count = times(op, from[0], conv.deep.positions(conv.depth) * conv.groups);
  return op.reshaped(images, {count, times(op, blocks, conv.deep.size), plane[0], plane[1], plane[2]});
}

void lower_convolution(Context& op, int dimensions) {
  const Convolution conv = convolution_of(op, dimensions);
  const Value map = row_major_input(op, 0);
  const bool is_blocked = map.shape.size() == dimensions + 3;
  const BlockedOperands operands = blocked_operands(op, conv, map, is_blocked);

  const Value left = left_factors(op, images_of(op, conv, operands.map), conv.down, conv.across);
  const ExprId groups = op.exprs().constant(conv.groups);
  const ExprId filters = op.exprs().constant(conv.weight_shape[0] / conv.groups);
  const ExprId planes = per(op, left.extents()[0], conv.groups);
  const ExprId positions = left.extents()[1];
  std::vector<ir::Operand> inputs{
      op.reshaped(left, {planes, groups, positions, left.extents()[2]}).region,
      narrowed(right_factors(op, operands.weights, conv.groups), 2, filters).region};
  if (flag(op, kAddsBias)) {
    const ExprId one = op.exprs().constant(1);
    const Value bias = resized(op, op.input(2), {one, op.exprs().constant(conv.weight_shape[0])});
    inputs.emplace_back(op.reshaped(bias, {groups, one, filters}).region);
  }
  const Value sum =
      computed(op, "matmul", std::move(inputs), DType::kF32, {planes, groups, positions, filters});

  Extents extents = constants_of(op, conv.result_shape);
  if (dimensions == 3) std::swap(extents[1], extents[2]);
  const Value by_channel =
      transposed(op, finished(op, sum, flag(op, kRectifies), op.output_type(0)), {0, 1, 3, 2});
  const Value result = op.reshaped(by_channel, extents);
  emit_whole(op,
             is_blocked ? with_channels_blocked(op, result, conv.groups)
                        : with_depth_and_channels_swapped(op, result),
             declared_extents(op, 0));
}

// The device lays a tile out by this attribute, and gives it room by its declared shape.
Extents tile_shape(Context& op, std::string_view attribute, size_t axes) {
  Extents shape = expressions_of(op, attribute, axes);
  if (shape != declared_extents(op, 0))
    unsupported(op, std::string(attribute) + " that is not the shape of its result");
  return shape;
}

void lower_load_to_l1(Context& op) {
  const int64_t mode = integer_in(op, kLoadMode, kLoadsBlocked, kConvertsLayout);
  const bool is_map = flag(op, kIsMap);
  const size_t plain_axes = flag(op, kTileHasDepth) ? 5 : 4;
  const size_t blocked_axes = is_map ? plain_axes + 1 : 4;
  Value tile = resized(op, row_major_input(op, 0),
                       expressions_of(op, kLoadedShape, mode == kLoadsBlocked ? blocked_axes : plain_axes));
  if (mode == kConvertsLayout) {
    tile = is_map ? with_channels_blocked(op, with_depth_and_channels_swapped(op, tile), 1)
                  : as_fractals(op, tile, 1);
  }
  emit_whole(op, tile, tile_shape(op, kL1Shape, blocked_axes));
}

Slide tile_slide(const Context& op, int axis) {
  const auto size = [&](int which, int64_t lowest) {
    return integer_in(op, kSlideAttributes[axis][which], lowest, kLargestByte);
  };
  return {size(0, 1), size(1, 1), size(2, 1), size(3, 0), size(4, 0)};
}

// The device counts some offsets in whole blocks, and has no way to say the rest.
int64_t multiple_of(const Context& op, std::string_view attribute, int64_t unit) {
  const int64_t value = integer_in(op, attribute, 0, kLargestSize);
  if (value % unit != 0) unsupported_value(op, attribute, value);
  return value;
}

// Takes a tile of the left factor. Its rows are one or more runs of neighbouring positions.
void lower_image_to_columns(Context& op) {
  Value image = op.input(0);
  require_axes(op, image, flag(op, kTileHasDepth) ? 6 : 5);
  const Extents from = image.extents();
  const int64_t height = fixed_size(op, from.end()[-3]);
  const Slide down = tile_slide(op, 0);
  const Slide across = tile_slide(op, 1);
  const int64_t line = std::max<int64_t>(across.positions(fixed_size(op, from.end()[-2])), 1);

  const Extents tile = tile_shape(op, kL0Shape, 2);
  const int64_t runs = integer_in(op, kRuns, 1, kLargestByte);
  const int64_t run_length = integer_in(op, kRunLength, 1, fixed_size(op, tile[0]));
  const int64_t pitch = runs == 1 ? run_length : multiple_of(op, kRunPitch, kFractalRows);
  if (pitch < run_length) unsupported_value(op, kRunPitch, pitch);

  // Only the lines of the output and the blocks of channels that the tile touches are unfolded.
  const int64_t first_row = integer_in(op, kFirstRow, 0, kLargestSize);
  const int64_t first_line = first_row / line;
  const int64_t end_line =
      std::min((first_row + (runs - 1) * pitch + run_length + line - 1) / line, down.positions(height));
  const int64_t first_inner = multiple_of(op, kFirstInner, block_length(image.type));
  const int64_t block_inner = down.size * across.size * block_length(image.type);
  const auto constant = [&](int64_t value) { return op.exprs().constant(value); };
  const ExprId skipped_inner = constant(first_inner % block_inner);
  const ExprId blocks = per_up(op, op.exprs().binary(ExprKind::kAdd, skipped_inner, tile[1]), block_inner);
  image = op.reshaped(image, {constant(1), product_of(op, Extents(from.begin(), from.end() - 3)),
                              from.end()[-3], from.end()[-2], from.back()});
  Value rows = left_factors(op, part_of(op, image, 1, constant(first_inner / block_inner), blocks),
                            down.only(first_line, end_line - first_line, height), across,
                            static_cast<double>(op.integer(kPadValue).value_or(0)));

  rows = part_of(op, rows, 1, constant(first_row % line), constant(runs * pitch));
  rows = resized(op, part_of(op, rows, 2, skipped_inner, tile[1]),
                 {constant(1), constant(runs * pitch), tile[1]});
  rows = narrowed(op.reshaped(rows, {constant(runs), constant(pitch), tile[1]}), 1, constant(run_length));
  emit_whole(op, op.reshaped(rows, {constant(runs * run_length), tile[1]}), tile);
}

// Takes a tile of the right factor.
void lower_load_weights(Context& op) {
  Value fractals = op.input(0);
  require_axes(op, fractals, 4);
  const Extents tile = tile_shape(op, kL0Shape, 2);
  const std::pair<std::string_view, int64_t> starts[] = {{kFirstInner, block_length(fractals.type)},
                                                         {kFirstFilter, kFractalRows}};
  for (const int axis : {0, 1}) {
    const auto [attribute, unit] = starts[axis];
    fractals = part_of(op, fractals, axis, op.exprs().constant(multiple_of(op, attribute, unit) / unit),
                       per_up(op, tile[axis], unit));
  }
  const Value factor = right_factors(op, fractals, 1);
  const Extents extents{factor.extents()[1], factor.extents()[2]};
  emit_whole(op, narrowed(op.reshaped(factor, extents), least(op, extents, tile)), tile);
}

// The rows of a product are lines of the output, a fixed pitch apart, and the first positions of each are
// stored.
void lower_store_result(Context& op) {
  const int64_t mode = integer_in(op, kStoreMode, kStoresBlocked, kConvertsLayout);
  if (mode != kStoresBlocked && mode != kConvertsLayout) unsupported_value(op, kStoreMode, mode);
  const Value sum = op.input(0);
  require_axes(op, sum, 2);
  ir::Exprs& exprs = op.exprs();
  const ExprId one = exprs.constant(1);
  const Extents declared = constants_of(op, sum.shape);
  const int64_t pitch = integer_in(op, kLinePitch, 1, fixed_size(op, declared[0]));
  const ExprId most_lines = per_up(op, declared[0], pitch);
  const Value by_line = op.reshaped(resized(op, sum, {times(op, most_lines, pitch), declared[1]}),
                                    {most_lines, exprs.constant(pitch), declared[1]});

  const Extents stored = expressions_of(op, kStoredShape, 2);
  const ExprId length = expressions_of(op, kLineLength, 1)[0];
  const ExprId lines = exprs.binary(ExprKind::kDiv, stored[0], exprs.binary(ExprKind::kMax, length, one));
  Value tile = finished(op, narrowed(by_line, {lines, length, stored[1]}), flag(op, kStoreRectifies),
                        op.output_type(0));

  Extents extents{one, stored[1], lines, length};
  if (mode == kStoresBlocked) {
    const int64_t block = block_length(tile.type);
    extents = {one, per(op, stored[1], block), lines, length, exprs.constant(block)};
    tile = transposed(op, op.reshaped(tile, {lines, length, extents[1], extents[4]}), {2, 0, 1, 3});
  } else {
    tile = transposed(op, tile, {2, 0, 1});
  }
  if (flag(op, kTileHasDepth)) extents.insert(extents.begin() + (mode == kStoresBlocked ? 1 : 2), one);
  op.emit("reshape", {tile.region},
          {op.output_part(Extents(extents.size(), exprs.constant(0)), extents, {}).region});
}

// The largest element under each window of an NC1HWC0 tensor. Padding never wins.
void lower_max_pool(Context& op) {
  Value x = op.input(0);
  require_axes(op, x, 5);
  const double lowest = is_float(x.type) ? -std::numeric_limits<double>::infinity() : lowest_value(x.type);
  x = resized(op, x, constants_of(op, x.shape));
  for (const int axis : {2, 3}) {
    const auto size = [&](int which, int64_t least) {
      return integer_in(op, kPoolAttributes[axis - 2][which], least, kLargestSize);
    };
    const Value windows = unfolded(op, x, axis, {size(0, 1), size(1, 1), 1, size(2, 0), size(3, 0)}, lowest);
    Extents extents = windows.extents();
    extents.erase(extents.begin() + axis + 1);
    x = computed(op, "max", {windows.region}, x.type, extents, {axis + 1.0});
  }
  emit_whole(op, x, declared_extents(op, 0));
}

}  // namespace

std::vector<Opcode> convolution_opcodes() {
  using ir::Pipe;
  const auto whole = [](std::string_view name, int dimensions) {
    return Opcode{name,
                  Pipe::kCube,
                  [=](Context& op) { lower_convolution(op, dimensions); },
                  {kStrides, kDilations, kPaddings, kGroups, kAddsBias, kRectifies, kHasDepth, kMapShape,
                   kWeightShape, kResultShape,
                   // The result's valid extents, which its tensor states too.
                   "dynamicResValidShape"},
                  "unfold and matmul, with groups, bias and relu"};
  };
  std::vector<std::string_view> of_columns{kOfConvolution, kTileHasDepth, kL0Shape,  kFirstRow, kFirstInner,
                                           kPadValue,      kRuns,         kRunPitch, kRunLength};
  for (const auto& names : kSlideAttributes)
    of_columns.insert(of_columns.end(), std::begin(names), std::end(names));
  std::vector<std::string_view> of_pool;
  for (const auto& names : kPoolAttributes) of_pool.insert(of_pool.end(), std::begin(names), std::end(names));
  return {
      vector_row("MAX_POOL", "unfold, max", lower_max_pool, std::move(of_pool)),
      whole("CONV2D", 2),
      whole("CONV3D", 3),
      {"L1_COPY_IN_CONV",
       Pipe::kMteIn,
       lower_load_to_l1,
       {kOfConvolution, kTileHasDepth, kIsMap, kLoadMode, kLoadedShape, kL1Shape, kFactorNotes[0],
        kFactorNotes[1], kFactorNotes[2],
        // The code generator does not read this.
        "src_d_stride"},
       "a tile of a convolution's operand, in its blocked layout"},
      {"IMG2COL", Pipe::kMte1, lower_image_to_columns, std::move(of_columns),
       "unfold, into a tile of a convolution's left factor"},
      {"LOAD2D",
       Pipe::kMte1,
       lower_load_weights,
       {kOfConvolution, kL0Shape, kFirstInner, kFirstFilter},
       "transpose, into a tile of a convolution's right factor"},
      {"L0C_COPY_OUT_CONV",
       Pipe::kFix,
       lower_store_result,
       {kOfConvolution, kTileHasDepth, kStoreMode, kStoredShape, kLinePitch, kLineLength, kStoreRectifies,
        // The result's valid extents, which its tensor states too.
        "res_tile_shape"},
       "relu, cast and transpose, into a tile of a convolution's result"},
  };
}

}  // namespace flowverify::pypto::rows
