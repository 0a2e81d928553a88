#pragma once

// What the rows of the opcode table share. Where PyPTO's own interpreter and its device code differ, the rows
// follow the device.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto::rows {

std::vector<Opcode> elementwise_opcodes();
std::vector<Opcode> selection_opcodes();
std::vector<Opcode> reduction_opcodes();
std::vector<Opcode> layout_opcodes();
std::vector<Opcode> indexing_opcodes();
std::vector<Opcode> sorting_opcodes();
std::vector<Opcode> format_opcodes();
std::vector<Opcode> cube_opcodes();
std::vector<Opcode> convolution_opcodes();
std::vector<Opcode> blocked_layout_opcodes();

Opcode vector_row(std::string_view name, std::string_view meaning, std::function<void(Context&)> lower,
                  std::vector<std::string_view> attributes = {});
Opcode on_pipe(ir::Pipe pipe, Opcode row);

// Attributes. One that is missing or out of range is an UnsupportedForm.

inline constexpr std::string_view kScalar = "SCALAR";
inline constexpr std::string_view kDynamicScalar = "DYN_SCALAR";
inline constexpr std::string_view kScalarList = "VECTORSCALAR";
inline constexpr std::string_view kAxis = "op_attr_axis";
inline constexpr std::string_view kOfConvolution = "isConv";

// PreGraphProcess copies these from a product to whichever operation loads its factor into L1: the factor's
// layout, and its two sizes. The code generator reads them for COPY_IN alone.
inline constexpr std::string_view kFactorNotes[] = {"op_attr_is_nz", "op_attr_outer_value",
                                                    "op_attr_inner_value"};

[[noreturn]] void unsupported(const Context& op, std::string_view form);
[[noreturn]] void unsupported_value(const Context& op, std::string_view attribute, int64_t value);

template <class T>
T required(const Context& op, std::string_view attribute, std::optional<T> value) {
  if (!value) unsupported(op, "no attribute " + std::string(attribute));
  return *std::move(value);
}

inline constexpr int64_t kLargestAttribute = int64_t{1} << 28;
int64_t integer_in(const Context& op, std::string_view attribute, int64_t lowest,
                   int64_t highest = kLargestAttribute);
int64_t choice(const Context& op, std::string_view attribute, int64_t count, int64_t preset = 0);
bool flag(const Context& op, std::string_view attribute);
int axis_of(const Context& op, std::string_view attribute, const Value& value);  // from 0

// The scalar operand, which an expression may give.
ir::Number scalar_of(Context& op);
ir::Number retyped(ir::Number number, DType type);
ir::Number integer_number(Context& op, int64_t value);

// Extents.

ir::ExprId least(Context& op, ir::ExprId a, ir::ExprId b);
ir::ExprId plus(Context& op, ir::ExprId extent, int64_t count);
ir::ExprId times(Context& op, ir::ExprId extent, int64_t count);
ir::ExprId per(Context& op, ir::ExprId extent, int64_t count);     // rounded down
ir::ExprId per_up(Context& op, ir::ExprId extent, int64_t count);  // rounded up
Extents least(Context& op, const Extents& a, const Extents& b);
Extents with_last(Extents extents, ir::ExprId last);
Extents declared_extents(Context& op, int output);

// Values.

int last_axis(const Value& value);
void require_axes(const Context& op, const Value& value, int count);
Value input_with_axes(Context& op, int index);  // at least one
// For an operation whose device code takes the input to be in row-major order, whatever its layout is.
Value row_major_input(Context& op, int index);
Value narrowed(Value value, const Extents& extents);
Value narrowed(Value value, int axis, ir::ExprId extent);

// `count` elements of the last axis, from `first` and `step` apart.
Value starting_at(Context& op, Value value, ir::ExprId first, int64_t step, ir::ExprId count);
Value every(Context& op, const Value& value, int64_t first, int64_t step, ir::ExprId count);

// With axes of size 1 around its own.
Value with_unit_axes(Context& op, const Value& value, int before, int after);

// A temporary that holds the result of an operation.
Value computed(Context& op, std::string_view operation, std::vector<ir::Operand> inputs, DType type,
               const Extents& extents, ir::Attributes attributes = {});

// Operands of an elementwise operation. The device goes by the result's extents, and reads padding where an
// operand is shorter. Here only the part that all operands cover is written, so the rest counts as never
// written.
struct Aligned {
  std::vector<ir::Operand> inputs;
  Extents result;
  Extents covered;

  ir::Region output(Context& op, int index = 0) const;
};

// Which operand's extent a result takes, of those that are not broadcast.
enum class Leader : uint8_t { kFirst, kFirstDynamic };

Aligned align(Context& op, std::vector<Value> values, Leader leader = Leader::kFirstDynamic);

}  // namespace flowverify::pypto::rows
