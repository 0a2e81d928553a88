#include "check/help/source_lines.h"

#include <algorithm>

namespace flowverify::check {
namespace {

// Whether it may be only a step in working out an expression.
bool is_part_of_expression(const ir::Statement& statement) {
  if (const auto* transfer = std::get_if<ir::Transfer>(&statement.action))
    return transfer->kind == ir::Transfer::Kind::kGet && !transfer->async;
  return is_any_of<ir::Compute, ir::Declare, ir::Alias, ir::Assign, ir::Rebind, ir::Join, ir::Fail>(
      statement);
}

// How many statements of its kind come before it on its line.
int position_on_line(const Outline& outline, ir::StatementId id) {
  const auto& statements = outline.program().statements;
  int count = 0;
  for (size_t at = outline[id].position; at-- > 0;) {
    const ir::Statement& other = statements[(*outline[id].block)[at]];
    if (!is_one_place(other.where, statements[id].where)) break;
    count += other.action.index() == statements[id].action.index() ? 1 : 0;
  }
  return count;
}

bool is_called_from(const ir::Program& program, ir::Location where, ir::Location call) {
  for (int32_t id = where.caller; id != ir::kNone; id = program.callers[id].caller) {
    if (is_one_place(program.callers[id], call)) return true;
  }
  return false;
}

}  // namespace

std::vector<ir::StatementId> copies_of(const Outline& outline, ir::StatementId statement) {
  const ir::Program& program = outline.program();
  const ir::Statement& original = program.statements[statement];
  const int position = position_on_line(outline, statement);
  std::vector<ir::StatementId> copies;
  for (ir::StatementId id = 0; id < std::ssize(program.statements); ++id) {
    const ir::Statement& other = program.statements[id];
    if (outline[id].block != nullptr && other.where.line == original.where.line &&
        other.where.file == original.where.file && other.action.index() == original.action.index() &&
        (!is_as_written(program) ||
         (other.where.offset == original.where.offset && position_on_line(outline, id) == position)))
      copies.push_back(id);
  }
  return copies;
}

std::span<const ir::StatementId> source_statement_of(const Outline& outline, ir::StatementId statement) {
  const ir::Program& program = outline.program();
  const std::span<const ir::StatementId> block = *outline[statement].block;
  const auto belongs = [&](ir::StatementId id) {
    const ir::Statement& other = program.statements[id];
    const ir::Location where = program.statements[statement].where;
    return is_one_place(other.where, where) &&
           (!is_as_written(program) || (other.where.offset == where.offset && is_part_of_expression(other)));
  };
  size_t first = outline[statement].position;
  size_t end = first + 1;
  while (first > 0 && belongs(block[first - 1])) --first;
  while (end < block.size() && belongs(block[end])) ++end;
  return block.subspan(first, end - first);
}

std::optional<size_t> position_beside(const Outline& outline, ir::StatementId statement, Edit::Side side) {
  const ir::Program& program = outline.program();
  const ir::Block& block = *outline[statement].block;
  const std::span<const ir::StatementId> whole = source_statement_of(outline, statement);
  const bool is_before = side == Edit::Side::kBefore;
  const size_t position = is_before ? outline[whole.front()].position : outline[whole.back()].position + 1;
  if (!is_as_written(program) || position == (is_before ? 0 : block.size())) return position;
  const ir::Statement& neighbour = program.statements[block[is_before ? position - 1 : position]];
  const ir::Location where = program.statements[statement].where;
  const bool is_in_a_test =
      !is_before && is_one_place(neighbour.where, where) && !ir::blocks_in(neighbour).empty();
  if (is_in_a_test || is_called_from(program, neighbour.where, where)) return std::nullopt;
  return position;
}

}  // namespace flowverify::check
