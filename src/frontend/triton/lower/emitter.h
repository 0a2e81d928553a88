#pragma once

// Adds statements to a program, at the place in the source that is being lowered.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/triton/lower/value.h"
#include "ir/builder.h"

namespace flowverify::triton {

// Thrown for what cannot be modelled. Its stage is then unchecked, with this name for it.
struct Unmodelled {
  std::string what;
};

class Emitter {
 public:
  ir::Builder builder;
  ir::Location where;
  std::string opcode;  // what the compiler calls the operation that is being lowered

  ir::StatementId append(ir::Action action);

  ir::Exprs& exprs() { return builder.program.exprs; }
  ir::ExprId constant(int64_t number) { return exprs().constant(number); }
  ir::ExprId binary(ir::ExprKind kind, ir::ExprId a, ir::ExprId b) { return exprs().binary(kind, a, b); }
  ir::ExprId select(ir::ExprId condition, ir::ExprId a, ir::ExprId b);
  ir::ExprId read(ir::ScalarId scalar) {
    return exprs().make({.kind = ir::ExprKind::kScalar, .value = scalar});
  }
  std::vector<ir::ExprId> constants(const Dims& numbers);
  // Assigns the expression to a new scalar, and gives that. So it is evaluated here, and once.
  ir::ExprId keep(ir::ExprId expr);

  // Declares a local buffer. Without a shape, the first statement that writes it gives it one.
  ir::Region new_tensor(DType type, const std::optional<Dims>& shape = std::nullopt);

  // Runs an operation of the IR's table into a new tensor. `attributes` are the first of its own. The shape
  // is needed only where the operation cannot infer it.
  ir::Region compute(std::string_view operation, std::vector<ir::Operand> inputs, DType type,
                     const std::optional<Dims>& shape = std::nullopt, const ir::Attributes& attributes = {});

  // Reports a finding if control gets here and the condition is false.
  void require(ir::ExprId condition, FindingKind kind, std::string message);
};

// A value whose lanes are all this integer, bool or address.
Value uniform_value(const mlir::Type& type, ir::ExprId scalar);
// A value of numbers that a tensor holds. With no dimensions an integer becomes a scalar, which is read here.
Value tensor_value(Emitter& emit, const mlir::Type& type, ir::Region tensor, const Dims& extents);

// A number, or a pointer as i64 addresses, in the cheapest form that can be broadcast to its shape.
ir::Operand operand_of(Emitter& emit, const Value& value);
// The same as a tensor of just this shape, to which it is broadcast.
ir::Region full_tensor(Emitter& emit, const Value& value, const Dims& shape);

}  // namespace flowverify::triton
