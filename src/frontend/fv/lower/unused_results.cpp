#include "frontend/fv/lower/unused_results.h"

#include <vector>

#include "ir/visit.h"

namespace flowverify::fv {
namespace {

std::vector<bool> scalars_in_use(const ir::Program& program) {
  std::vector<bool> reached(program.exprs.size());
  for (const ir::Statement& statement : program.statements)
    ir::for_each_expr(statement.action, [&](ir::ExprId id) { reached[id] = true; });
  std::vector<bool> used(program.scalars.size());
  // Operands come before their users.
  for (auto id = static_cast<ir::ExprId>(reached.size()); id-- > 0;) {
    if (!reached[id]) continue;
    const ir::Expr& node = program.exprs[id];
    if (node.kind == ir::ExprKind::kScalar) used[node.value] = true;
    for (const ir::ExprId operand : {node.a, node.b, node.c}) {
      if (operand != ir::kNone) reached[operand] = true;
    }
  }
  return used;
}

ir::ScalarId* result_in(ir::Action& action) {
  if (auto* wait = std::get_if<ir::Wait>(&action)) return &wait->result;
  auto* atomic = std::get_if<ir::Atomic>(&action);
  return atomic ? &atomic->result : nullptr;
}

}  // namespace

void drop_unused_results(ir::Program& program) {
  const std::vector<bool> used = scalars_in_use(program);
  for (ir::Statement& statement : program.statements) {
    ir::ScalarId* result = result_in(statement.action);
    if (!result || *result == ir::kNone) continue;
    if (!used[*result]) {
      *result = ir::kNone;
    } else if (program.scalars[*result].empty()) {
      program.scalars[*result] = "seen";  // It is used in an expression, and no variable has named it.
    }
  }
}

}  // namespace flowverify::fv
