#include "frontend/fv/lower/emitter.h"

#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "ir/visit.h"

namespace flowverify::fv {
namespace {

constexpr int kMaxExprSize = 50 * limits::kNesting;

}  // namespace

ir::ExprId Emitter::make(ir::Expr node) {
  const ir::ExprId id = program.exprs.make(node);
  while (facts_.size() < program.exprs.size()) {
    const ir::Expr& added = program.exprs[static_cast<ir::ExprId>(facts_.size())];
    Facts facts{.reads_tensor = added.kind == ir::ExprKind::kLoad || added.kind == ir::ExprKind::kDim,
                .loads_element = added.kind == ir::ExprKind::kLoad};
    for (const ir::ExprId operand : {added.a, added.b, added.c}) {
      if (operand == ir::kNone) continue;
      facts.size += facts_[operand].size;
      facts.reads_tensor |= facts_[operand].reads_tensor;
      facts.loads_element |= facts_[operand].loads_element;
    }
    if (facts.size > kMaxExprSize) refuse("this expands to more than {} scalar operators", kMaxExprSize);
    facts_.push_back(facts);
  }
  return id;
}

ir::ExprId Emitter::select(ir::ExprId condition, ir::ExprId then, ir::ExprId otherwise) {
  return make({ir::ExprKind::kSelect, condition, then, otherwise});
}

ir::ExprId Emitter::dim(ir::BufferId buffer, size_t axis) {
  return make({.kind = ir::ExprKind::kDim, .a = constant(static_cast<int64_t>(axis)), .value = buffer});
}

ir::ScalarId Emitter::new_result() { return *results_.insert(new_scalar("")).first; }

bool Emitter::is_result(ir::ExprId expr) const {
  const ir::Expr& node = program.exprs[expr];
  return node.kind == ir::ExprKind::kScalar && results_.contains(static_cast<ir::ScalarId>(node.value));
}

void Emitter::name_result(ir::ExprId expr, std::string_view name) {
  std::string& label = program.scalars[program.exprs[expr].value];
  if (label.empty()) label = name;
}

void Emitter::forget_result(ir::ExprId expr) {
  results_.erase(static_cast<ir::ScalarId>(program.exprs[expr].value));
}

ir::BufferId Emitter::add_buffer(ir::Buffer buffer, bool tracked) {
  tokens_.push_back(tracked && dataflow() ? new_token() : ir::kNone);
  makings_.emplace_back();
  return new_buffer(std::move(buffer));
}

bool Emitter::is_input(ir::BufferId buffer) const {
  // Arguments are the first buffers.
  return buffer < std::ssize(program.arguments) && program.arguments[buffer].role == ir::Argument::Role::kIn;
}

void Emitter::add_tokens_read(ir::ExprId expr, std::vector<ir::TokenId>& tokens) const {
  if (expr == ir::kNone || !reads_tensor(expr)) return;
  const ir::Expr& node = program.exprs[expr];
  if (node.kind == ir::ExprKind::kLoad || node.kind == ir::ExprKind::kDim)
    tokens.push_back(tokens_[node.value]);
  for (const ir::ExprId operand : {node.a, node.b, node.c}) add_tokens_read(operand, tokens);
}

void Emitter::rebind(ir::TokenId token, std::vector<ir::TokenId> from) {
  if (dataflow() && token != ir::kNone) append({ir::Rebind{}, context.where, std::move(from), {token}});
}

int32_t Emitter::caller_number(ir::Location call) {
  const auto [known, is_new] =
      callers_.try_emplace({call.file, call.line, call.caller}, static_cast<int32_t>(program.callers.size()));
  if (is_new) program.callers.push_back(call);
  return known->second;
}

void Emitter::emit(ir::Action action) {
  ir::Statement statement{std::move(action), context.where};
  if (dataflow()) add_dependencies(statement);
  const ir::StatementId id = append(std::move(statement));
  ir::for_each_region(program.statements[id].action, [&](const ir::Region& region, ir::RegionRole role) {
    if (ir::is_local_write(role) && makings_[region.buffer].serial == context.serial)
      note_as_maker(region.buffer, id);
  });
}

void Emitter::note_as_maker(ir::BufferId buffer, ir::StatementId statement) {
  Making& making = makings_[buffer];
  if (making.token == ir::kNone) return making.statements.push_back(statement);
  program.statements[statement].gives.push_back(making.token);
}

ir::TokenId Emitter::making_token(ir::BufferId buffer) {
  Making& making = makings_[buffer];
  // An argument was there before the kernel began.
  if (making.token != ir::kNone || tokens_[buffer] == ir::kNone || buffer < std::ssize(program.arguments))
    return making.token;
  making.token = new_token();
  for (const ir::StatementId statement : std::exchange(making.statements, {}))
    note_as_maker(buffer, statement);
  return making.token;
}

void Emitter::add_dependencies(ir::Statement& statement) {
  ir::visit_operands(
      statement.action,
      [&](const ir::Region& region, ir::RegionRole role) {
        (ir::is_local_write(role) ? statement.gives : statement.after).push_back(tokens_[region.buffer]);
        if (ir::is_local_write(role) && makings_[region.buffer].serial != context.serial)
          statement.after.push_back(making_token(region.buffer));
      },
      [&](ir::ExprId expr) { add_tokens_read(expr, statement.after); });
  if (const auto* alias = std::get_if<ir::Alias>(&statement.action)) {
    rebind(tokens_[alias->buffer], {tokens_[alias->from]});
    rebind(making_token(alias->buffer), {making_token(alias->from)});
  }
  if (const auto* declare = std::get_if<ir::Declare>(&statement.action)) {
    rebind(tokens_[declare->buffer], {});
    if (tokens_[declare->buffer] != ir::kNone) {
      makings_[declare->buffer].serial = context.serial;
      note_as_maker(declare->buffer,
                    current_block().back());  // the Rebind, which then empties that token too
    }
    // New storage is there at once, unless its shape is read from a tensor.
    if (statement.after.empty()) return;
    statement.gives.push_back(tokens_[declare->buffer]);
  }
  statement.after.insert(statement.after.end(), context.after.begin(), context.after.end());
  statement.gives.insert(statement.gives.end(), context.gives.begin(), context.gives.end());
}

}  // namespace flowverify::fv
