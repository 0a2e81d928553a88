#include "check/explain/unsent_signals.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "ir/alias_families.h"

namespace flowverify::check {
namespace {

using Known = std::optional<int64_t>;

// Of a rank's agents that stand at one statement, only this many are searched from, since each search takes a
// pass over the program.
constexpr int kAgentsSearched = 256;

int64_t barrier_family(int32_t group) { return trace::kBarrierBuffer - group; }

bool is_loop(const ir::Statement& statement) {
  return std::holds_alternative<ir::For>(statement.action) ||
         std::holds_alternative<ir::While>(statement.action);
}

std::vector<const ir::Block*> blocks_run_by(const ir::Program& program, const ir::Statement& statement) {
  if (const auto* call = std::get_if<ir::Call>(&statement.action)) return {&program.bodies[call->body].block};
  return ir::blocks_in(statement);
}

const std::vector<int32_t>& part_with(const ir::Group& group, int32_t rank) {
  return *std::find_if(group.parts.begin(), group.parts.end(), [&](const std::vector<int32_t>& part) {
    return std::find(part.begin(), part.end(), rank) != part.end();
  });
}

}  // namespace

// Evaluates what follows from a rank's number and some loop indices.
class UnsentSignals::PartialEvaluator {
 public:
  PartialEvaluator(const ir::Program& program, std::span<const ir::ExprId> definitions,
                   const trace::Trace& trace, trace::ScopeId scope)
      : program_(program), definitions_(definitions), rank_(trace.rank) {
    for (; scope != ir::kNone; scope = trace.scopes[scope].parent) {
      const trace::Scope& around = trace.scopes[scope];
      if (around.statement == ir::kNone) {
        launch_ = around.index;
      } else if (const auto* loop = std::get_if<ir::For>(&program.statements[around.statement].action)) {
        indices_.emplace(loop->index, around.index);
      } else if (const auto* agents =
                     std::get_if<ir::Parallel>(&program.statements[around.statement].action)) {
        indices_.emplace(agents->index, around.index);
        agent_indices_.insert(agents->index);
      }
    }
  }

  // For code that would run in later iterations and launches too.
  void forget_loops() {
    std::erase_if(indices_, [&](const auto& index) { return !agent_indices_.contains(index.first); });
    launch_.reset();
  }

  Known operator()(ir::ExprId id, int depth = 0) {
    if (id == ir::kNone || depth > limits::kNesting) return std::nullopt;
    if (const auto [memo, fresh] = values_.try_emplace(id); !fresh) return memo->second;
    const Known value = compute(program_.exprs[id], depth + 1);
    return values_[id] = value;
  }

  // Whether any value so far has depended on which agent asks.
  bool used_an_agent_index() const { return used_an_agent_index_; }

 private:
  Known compute(const ir::Expr& expr, int depth) {
    const auto operand = [&](ir::ExprId id) { return (*this)(id, depth); };
    switch (expr.kind) {
      case ir::ExprKind::kConstant: return expr.value;
      case ir::ExprKind::kLaunch: return launch_;
      case ir::ExprKind::kNarrow: return operand(expr.a);
      case ir::ExprKind::kScalar:
        used_an_agent_index_ |= agent_indices_.contains(expr.value);
        return indices_.contains(expr.value) ? indices_[expr.value] : operand(definitions_[expr.value]);
      case ir::ExprKind::kRank: {
        const std::vector<int32_t>& part = part_with(program_.groups[expr.value], rank_);
        return std::find(part.begin(), part.end(), rank_) - part.begin();
      }
      case ir::ExprKind::kDim:
      case ir::ExprKind::kLoad:
      case ir::ExprKind::kList: return std::nullopt;
      default: break;
    }
    const Known a = operand(expr.a);
    if (!a) return std::nullopt;
    if (expr.kind == ir::ExprKind::kNot) return *a == 0;
    if (expr.kind == ir::ExprKind::kSelect) return operand(*a != 0 ? expr.b : expr.c);
    const Known b = operand(expr.b);
    return b ? ir::apply(expr.kind, *a, *b) : std::nullopt;
  }

  const ir::Program& program_;
  std::span<const ir::ExprId> definitions_;
  int32_t rank_;
  Known launch_;
  std::map<int64_t, int64_t> indices_;
  std::set<int64_t> agent_indices_;
  bool used_an_agent_index_ = false;
  std::unordered_map<ir::ExprId, Known> values_;
};

// Goes through code that one rank did not run, and files the signals in it.
class UnsentSignals::Search {
 public:
  Search(UnsentSignals& senders, const trace::Trace& trace, trace::ScopeId scope)
      : senders_(senders),
        program_(senders.program_),
        value_(program_, senders.definitions_, trace, scope),
        unsent_{.rank = trace.rank} {}

  void beyond(const trace::Stop& stop) {
    const ir::StatementId stopped_at = stop.statement;
    unsent_.agent = stop.agent;
    value_.forget_loops();
    // A rank that stands at a barrier has sent its signals, and an atomic that is stuck is itself the wait.
    const ir::Action& action = program_.statements[stopped_at].action;
    if (std::holds_alternative<ir::Barrier>(action) || std::holds_alternative<ir::Atomic>(action)) {
      if (std::holds_alternative<ir::Atomic>(action)) visited_.insert(stopped_at);
    } else {
      visit(stopped_at);
    }
    visit_rest(stopped_at, std::nullopt);
  }

  void skipped(const trace::Bypass& bypass) {
    unsent_.bypass = &bypass;
    const ir::StatementId at = unsent_.bypass->statement;
    const ir::Statement& statement = program_.statements[at];
    const auto* jump = std::get_if<ir::Jump>(&statement.action);
    const ir::StatementId parent = senders_.nestings_[at].parent;
    const bool guarded = jump != nullptr && parent != ir::kNone &&
                         std::holds_alternative<ir::If>(program_.statements[parent].action);
    if (guarded && is_in_a_spin(parent)) return;
    unsent_.branch = guarded ? parent : at;
    unsent_.steered_by_data = !is_decided(program_.statements[unsent_.branch]);
    // A branch on an agent's index only divides the work, so some other agent runs the side that was skipped.
    if (!unsent_.steered_by_data && value_.used_an_agent_index()) return;
    if (jump != nullptr) {
      visit_rest(at, jump->kind);
    } else if (const auto* branch = std::get_if<ir::If>(&statement.action)) {
      visit(unsent_.bypass->condition ? branch->otherwise : branch->then);
    } else {
      visit(*blocks_run_by(program_, statement).front());
    }
  }

 private:
  // Leaving a spin skips nothing that was meant to run.
  bool is_in_a_spin(ir::StatementId id) const {
    const Nesting& nesting = senders_.nestings_[id];
    const auto is_atomic = [&](ir::StatementId other) {
      return std::holds_alternative<ir::Atomic>(program_.statements[other].action);
    };
    return nesting.parent != ir::kNone &&
           std::holds_alternative<ir::While>(program_.statements[nesting.parent].action) &&
           std::ranges::any_of(std::span(*nesting.block).first(nesting.position), is_atomic);
  }

  bool is_decided(const ir::Statement& statement) {
    if (const auto* branch = std::get_if<ir::If>(&statement.action))
      return value_(branch->condition).has_value();
    if (const auto* loop = std::get_if<ir::For>(&statement.action))
      return value_(loop->begin) && value_(loop->end);
    if (const auto* agents = std::get_if<ir::Parallel>(&statement.action))
      return value_(agents->begin) && value_(agents->end);
    return std::holds_alternative<ir::Jump>(statement.action);
  }

  // All that follows a statement, up to where a jump from it would land.
  void visit_rest(ir::StatementId at, std::optional<ir::Jump::Kind> jump) {
    while (at != ir::kNone) {
      const Nesting& nesting = senders_.nestings_[at];
      visit(std::span(*nesting.block).subspan(nesting.position + 1));
      at = nesting.parent;
      if (at == ir::kNone) return;
      const ir::Statement& parent = program_.statements[at];
      if (jump && std::holds_alternative<ir::Call>(parent.action)) return;
      if (!is_loop(parent)) continue;
      if (jump == ir::Jump::Kind::kContinue) return;
      visit(*nesting.block);
      if (jump == ir::Jump::Kind::kBreak) return;
    }
  }

  void visit(std::span<const ir::StatementId> block) {
    for (const ir::StatementId id : block) visit(id);
  }

  void visit(ir::StatementId id) {
    if (!visited_.insert(id).second) return;
    const ir::Statement& statement = program_.statements[id];
    if (const auto* signal = std::get_if<ir::Signal>(&statement.action)) {
      const ir::BufferId buffer = signal->counters.buffer;
      file(id, senders_.families_[buffer], program_.buffers[buffer].group, value_(signal->peer),
           index_of(signal->counters));
    } else if (const auto* atomic = std::get_if<ir::Atomic>(&statement.action)) {
      if (!atomic->writes()) return;
      if (atomic->word) return file_word(id, *atomic);
      const ir::BufferId buffer = atomic->counter.buffer;
      file(id, senders_.families_[buffer], program_.buffers[buffer].group, value_(atomic->peer),
           index_of(atomic->counter));
    } else if (const auto* barrier = std::get_if<ir::Barrier>(&statement.action)) {
      file(id, barrier_family(barrier->group), barrier->group, 0, std::nullopt);
    } else if (const auto* branch = std::get_if<ir::If>(&statement.action);
               branch && value_(branch->condition)) {
      visit(*value_(branch->condition) != 0 ? branch->then : branch->otherwise);
    } else {
      for (const ir::Block* block : blocks_run_by(program_, statement)) visit(*block);
    }
  }

  // An address that only a run can tell could be any word, so such an atomic is blamed for none.
  void file_word(ir::StatementId id, const ir::Atomic& atomic) {
    const Known address = value_(atomic.word->address);
    const ir::Allocation* allocation = address ? program_.address_space.allocation_below(*address) : nullptr;
    if (allocation == nullptr || (atomic.kind == ir::Atomic::Kind::kFetchAdd && value_(atomic.value) == 0))
      return;
    file(id, senders_.families_[allocation->buffer], program_.buffers[allocation->buffer].group,
         allocation->rank, *address - allocation->address);
  }

  Known index_of(const ir::Region& region) {
    const std::vector<int64_t>& shape = senders_.describer_.shape_of(region.buffer);
    if (region.axes.empty() || region.axes.size() != shape.size()) return std::nullopt;
    int64_t index = 0;
    for (size_t d = 0; d < shape.size(); ++d) {
      const Known offset = value_(region.axes[d].offset);
      const bool single = region.axes[d].extent == ir::kNone || value_(region.axes[d].extent) == 1;
      if (!single || !offset || *offset < 0 || *offset >= shape[d]) return std::nullopt;
      index = index * shape[d] + *offset;
    }
    return index;
  }

  void file(ir::StatementId signal, int64_t family, int32_t group, Known peer, Known index) {
    unsent_.signal = signal;
    const std::vector<int32_t>& part = part_with(program_.groups[group], unsent_.rank);
    for (int64_t position = 0; position < std::ssize(part); ++position) {
      if (peer.value_or(position) != position) continue;
      auto& suspects = senders_.unsent_[{family, part[position], index.value_or(ir::kNone)}];
      const auto [known, fresh] = suspects.try_emplace({unsent_.rank, unsent_.bypass != nullptr}, unsent_);
      if (!fresh && unsent_.steered_by_data && !known->second.steered_by_data) known->second = unsent_;
    }
  }

  UnsentSignals& senders_;
  const ir::Program& program_;
  PartialEvaluator value_;
  UnsentSignal unsent_;
  std::set<ir::StatementId> visited_;
};

UnsentSignals::UnsentSignals(const Describer& describer)
    : describer_(describer),
      program_(describer.program()),
      nestings_(program_.statements.size()),
      definitions_(program_.scalars.size(), ir::kNone),
      families_(ir::alias_families(program_)) {
  outline(program_.main, ir::kNone);
  std::vector<int> assignments(program_.scalars.size());
  for (const ir::Statement& statement : program_.statements) {
    if (const auto* assign = std::get_if<ir::Assign>(&statement.action)) {
      definitions_[assign->scalar] = ++assignments[assign->scalar] == 1 ? assign->value : ir::kNone;
    }
  }
  for (const trace::Trace& trace : describer.graph().traces()) {
    std::map<ir::StatementId, int> searched;
    for (const trace::Stop& stop : trace.stops) {
      if (++searched[stop.statement] <= kAgentsSearched) Search(*this, trace, stop.scope).beyond(stop);
    }
    for (const trace::Bypass& bypass : trace.bypasses) Search(*this, trace, bypass.scope).skipped(bypass);
  }
}

void UnsentSignals::outline(const ir::Block& block, ir::StatementId parent) {
  for (size_t position = 0; position < block.size(); ++position) {
    const ir::StatementId id = block[position];
    if (nestings_[id].block != nullptr) return;
    nestings_[id] = {parent, &block, position};
    for (const ir::Block* inner : blocks_run_by(program_, program_.statements[id])) outline(*inner, id);
  }
}

std::vector<UnsentSignal> UnsentSignals::unsent_to(const Counter& counter) const {
  const trace::Memory& memory = counter.memory;
  const int64_t name =
      memory.buffer == trace::kBarrierBuffer ? barrier_family(memory.instance) : families_[memory.buffer];
  std::map<std::pair<int32_t, bool>, UnsentSignal> suspects;
  for (const int64_t index : {trace::offset_of_word(counter.index), int64_t{ir::kNone}}) {
    const auto found = unsent_.find({name, memory.owner, index});
    if (found != unsent_.end()) suspects.insert(found->second.begin(), found->second.end());
  }
  std::vector<UnsentSignal> result;
  result.reserve(suspects.size());
  for (const auto& [key, unsent] : suspects) result.push_back(unsent);
  return result;
}

}  // namespace flowverify::check
