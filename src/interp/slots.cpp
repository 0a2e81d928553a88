#include "interp/slots.h"

#include <algorithm>
#include <set>

#include "interp/live_scalars.h"

namespace flowverify::interp {
namespace {

// Nests are numbered as a walk meets them: 0 is the program, and each other is a Parallel inside an earlier
// one.
class NestFinder {
 public:
  NestFinder(const ir::Program& program, const ProgramFacts& facts)
      : program_(program),
        facts_(facts),
        of_scalars_(program.scalars.size(), ir::kNone),
        of_buffers_(program.buffers.size(), ir::kNone) {
    for (const ir::Argument& argument : program.arguments) of_buffers_[argument.buffer] = 0;
    walk(program.main, 0);
  }

  Slots scalar_slots() const { return slots_for(of_scalars_); }
  Slots buffer_slots() const { return slots_for(of_buffers_); }

 private:
  // Moves a variable out to the innermost nest that holds this use of it too.
  void widen(int32_t& home, int32_t nest) const {
    while (home != ir::kNone && home != nest) {
      int32_t& inner = home > nest ? home : nest;
      inner = parents_[inner];
    }
    home = nest;
  }

  void walk(const ir::Block& block, int32_t nest) {
    for (const ir::StatementId id : block) {
      const ir::Statement& statement = program_.statements[id];
      for (const ir::ScalarId scalar : facts_.uses[id].scalars) widen(of_scalars_[scalar], nest);
      for (const ir::BufferId buffer : facts_.uses[id].buffers) widen(of_buffers_[buffer], nest);
      if (const ir::ScalarId scalar = assigned_by(statement.action); scalar != ir::kNone)
        widen(of_scalars_[scalar], nest);
      if (const auto* loop = std::get_if<ir::For>(&statement.action)) widen(of_scalars_[loop->index], nest);
      int32_t inner = nest;
      if (const auto* agents = std::get_if<ir::Parallel>(&statement.action)) {
        inner = static_cast<int32_t>(parents_.size());
        parents_.push_back(nest);
        widen(of_scalars_[agents->index], inner);
      }
      for (const ir::Block* body : ir::blocks_in(statement)) walk(*body, inner);
      // A body may be called from many nests, so all its variables count as the program's.
      const auto* call = std::get_if<ir::Call>(&statement.action);
      if (call != nullptr && walked_.insert(call->body).second) walk(program_.bodies[call->body].block, 0);
    }
  }

  Slots slots_for(const std::vector<int32_t>& homes) const {
    std::vector<int32_t> sizes(parents_.size());
    Slots slots;
    for (const int32_t home : homes) slots.of.push_back(sizes[std::max(home, 0)]++);
    std::vector<int32_t> starts(parents_.size());
    for (size_t nest = 0; nest < parents_.size(); ++nest) {
      if (nest > 0) starts[nest] = starts[parents_[nest]] + sizes[parents_[nest]];
      slots.count = std::max(slots.count, starts[nest] + sizes[nest]);
    }
    for (size_t variable = 0; variable < homes.size(); ++variable)
      slots.of[variable] += starts[std::max(homes[variable], 0)];
    return slots;
  }

  const ir::Program& program_;
  const ProgramFacts& facts_;
  std::vector<int32_t> parents_{ir::kNone};  // by nest
  std::vector<int32_t> of_scalars_;          // the nest of each, or kNone if it is never used
  std::vector<int32_t> of_buffers_;
  std::set<int32_t> walked_;  // the bodies
};

}  // namespace

void find_slots(const ir::Program& program, ProgramFacts& facts) {
  const NestFinder finder(program, facts);
  facts.scalar_slots = finder.scalar_slots();
  facts.buffer_slots = finder.buffer_slots();
}

}  // namespace flowverify::interp
