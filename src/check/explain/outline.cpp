#include "check/explain/outline.h"

#include <algorithm>

namespace flowverify::check {

std::vector<const ir::Block*> blocks_run_by(const ir::Program& program, const ir::Statement& statement) {
  if (const auto* call = std::get_if<ir::Call>(&statement.action)) return {&program.bodies[call->body].block};
  return ir::blocks_in(statement);
}

Outline::Outline(const ir::Program& program)
    : program_(program),
      nestings_(program.statements.size()),
      definitions_(program.scalars.size(), ir::kNone) {
  add(program.main, ir::kNone);
  std::vector<int> assignments(program.scalars.size());
  for (const ir::Statement& statement : program.statements) {
    if (const auto* assign = std::get_if<ir::Assign>(&statement.action))
      definitions_[assign->scalar] = ++assignments[assign->scalar] == 1 ? assign->value : ir::kNone;
  }
}

void Outline::add(const ir::Block& block, ir::StatementId parent) {
  for (size_t position = 0; position < block.size(); ++position) {
    const ir::StatementId id = block[position];
    if (nestings_[id].block != nullptr) return;
    nestings_[id] = {parent, &block, position};
    for (const ir::Block* inner : blocks_run_by(program_, program_.statements[id])) add(*inner, id);
  }
}

std::vector<ir::StatementId> Outline::path_to(ir::StatementId statement) const {
  std::vector<ir::StatementId> path;
  for (; statement != ir::kNone; statement = nestings_[statement].parent) path.push_back(statement);
  std::ranges::reverse(path);
  return path;
}

}  // namespace flowverify::check
