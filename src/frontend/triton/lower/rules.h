#pragma once

// The rules for the operations that touch no global memory, by family, and the checks that they share. A
// check that fails throws InputError, to which `Context` adds the operation and its place.

#include <functional>
#include <span>
#include <string_view>

#include "frontend/triton/lower/context.h"
#include "frontend/triton/lower/lanes.h"

namespace flowverify::triton {

// These act on each lane apart, so they may also stand in the region of a reduction.
std::span<const Rule> integer_rules();
std::span<const Rule> float_rules();
std::span<const Rule> conversion_rules();
std::span<const Rule> pointer_rules();
std::span<const Rule> control_rules();

std::span<const Rule> shape_rules();
std::span<const Rule> product_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> program_rules();

bool acts_on_each_lane(std::string_view name);

void expect_that(bool holds, std::string_view otherwise);
void expect_operands(const mlir::Operation& operation, size_t count);
int64_t required_number(const mlir::Operation& operation, std::string_view attribute);
// The attribute `axis`, which the shape must have.
int required_axis(const mlir::Operation& operation, const Dims& shape);
// The only region.
const mlir::Region& sole_region(const mlir::Operation& operation);

// Shared memory holds a value like any other, so these take it too.
bool is_number(const mlir::Type& type);
bool is_float_number(const mlir::Type& type);
bool is_integer_number(const mlir::Type& type);  // or bool
bool is_truth(const mlir::Type& type);
// Whether the lanes of both are of one kind and type.
bool has_same_lanes(const mlir::Type& a, const mlir::Type& b);

// Throws Unmodelled, with `what` it is, if the integer, bool or pointer differs by thread.
ir::ExprId uniform_scalar(const Value& value, std::string_view what);

using LaneFunction = std::function<Value(const std::vector<Value>& operands)>;

// Applies the function. If an operand differs by thread, so does the result, and its lanes are worked out now
// if those of all the operands are known.
Value across_threads(Emitter& emit, const std::vector<Value>& operands, const LaneFunction& function);

// Defines the one result of an elementwise operation, whose operands are scalars or have the result's shape.
void define_lanes(Context& context, const mlir::Operation& operation, const LaneFunction& function);

}  // namespace flowverify::triton
