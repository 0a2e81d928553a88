#include "frontend/triton/lower/unused.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/visit.h"

namespace flowverify::triton {
namespace {

bool names_buffer(const ir::Expr& node) {
  return node.kind == ir::ExprKind::kLoad || node.kind == ir::ExprKind::kDim;
}

// Visits the buffers that an action names outside its regions and expressions.
template <class Visit>
void for_each_bare_buffer(ir::Action& action, const Visit& visit) {
  if (auto* declare = std::get_if<ir::Declare>(&action)) visit(declare->buffer);
  if (auto* interlock = std::get_if<ir::Interlock>(&action)) visit(interlock->buffer);
  if (auto* alias = std::get_if<ir::Alias>(&action)) {
    visit(alias->buffer);
    visit(alias->from);
  }
}

// The scalar that an action cannot do without assigning, or null.
ir::ScalarId* own_scalar_of(ir::Action& action) {
  if (auto* assign = std::get_if<ir::Assign>(&action)) return &assign->scalar;
  if (auto* loop = std::get_if<ir::For>(&action)) return &loop->index;
  auto* agents = std::get_if<ir::Parallel>(&action);
  return agents != nullptr ? &agents->index : nullptr;
}

ir::ScalarId* optional_result_of(ir::Action& action) {
  if (auto* wait = std::get_if<ir::Wait>(&action)) return &wait->result;
  auto* atomic = std::get_if<ir::Atomic>(&action);
  return atomic != nullptr ? &atomic->result : nullptr;
}

// Marks what the statements with effects need, directly or not. So a value that only feeds itself round a
// loop is not marked.
class NeededParts {
 public:
  explicit NeededParts(ir::Program& program)
      : statements(program.statements.size()),
        exprs(program.exprs.size()),
        scalars(program.scalars.size()),
        buffers(program.buffers.size()),
        program_(program),
        owners_(program.statements.size(), ir::kNone),
        assigners_(program.scalars.size()),
        writers_(program.buffers.size()),
        is_alias_(program.buffers.size()) {
    for (const ir::Statement& statement : program.statements) {
      if (const auto* alias = std::get_if<ir::Alias>(&statement.action)) is_alias_[alias->buffer] = true;
    }
    survey(program.main, ir::kNone);
    for (const ir::Body& body : program.bodies) survey(body.block, ir::kNone);
    for (const ir::Body& body : program.bodies) {
      for (const ir::Body::Output& output : body.outputs) need_buffer(output.buffer);
    }
    for (const ir::Argument& argument : program.arguments) need_buffer(argument.buffer);
    for (ir::BufferId id = 0; id < std::ssize(buffers); ++id) {
      if (program.buffers[id].kind != ir::Buffer::Kind::kLocal) need_buffer(id);
    }
    while (!pending_.empty()) {
      const ir::StatementId id = pending_.back();
      pending_.pop_back();
      if (id != ir::kNone && !statements[id]) need_statement(id);
    }
  }

  std::vector<bool> statements;
  std::vector<bool> exprs;
  std::vector<bool> scalars;
  std::vector<bool> buffers;

 private:
  void survey(const ir::Block& block, ir::StatementId owner) {
    for (const ir::StatementId id : block) {
      owners_[id] = owner;
      const ir::Action& action = program_.statements[id].action;
      if (const auto* assign = std::get_if<ir::Assign>(&action)) {
        assigners_[assign->scalar].push_back(id);
      } else if (const auto* declare = std::get_if<ir::Declare>(&action)) {
        writers_[declare->buffer].push_back(id);
      } else if (const auto* alias = std::get_if<ir::Alias>(&action)) {
        writers_[alias->buffer].push_back(id);
      } else if (const auto* compute = std::get_if<ir::Compute>(&action)) {
        for (const ir::Region& output : compute->outputs)
          (is_alias_[output.buffer] ? pending_ : writers_[output.buffer]).push_back(id);
      } else if (!std::holds_alternative<ir::If>(action) && !std::holds_alternative<ir::For>(action)) {
        pending_.push_back(id);
      }
      for (const ir::Block* inner : ir::blocks_in(program_.statements[id])) survey(*inner, id);
    }
  }

  void need_statement(ir::StatementId id) {
    statements[id] = true;
    pending_.push_back(owners_[id]);
    ir::Action& action = program_.statements[id].action;
    ir::visit_operands(
        action, [this](const ir::Region& region, ir::RegionRole /*role*/) { need_buffer(region.buffer); },
        [this](ir::ExprId expr) { need_expr(expr); });
    for_each_bare_buffer(action, [this](ir::BufferId buffer) { need_buffer(buffer); });
    if (const ir::ScalarId* scalar = own_scalar_of(action)) need(scalars, assigners_, *scalar);
  }

  void need_expr(ir::ExprId id) {
    if (id == ir::kNone || exprs[id]) return;
    exprs[id] = true;
    const ir::Expr& node = program_.exprs[id];
    if (node.kind == ir::ExprKind::kScalar) need(scalars, assigners_, node.value);
    if (names_buffer(node)) need_buffer(node.value);
    for (const ir::ExprId part : {node.a, node.b, node.c}) need_expr(part);
  }

  void need_buffer(int64_t id) {
    if (id != ir::kNone) need(buffers, writers_, id);
  }

  void need(std::vector<bool>& variables, const std::vector<ir::Block>& givers, int64_t id) {
    if (variables[id]) return;
    variables[id] = true;
    pending_.insert(pending_.end(), givers[id].begin(), givers[id].end());
  }

  ir::Program& program_;
  std::vector<ir::StatementId> owners_;  // by statement
  std::vector<ir::Block> assigners_;     // by scalar
  std::vector<ir::Block> writers_;       // by buffer
  std::vector<bool> is_alias_;           // by buffer; what is written through it may be read by another name
  std::vector<ir::StatementId> pending_;
};

// Drops the items that are not needed. Gives each item's new position, which is kNone for those.
template <class Item>
std::vector<int32_t> keep_needed_items(std::vector<Item>& items, const std::vector<bool>& needed) {
  std::vector<int32_t> positions(items.size(), ir::kNone);
  std::vector<Item> kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!needed[i]) continue;
    positions[i] = static_cast<int32_t>(kept.size());
    kept.push_back(std::move(items[i]));
  }
  items = std::move(kept);
  return positions;
}

void renumber_id(int32_t& id, const std::vector<int32_t>& positions) {
  if (id != ir::kNone) id = positions[id];
}

std::vector<ir::ExprId> keep_needed_exprs(ir::Exprs& exprs, const std::vector<bool>& needed,
                                          const std::vector<int32_t>& scalars,
                                          const std::vector<int32_t>& buffers) {
  std::vector<ir::ExprId> positions(exprs.size(), ir::kNone);
  ir::Exprs kept;
  for (ir::ExprId id = 0; id < std::ssize(positions); ++id) {
    if (!needed[id]) continue;
    ir::Expr node = exprs[id];
    for (ir::ExprId* part : {&node.a, &node.b, &node.c}) renumber_id(*part, positions);
    if (node.kind == ir::ExprKind::kScalar) node.value = scalars[node.value];
    if (names_buffer(node)) node.value = buffers[node.value];
    positions[id] = kept.make(node);
  }
  exprs = std::move(kept);
  return positions;
}

// For each statement of the block, gives the nearest one there that is needed, and so runs as often.
void find_stand_ins(const ir::Program& program, const ir::Block& block, const std::vector<bool>& needed,
                    std::vector<ir::StatementId>& stand_ins) {
  const auto first = std::ranges::find_if(block, [&](ir::StatementId id) { return needed[id]; });
  ir::StatementId latest = first == block.end() ? ir::kNone : *first;
  for (const ir::StatementId id : block) {
    stand_ins[id] = latest = needed[id] ? id : latest;
    for (const ir::Block* inner : ir::blocks_in(program.statements[id]))
      find_stand_ins(program, *inner, needed, stand_ins);
  }
}

}  // namespace

void remove_unused_statements(ir::Program& program) {
  const NeededParts needed(program);
  std::vector<ir::StatementId> stand_ins(program.statements.size(), ir::kNone);
  find_stand_ins(program, program.main, needed.statements, stand_ins);
  const std::vector<int32_t> statements = keep_needed_items(program.statements, needed.statements);
  keep_needed_items(program.provenance.origins, needed.statements);
  const std::vector<int32_t> scalars = keep_needed_items(program.scalars, needed.scalars);
  const std::vector<int32_t> buffers = keep_needed_items(program.buffers, needed.buffers);
  const std::vector<ir::ExprId> exprs = keep_needed_exprs(program.exprs, needed.exprs, scalars, buffers);

  const auto renumber_buffer = [&](ir::BufferId& id) { renumber_id(id, buffers); };
  const auto renumber_block = [&](ir::Block& block) {
    for (ir::StatementId& id : block) renumber_id(id, statements);
    std::erase(block, ir::kNone);
  };
  for (ir::Statement& statement : program.statements) {
    ir::visit_operands(
        statement.action,
        [&](ir::Region& region, ir::RegionRole /*role*/) { renumber_buffer(region.buffer); },
        [&](ir::ExprId& id) { renumber_id(id, exprs); });
    for_each_bare_buffer(statement.action, renumber_buffer);
    for (ir::ScalarId* scalar : {own_scalar_of(statement.action), optional_result_of(statement.action)}) {
      if (scalar != nullptr) renumber_id(*scalar, scalars);
    }
    for (ir::Block* block : ir::blocks_in(statement)) renumber_block(*block);
  }
  renumber_block(program.main);
  for (ir::FoldedBranch& branch : program.folded.branches) {
    renumber_id(branch.with, stand_ins);
    renumber_id(branch.with, statements);
  }
  for (ir::Body& body : program.bodies) {
    renumber_block(body.block);
    for (ir::Body::Output& output : body.outputs) renumber_buffer(output.buffer);
  }
  for (ir::Argument& argument : program.arguments) renumber_buffer(argument.buffer);
  for (ir::Allocation& allocation : program.address_space.allocations) renumber_buffer(allocation.buffer);
}

}  // namespace flowverify::triton
