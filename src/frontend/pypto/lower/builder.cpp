#include "frontend/pypto/lower/builder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "frontend/pypto/lower/opcodes/table.h"
#include "frontend/pypto/recording.h"

namespace flowverify::pypto {
namespace {

constexpr size_t kFewTokens = 4;
constexpr int64_t kMaxExprSize = 100'000;

void sort_unique(std::vector<int32_t>& ids) {
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

// Calls `visit` for each expression in the statements that the importer makes.
struct ExprVisitor {
  std::function<void(ExprId&)> visit;

  template <class... Parts>
  void each(Parts&... parts) const {
    ((*this)(parts), ...);
  }
  template <class T>
  void operator()(std::vector<T>& items) const {
    for (T& item : items) (*this)(item);
  }
  void operator()(ExprId& id) const {
    if (id != ir::kNone) visit(id);
  }
  void operator()(ir::Axis& axis) const { each(axis.offset, axis.extent, axis.step); }
  void operator()(ir::Region& region) const { each(region.axes, region.frame); }
  void operator()(ir::Number& number) const { each(number.expr); }
  void operator()(ir::Operand& operand) const { std::visit(*this, operand); }
  void operator()(ir::Compute& compute) const { each(compute.inputs, compute.outputs); }
  void operator()(ir::Transfer& transfer) const { each(transfer.local, transfer.remote, transfer.peer); }
  void operator()(ir::Clear& clear) const { each(clear.region); }
  void operator()(ir::Signal& signal) const { each(signal.counters, signal.peer, signal.value); }
  void operator()(ir::Wait& wait) const { each(wait.counters, wait.value); }
  void operator()(ir::Declare& declare) const { each(*declare.shape); }
  void operator()(ir::Assign& assign) const { each(assign.value); }
  void operator()(ir::For& loop) const { each(loop.begin, loop.end, loop.step); }
  void operator()(ir::If& branch) const { each(branch.condition); }
  template <class Other>
  void operator()(Other& /*without_expressions*/) const {}
};

}  // namespace

void append(Tokens& tokens, const Tokens& more) { tokens.insert(tokens.end(), more.begin(), more.end()); }

ir::BufferId Builder::buffer(ir::Buffer buffer) {
  const auto id = static_cast<ir::BufferId>(program_.buffers.size());
  if (buffer.name.empty()) buffer.name = fmt::format("t{}", id);
  while (!buffer_names_.insert(buffer.name).second) buffer.name += fmt::format("_{}", id);
  program_.buffers.push_back(std::move(buffer));
  return id;
}

ir::ScalarId Builder::scalar(const std::string& name) {
  program_.scalars.push_back(name);
  return static_cast<ir::ScalarId>(program_.scalars.size() - 1);
}

const Builder::Adopted& Builder::adopt(ExprId id) {
  if (const auto known = adopted_.find(id); known != adopted_.end()) return known->second;
  ir::Expr node = algebra_.exprs()[id];
  Adopted result{.size = 1};
  if (node.kind == ir::ExprKind::kLoad) result.loads.push_back(id);
  for (ExprId* operand : {&node.a, &node.b, &node.c}) {
    if (*operand == ir::kNone) continue;
    const Adopted& part = adopt(*operand);
    *operand = part.id;
    result.size += part.size;
    append(result.loads, part.loads);
  }
  if (result.size > kMaxExprSize) refuse("a scalar expression has more than {} operators", kMaxExprSize);
  sort_unique(result.loads);
  result.id = program_.exprs.make(node);
  return adopted_[id] = std::move(result);
}

ir::Location Builder::location() {
  const std::string_view file = cause_->line.file.empty() ? kManifest : cause_->line.file;
  auto known = files_.find(file);
  if (known == files_.end()) {
    known = files_.emplace(file, program_.files.size()).first;
    program_.files.emplace_back(file);
  }
  return {known->second, cause_->line.number};
}

void Builder::steer(Action action, Tokens after, Tokens gives) {
  const auto adopt_in_place = [&](ExprId& id) {
    const Adopted& adopted = adopt(id);
    for (const ExprId load : adopted.loads) append(after, load_guards_[load]);
    id = adopted.id;
  };
  std::visit(ExprVisitor{adopt_in_place}, action);
  sort_unique(after);
  if (std::ssize(program_.statements) >= limits::kStatements) {
    refuse("it has more than {} statements with its calls inlined", limits::kStatements);
  }
  block_->push_back(static_cast<ir::StatementId>(program_.statements.size()));
  program_.statements.push_back({std::move(action), location(), std::move(after), std::move(gives)});
  program_.provenance.origins.emplace_back(cause_->origin).cycles = 0;
}

ir::TokenId Builder::work(Action action, Tokens after) {
  const bool is_join = std::holds_alternative<ir::Join>(action);
  given_.push_back(token());
  steer(std::move(action), std::move(after), {given_.back()});
  if (!is_join && !std::exchange(cause_->billed, true)) {
    program_.provenance.origins.back().cycles = cause_->origin.cycles;
  }
  return given_.back();
}

ir::TokenId Builder::compute(std::string_view operation, std::vector<ir::Operand> inputs,
                             std::vector<ir::Region> outputs, Tokens after,
                             const ir::Attributes& attributes) {
  const ir::OperationId id = ir::operation_named(operation).value();
  const ir::Operation& row = ir::operation(id);
  if (std::ssize(inputs) < row.min_inputs || std::ssize(inputs) > row.max_inputs) {
    misfit("it has the wrong number of inputs");
  }
  ir::Compute compute{id, std::move(inputs), std::move(outputs), ir::attributes_of(row, attributes)};
  return work(std::move(compute), std::move(after));
}

Tokens Builder::shortened(Tokens tokens) {
  sort_unique(tokens);
  return tokens.size() <= kFewTokens ? tokens : Tokens{work(ir::Join{}, std::move(tokens))};
}

ir::Block Builder::collect(const std::function<void()>& fill) {
  ir::Block block;
  ir::Block* const outer = std::exchange(block_, &block);
  fill();
  block_ = outer;
  return block;
}

ir::Block Builder::collect_body(const std::function<void()>& fill) {
  return collect([&] {
    const CausePtr entry = cause_;
    fill();
    if (given_.empty()) return;
    cause_ = entry;
    steer(ir::Rebind{}, {}, std::exchange(given_, {}));
    std::rotate(block_->begin(), block_->end() - 1, block_->end());
  });
}

void Builder::attempt(const std::function<void()>& lower) {
  const CausePtr cause = cause_;
  ir::Block* const block = block_;
  const auto about = [&](const std::exception& error) {
    cause_ = cause;
    block_ = block;
    const std::string& opcode = cause->origin.opcode;
    const bool named = opcode.empty() || std::string_view(error.what()).find(opcode) != std::string::npos;
    return named ? std::string(error.what()) : fmt::format("{}: {}", opcode, error.what());
  };
  try {
    lower();
  } catch (const GraphFault& fault) {
    steer(ir::Fail{fault.kind, about(fault)});
  } catch (const UnsupportedForm& form) {
    unsupported(about(form));
  }
}

void Builder::unsupported(const std::string& what) {
  if (unsupported_.insert(what).second) program_.unsupported.push_back({what, location()});
}

void Builder::charge(size_t operations) {
  charged_ += static_cast<int64_t>(operations);
  if (charged_ > limits::kStatements) {
    refuse("it has more than {} operations with its calls inlined", limits::kStatements);
  }
}

}  // namespace flowverify::pypto
