#pragma once

// Adds statements to a program, at the place in the source that is being lowered.

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "frontend/triton/lower/value.h"
#include "ir/builder.h"

namespace flowverify::triton {

// Thrown for what cannot be modelled. Its stage is then unchecked, with this name for it.
struct Unmodelled {
  std::string what;
};

// A Python file that locations name.
struct SourceFile {
  std::string name;         // as reports show it
  bool is_library = false;  // findings point at its caller
};

struct SourceLine {
  std::string_view file;  // as a location names it
  int32_t line = 0;
};

class Emitter {
 public:
  ir::Builder builder;
  ir::Location where;
  std::string opcode;  // what the compiler calls the operation that is being lowered

  // By the name in a location. A file that is not here is shown by that name, and is the user's.
  std::map<std::string, SourceFile, std::less<>> sources;

  // The innermost line of a stack that is not in a library. Its callers are the other such lines, and then
  // `outer`, which is in Program::callers. The stack starts with its innermost line.
  ir::Location locate(std::span<const SourceLine> stack, int32_t outer = ir::kNone);
  // The position of a place in Program::callers, to which it is added if it is new.
  int32_t as_caller(const ir::Location& place);

  ir::StatementId append(ir::Action action);
  // Adds to Program::unsupported at the current place, unless that already says the same.
  void note_unmodelled(std::string what);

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
  // Keeps the expression only if it has grown long. Any other is evaluated where it is used, so it cannot
  // fault if it is never used.
  ir::ExprId keep_if_long(ir::ExprId expr);
  ir::ExprId negation(ir::ExprId condition);

  // The element of a whole buffer with no dimensions. It is read where the expression is used.
  ir::ExprId element_of(ir::BufferId buffer);
  // The buffer that `element_of` was given, if it made this expression.
  std::optional<ir::BufferId> holder_of(ir::ExprId expr) const;

  // Declares a local buffer. Without a shape, the first statement that writes it gives it one.
  ir::Region new_tensor(DType type, const std::optional<Dims>& shape = std::nullopt);

  // Runs an operation of the IR's table into a new tensor. `attributes` are the first of its own. The shape
  // is needed only where the operation cannot infer it.
  ir::Region compute(std::string_view operation, std::vector<ir::Operand> inputs, DType type,
                     const std::optional<Dims>& shape = std::nullopt, const ir::Attributes& attributes = {});

  // Reports a finding if control gets here and the condition is false.
  void require(ir::ExprId condition, FindingKind kind, std::string message);

 private:
  std::map<std::tuple<int32_t, int32_t, int32_t>, int32_t> callers_;  // by file, line and caller
  std::set<ir::ExprId> elements_;
  std::vector<int32_t> lengths_;  // by expression: its nodes, if it were written out as a tree
};

// A value whose lanes are all this integer, bool or address.
Value uniform_value(const mlir::Type& type, ir::ExprId scalar);
// A value of numbers that a tensor holds. With no dimensions an integer becomes a scalar. That is read where
// it is used, so a never-written one is harmless until then, and nothing may write the tensor again.
Value tensor_value(Emitter& emit, const mlir::Type& type, ir::Region tensor, const Dims& extents);

// A number, or a pointer as i64 addresses, in the cheapest form that can be broadcast to its shape.
ir::Operand operand_of(Emitter& emit, const Value& value);
// The same as a tensor of just this shape, to which it is broadcast.
ir::Region full_tensor(Emitter& emit, const Value& value, const Dims& shape);

}  // namespace flowverify::triton
