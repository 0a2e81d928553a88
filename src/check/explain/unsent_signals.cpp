#include "check/explain/unsent_signals.h"

#include <algorithm>
#include <optional>
#include <set>

#include "check/explain/partial_evaluator.h"
#include "ir/alias_families.h"

namespace flowverify::check {
namespace {

// Of a rank's agents that stand at one statement, only this many are searched from, since each search takes a
// pass over the program.
constexpr int kAgentsSearched = 256;

int64_t barrier_family(int32_t group) { return trace::kBarrierBuffer - group; }

bool is_loop(const ir::Statement& statement) {
  return std::holds_alternative<ir::For>(statement.action) ||
         std::holds_alternative<ir::While>(statement.action);
}

}  // namespace

// Goes through code that one rank did not run, and files the signals in it.
class UnsentSignals::Search {
 public:
  Search(UnsentSignals& senders, const trace::Trace& trace, trace::ScopeId scope)
      : senders_(senders),
        program_(senders.program_),
        value_(senders.outline_, trace, scope),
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
    const ir::StatementId parent = senders_.outline_[at].parent;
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
    const Outline::Nesting& nesting = senders_.outline_[id];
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
      const Outline::Nesting& nesting = senders_.outline_[at];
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
    return value_.index_of(region, senders_.describer_.shape_of(region.buffer));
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
      outline_(program_),
      families_(ir::alias_families(program_)) {
  for (const trace::Trace& trace : describer.graph().traces()) {
    std::map<ir::StatementId, int> searched;
    for (const trace::Stop& stop : trace.stops) {
      if (++searched[stop.statement] <= kAgentsSearched) Search(*this, trace, stop.scope).beyond(stop);
    }
    for (const trace::Bypass& bypass : trace.bypasses) Search(*this, trace, bypass.scope).skipped(bypass);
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
