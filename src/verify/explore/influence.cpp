#include "verify/explore/influence.h"

#include <algorithm>
#include <set>

#include "ir/visit.h"

namespace flowverify::verify {
namespace {

bool is_one_of(const ir::Operation& operation, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, operation.name) > 0;
}

// Follows the argument through operations that keep the order of each row, to one that takes the largest.
bool is_scores(const ir::Program& program, const ir::Argument& argument) {
  std::set<ir::BufferId> same_order{argument.buffer};
  for (const ir::Statement& statement : program.statements) {
    const auto* compute = std::get_if<ir::Compute>(&statement.action);
    const auto* input = compute != nullptr && !compute->inputs.empty()
                            ? std::get_if<ir::Region>(compute->inputs.data())
                            : nullptr;
    if (input == nullptr || !same_order.contains(input->buffer)) continue;
    if (!input->axes.empty() && input->axes.back().extent == ir::kNone) continue;
    const ir::Operation& operation = ir::operation(compute->operation);
    if (is_one_of(operation, {"copy", "cast", "exp", "sigmoid", "softmax"}))
      same_order.insert(compute->outputs[0].buffer);
    const auto dropped = std::ranges::count(input->axes, ir::kNone, &ir::Axis::extent);
    const auto is_last = [&](double axis) {
      return axis == -1 || axis == static_cast<double>(std::ssize(argument.shape) - dropped - 1);
    };
    const ir::Attributes& given = compute->attributes;  // of `topk`, these are `k`, `axis` and `largest`
    if (operation.name == "argmax" ? is_last(given[0])
                                   : operation.name == "topk" && is_last(given[1]) && given[2] != 0)
      return true;
  }
  return false;
}

// A graph of where values come from. Its nodes are the buffers, scalars, expressions and statements, and the
// address space.
class ValueSources {
 public:
  explicit ValueSources(const ir::Program& program)
      : program_(program), sources_(statement_node(std::ssize(program.statements))) {
    for (const ir::Allocation& allocation : program.address_space.allocations)
      share(buffer_node(allocation.buffer), kMemory);
    for (const ir::Argument& argument : program.arguments) {
      if (argument.same_as != ir::kNone)
        share(buffer_node(argument.buffer), buffer_node(program.arguments[argument.same_as].buffer));
    }
    for (ir::ExprId id = 0; id < std::ssize(program.exprs); ++id) add_expr(id);
    for (ir::StatementId id = 0; id < std::ssize(program.statements); ++id) add_statement(id);
  }

  std::vector<Influence> influence() const {
    const std::vector<bool> steer = behind(steering_);
    const std::vector<bool> pick = behind(peers_);
    const std::vector<bool> select = behind(selected_);
    const std::vector<bool> sort = behind(sorted_);
    std::vector<Influence> all;
    for (const ir::Argument& argument : program_.arguments) {
      const Node node = buffer_node(argument.buffer);
      // Ids are sorted to group tokens by expert, and their ties are no choice.
      const bool is_ranked = select[node] || (sort[node] && is_float(program_.buffers[argument.buffer].type));
      all.push_back({steer[node], pick[node], is_ranked, is_scores(program_, argument)});
    }
    return all;
  }

 private:
  using Node = size_t;
  static constexpr Node kMemory = 0;
  static Node buffer_node(int64_t id) { return 1 + id; }
  Node scalar_node(int64_t id) const { return buffer_node(std::ssize(program_.buffers)) + id; }
  Node expr_node(int64_t id) const { return scalar_node(std::ssize(program_.scalars)) + id; }
  Node statement_node(int64_t id) const { return expr_node(std::ssize(program_.exprs)) + id; }

  void flow(Node from, Node to) { sources_[to].push_back(from); }
  void share(Node one, Node other) {
    flow(one, other);
    flow(other, one);
  }

  void add_expr(ir::ExprId id) {
    const ir::Expr& node = program_.exprs[id];
    for (const ir::ExprId operand : {node.a, node.b, node.c}) {
      if (operand != ir::kNone) flow(expr_node(operand), expr_node(id));
    }
    using enum ir::ExprKind;
    const bool can_fail =
        node.kind == kNarrow || node.kind == kShiftLeft || (node.kind >= kAdd && node.kind <= kMod);
    if (can_fail) steering_.push_back(expr_node(id));
    if (node.kind == ir::ExprKind::kScalar) flow(scalar_node(node.value), expr_node(id));
    if (node.kind != ir::ExprKind::kLoad) return;
    flow(buffer_node(node.value), expr_node(id));
    if (node.a != ir::kNone) steering_.push_back(expr_node(node.a));
  }

  // All that a statement writes comes from all that it reads. Each of its expressions steers, unless
  // `only_data` takes it back.
  void add_statement(ir::StatementId id) {
    const ir::Action& action = program_.statements[id].action;
    statement_ = statement_node(id);
    const auto on_region = [&](const ir::Region& region, ir::RegionRole role) {
      const bool writes = ir::is_local_write(role) || role == ir::RegionRole::kRemoteWrite;
      const Node buffer = buffer_node(region.buffer);
      flow(writes ? statement_ : buffer, writes ? buffer : statement_);
    };
    ir::visit_operands(action, on_region, [&](ir::ExprId expr) {
      flow(expr_node(expr), statement_);
      steering_.push_back(expr_node(expr));
    });
    std::visit([&](const auto& kind) { this->add(kind); }, action);
  }

  void only_data(ir::ExprId expr) {
    steering_.erase(std::find(steering_.rbegin(), steering_.rend(), expr_node(expr)).base() - 1);
  }
  void only_data(const ir::Operand& operand) {
    const auto* number = std::get_if<ir::Number>(&operand);
    if (number != nullptr && number->expr != ir::kNone) only_data(number->expr);
  }
  void add_peer(ir::ExprId peer) {
    if (peer != ir::kNone) peers_.push_back(expr_node(peer));
  }
  void add_lanes(const ir::Pointers& lanes) {
    if (lanes.offsets) steering_.push_back(buffer_node(lanes.offsets->buffer));
    if (lanes.mask) steering_.push_back(buffer_node(lanes.mask->buffer));
  }

  void add(const ir::Compute& compute) {
    const ir::Operation& operation = ir::operation(compute.operation);
    if (is_one_of(operation, {"topk", "argmax", "argmin"})) selected_.push_back(statement_);
    if (is_one_of(operation, {"sort", "argsort"})) sorted_.push_back(statement_);
    for (size_t i = 0; i < compute.inputs.size(); ++i) {
      const auto* region = std::get_if<ir::Region>(&compute.inputs[i]);
      const bool is_divisor = i > 0 && operation.find_undefined != nullptr && !operation.indexing &&
                              region != nullptr && is_integer(program_.buffers[region->buffer].type);
      if (operation.role_of(i) != ir::InputInfo::Role::kIndex && !is_divisor) {
        only_data(compute.inputs[i]);
      } else if (region != nullptr) {
        steering_.push_back(buffer_node(region->buffer));
      }
    }
  }
  void add(const ir::Assign& assign) {
    only_data(assign.value);
    flow(statement_, scalar_node(assign.scalar));
  }
  void add(const ir::Alias& alias) { share(buffer_node(alias.buffer), buffer_node(alias.from)); }
  void add(const ir::Transfer& transfer) { add_peer(transfer.peer); }
  void add(const ir::Signal& signal) { add_peer(signal.peer); }
  void add(const ir::Poll& /*poll*/) { steering_.push_back(statement_); }
  void add(const ir::Atomic& atomic) {
    add_peer(atomic.peer);
    if (atomic.word) steering_.push_back(kMemory);
  }
  void add(const ir::Load& load) {
    add_lanes(load.from);
    flow(kMemory, statement_);
    if (load.other) only_data(*load.other);
    if (load.until) steering_.push_back(kMemory);
  }
  void add(const ir::Store& store) {
    add_lanes(store.to);
    only_data(store.value);
    flow(statement_, kMemory);
  }
  // Whatever reaches a loop's index or a counter has steered on its way there, so it needs no edge.
  template <class Other>
  void add(const Other& /*action*/) {}

  // For each node, whether its values can reach one of these.
  std::vector<bool> behind(std::vector<Node> pending) const {
    std::vector<bool> reaches(sources_.size());
    while (!pending.empty()) {
      const Node node = pending.back();
      pending.pop_back();
      if (reaches[node]) continue;
      reaches[node] = true;
      pending.insert(pending.end(), sources_[node].begin(), sources_[node].end());
    }
    return reaches;
  }

  const ir::Program& program_;
  std::vector<std::vector<Node>> sources_;
  std::vector<Node> steering_;
  std::vector<Node> peers_;
  std::vector<Node> selected_;
  std::vector<Node> sorted_;
  Node statement_ = 0;  // that is being added
};

}  // namespace

std::vector<Influence> influence_of_arguments(const ir::Program& program) {
  return ValueSources(program).influence();
}

}  // namespace flowverify::verify
