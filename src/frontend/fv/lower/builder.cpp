#include "frontend/fv/lower/builder.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace flowverify::fv {
namespace {

constexpr int kMaxExprSize = 50 * limits::kNesting;

void tidy_tokens(std::vector<ir::TokenId>& ids) {
  std::erase(ids, ir::kNone);
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

// The buffers that a statement reads and writes.
struct Builder::Uses {
  const Builder& builder;
  std::vector<ir::BufferId> read;
  std::vector<ir::BufferId> written;

  void expr(ir::ExprId id) {
    if (id == ir::kNone || !builder.reads_tensor(id)) return;
    const ir::Expr& node = builder.program.exprs[id];
    if (node.kind == ir::ExprKind::kLoad || node.kind == ir::ExprKind::kDim) {
      read.push_back(static_cast<ir::BufferId>(node.value));
    }
    exprs({node.a, node.b, node.c});
  }
  void exprs(const std::vector<ir::ExprId>& ids) {
    for (const ir::ExprId id : ids) expr(id);
  }
  void region(const ir::Region& region, bool writes) {
    (writes ? written : read).push_back(region.buffer);
    for (const ir::Axis& axis : region.axes) exprs({axis.offset, axis.extent, axis.step});
    exprs(region.frame);
  }

  void operator()(const ir::Compute& compute) {
    for (const ir::Operand& input : compute.inputs) {
      if (const auto* number = std::get_if<ir::Number>(&input)) {
        expr(number->expr);
      } else {
        region(std::get<ir::Region>(input), false);
      }
    }
    for (const ir::Region& output : compute.outputs) region(output, true);
  }
  void operator()(const ir::Transfer& transfer) {
    region(transfer.local, transfer.kind == ir::Transfer::Kind::kGet);
    region(transfer.remote, false);
    expr(transfer.peer);
  }
  void operator()(const ir::Clear& clear) { region(clear.region, true); }
  void operator()(const ir::Signal& signal) {
    region(signal.counters, false);
    exprs({signal.peer, signal.value});
  }
  void operator()(const ir::Wait& wait) {
    region(wait.counters, false);
    expr(wait.value);
  }
  void operator()(const ir::Declare& declare) {
    if (declare.shape) exprs(*declare.shape);
    if (!read.empty()) written.push_back(declare.buffer);
  }
  void operator()(const ir::Assign& assign) { expr(assign.value); }
  void operator()(const ir::For& loop) { exprs({loop.begin, loop.end, loop.step}); }
  void operator()(const ir::While& loop) { expr(loop.condition); }
  void operator()(const ir::If& branch) { expr(branch.condition); }
  template <class Other>
  void operator()(const Other& /*touches_no_tensor*/) {}
};

ir::ExprId Builder::make(ir::Expr node) {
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

ir::ExprId Builder::select(ir::ExprId condition, ir::ExprId then, ir::ExprId otherwise) {
  return make({ir::ExprKind::kSelect, condition, then, otherwise});
}

ir::ExprId Builder::dim(ir::BufferId buffer, size_t axis) {
  return make({.kind = ir::ExprKind::kDim, .a = constant(static_cast<int64_t>(axis)), .value = buffer});
}

ir::ScalarId Builder::new_scalar(std::string_view name) {
  program.scalars.emplace_back(name);
  return static_cast<ir::ScalarId>(program.scalars.size() - 1);
}

ir::BufferId Builder::new_buffer(ir::Buffer buffer, bool tracked) {
  program.buffers.push_back(std::move(buffer));
  tokens_.push_back(tracked && dataflow() ? new_token() : ir::kNone);
  return static_cast<ir::BufferId>(program.buffers.size() - 1);
}

bool Builder::is_input(ir::BufferId buffer) const {
  // Arguments are the first buffers.
  return buffer < std::ssize(program.arguments) && program.arguments[buffer].role == ir::Argument::Role::kIn;
}

void Builder::append(ir::Statement statement) {
  if (std::ssize(program.statements) >= limits::kStatements) {
    refuse("the program has more than {} statements", limits::kStatements);
  }
  statement.where.line = context.line;
  tidy_tokens(statement.after);
  tidy_tokens(statement.gives);
  program.main.push_back(static_cast<ir::StatementId>(program.statements.size()));
  program.statements.push_back(std::move(statement));
}

void Builder::rebind(ir::TokenId token, std::vector<ir::TokenId> from) {
  if (dataflow() && token != ir::kNone)
    append({.action = ir::Rebind{}, .after = std::move(from), .gives = {token}});
}

void Builder::emit(Action action) {
  if (!dataflow()) return append({.action = std::move(action)});

  if (const auto* declare = std::get_if<ir::Declare>(&action)) rebind(tokens_[declare->buffer], {});
  if (const auto* alias = std::get_if<ir::Alias>(&action))
    rebind(tokens_[alias->buffer], {tokens_[alias->from]});
  Uses uses{*this};
  std::visit(uses, action);
  if (std::holds_alternative<ir::Declare>(action) && uses.read.empty())
    return append({.action = std::move(action)});
  ir::Statement statement{.action = std::move(action), .after = context.after, .gives = context.gives};
  for (const ir::BufferId buffer : uses.read) statement.after.push_back(tokens_[buffer]);
  for (const ir::BufferId buffer : uses.written) statement.gives.push_back(tokens_[buffer]);
  append(std::move(statement));
}

}  // namespace flowverify::fv
