#pragma once

// The layouts in which the cube core takes the operands of a convolution. Both cut the channels into blocks
// of 32 bytes, whose length PyPTO calls C0, and fill the last block of each group with zeros.
//
//   a feature map  [N, C, H, W]  becomes NC1HWC0,    [N, groups * C1, H, W, C0]
//   the weights    [O, C, H, W]  become fractal Z,   [groups * C1 * H * W, O1, 16, C0]
//
// C1 counts the blocks of one group's input channels, and O1 the blocks of 16 of its output channels. In
// three dimensions the depth comes just before C1.

#include <initializer_list>

#include "frontend/pypto/lower/opcodes/row_helpers.h"

namespace flowverify::pypto::rows {

inline constexpr int64_t kFractalRows = 16;
inline constexpr std::string_view kGroups = "op_attr_groups";

int64_t block_length(DType type);  // C0

ir::ExprId product_of(Context& op, const Extents& factors);
Extents constants_of(Context& op, std::span<const int64_t> sizes);
// An attribute that holds exactly `count` expressions.
Extents expressions_of(Context& op, std::string_view attribute, size_t count);

Value transposed(Context& op, const Value& value, std::initializer_list<int> order);
Value with_depth_and_channels_swapped(Context& op, const Value& value);  // axes 1 and 2, if it has five

// The elements of one axis from `first` on, as far as there are any, and at most `count`.
Value part_of(Context& op, Value value, int axis, ir::ExprId first, ir::ExprId count);

// The value cut or extended to these extents. What is added counts as never written: the device moves whole
// tiles, whichever part of them holds data.
Value resized(Context& op, const Value& value, const Extents& extents);

// Between [..., C, H, W] and [..., groups * C1, H, W, C0].
Value with_channels_blocked(Context& op, const Value& plain, int64_t groups);
Value with_channels_plain(Context& op, const Value& blocked, int64_t groups, ir::ExprId channels);

// From [O, C, H, W] or [O, C, D, H, W] to fractal Z.
Value as_fractals(Context& op, const Value& weights, int64_t groups);

// Copies the value into the first output, which has the extents given.
void emit_whole(Context& op, const Value& value, const Extents& extents);

}  // namespace flowverify::pypto::rows
