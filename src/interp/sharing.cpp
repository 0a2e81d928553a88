// Works out from a program's text which buffers can race, so that the trace can leave out all the others.

#include "interp/sharing.h"

#include <set>
#include <utility>

namespace flowverify::interp {
namespace {

// A set of Parallels, each the innermost around some statement. It remembers only whether it has none,
// exactly one (and which), or several.
class Places {
 public:
  void add(ir::StatementId parallel) { only_ = only_ == kEmpty || only_ == parallel ? parallel : kSeveral; }
  bool empty() const { return only_ == kEmpty; }
  bool is_just(const Places& other) const { return only_ != kSeveral && only_ == other.only_; }

 private:
  static constexpr ir::StatementId kEmpty = -2;
  static constexpr ir::StatementId kSeveral = -3;
  ir::StatementId only_ = kEmpty;
};

bool has_queue(const ir::Action& action) {
  const auto* signal = std::get_if<ir::Signal>(&action);
  const auto* transfer = std::get_if<ir::Transfer>(&action);
  return (signal != nullptr && signal->queue != ir::kNone) ||
         (transfer != nullptr && transfer->queue != ir::kNone);
}

class SharingFinder {
 public:
  SharingFinder(const ir::Program& program, const ProgramFacts& facts)
      : program_(program), facts_(facts), uses_(program.buffers.size()) {
    for (const ir::Argument& argument : program.arguments) of(argument.buffer).declared.add(ir::kNone);
    walk(program.main, ir::kNone);
  }

  bool can_race(ir::BufferId buffer) {
    if (program_.buffers[buffer].kind != ir::Buffer::Kind::kLocal)
      return program_.buffers[buffer].kind == ir::Buffer::Kind::kWindow;
    const FamilyUses& uses = of(buffer);
    if (program_.order == ir::Order::kDataflow) return uses.written;
    // An agent stands still while those that it has forked run. So without async transfers, a local buffer
    // can race only if agents write it, and not even then if each of them declares its own.
    return uses.async || !(uses.written_by_agents.empty() || uses.written_by_agents.is_just(uses.declared));
  }

  bool is_interlocked(ir::BufferId buffer) { return of(buffer).interlocked; }
  bool flushes_cross_agents() const { return agents_wait_ && agents_flush_; }

 private:
  struct FamilyUses {
    Places declared;
    Places written_by_agents;
    bool written = false;
    bool async = false;
    bool interlocked = false;
  };

  FamilyUses& of(ir::BufferId buffer) { return uses_[facts_.families[buffer]]; }

  void walk(const ir::Block& block, ir::StatementId parallel) {
    for (const ir::StatementId id : block) {
      const ir::Statement& statement = program_.statements[id];
      note(id, parallel);
      const bool forks = std::holds_alternative<ir::Parallel>(statement.action);
      for (const ir::Block* inner : ir::blocks_in(statement)) walk(*inner, forks ? id : parallel);
      const auto* call = std::get_if<ir::Call>(&statement.action);
      if (call != nullptr && walked_.emplace(call->body, parallel).second)
        walk(program_.bodies[call->body].block, parallel);
    }
  }

  void note(ir::StatementId id, ir::StatementId parallel) {
    const auto& action = program_.statements[id].action;
    if (const auto* declare = std::get_if<ir::Declare>(&action))
      return of(declare->buffer).declared.add(parallel);
    if (const auto* interlock = std::get_if<ir::Interlock>(&action)) of(interlock->buffer).interlocked = true;
    for (const ir::BufferId buffer : facts_.uses[id].written) {
      of(buffer).written = true;
      if (parallel != ir::kNone) of(buffer).written_by_agents.add(parallel);
    }
    if (const auto* transfer = std::get_if<ir::Transfer>(&action); transfer != nullptr && transfer->async) {
      of(transfer->local.buffer).async = true;
      if (transfer->viewed) of(transfer->viewed->buffer).async = true;
    }
    if (parallel == ir::kNone) return;
    const auto* load = std::get_if<ir::Load>(&action);
    agents_wait_ |= std::holds_alternative<ir::Wait>(action) || std::holds_alternative<ir::Atomic>(action) ||
                    std::holds_alternative<ir::Poll>(action) || (load != nullptr && load->until);
    agents_flush_ |= std::holds_alternative<ir::Fence>(action) || std::holds_alternative<ir::Quiet>(action) ||
                     has_queue(action);
  }

  const ir::Program& program_;
  const ProgramFacts& facts_;
  std::vector<FamilyUses> uses_;                          // by family
  std::set<std::pair<int32_t, ir::StatementId>> walked_;  // a body, and the Parallel around its call
  bool agents_wait_ = false;
  bool agents_flush_ = false;
};

}  // namespace

void find_sharing(const ir::Program& program, ProgramFacts& facts) {
  SharingFinder finder(program, facts);
  for (ir::BufferId buffer = 0; buffer < std::ssize(program.buffers); ++buffer) {
    facts.traced.push_back(finder.can_race(buffer));
    facts.interlocked.push_back(finder.is_interlocked(buffer));
  }
  facts.flushes_cross_agents = finder.flushes_cross_agents();
}

}  // namespace flowverify::interp
