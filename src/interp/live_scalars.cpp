#include "interp/live_scalars.h"

#include <algorithm>
#include <map>
#include <set>

namespace flowverify::interp {
namespace {

using Live = std::set<ir::ScalarId>;

// Goes backwards through the program, again and again until no loop's set grows.
class LivenessPass {
 public:
  LivenessPass(const ir::Program& program, ProgramFacts& facts) : program_(program), facts_(facts) {}

  void run() {
    do {
      grew_ = false;
      before(program_.main, {}, {});
    } while (grew_);
  }

 private:
  // What is live where each kind of Jump lands.
  struct Targets {
    const Live* of_break = nullptr;
    const Live* of_continue = nullptr;
    const Live* of_return = nullptr;
  };

  Live before(const ir::Block& block, Live live, const Targets& targets) {
    for (size_t place = block.size(); place-- > 0;) {
      const ir::StatementId id = block[place];
      const ir::Action& action = program_.statements[id].action;
      if (is_inert(id, live)) continue;
      live = inside(id, std::move(live), targets);
      live.erase(assigned_by(action));
      Uses& uses = facts_.uses[id];
      live.insert(uses.scalars.begin(), uses.scalars.end());
      if (!std::holds_alternative<ir::While>(action) && !std::holds_alternative<ir::Atomic>(action)) continue;
      live.insert(uses.live.begin(), uses.live.end());  // from another call of the same body
      uses.live.assign(live.begin(), live.end());
    }
    return live;
  }

  // Whether the statement only feeds scalars that never matter, such as a count of tries or a time to sleep.
  // Then what it reads does not matter either.
  bool is_inert(ir::StatementId id, const Live& after) const {
    const ir::Action& action = program_.statements[id].action;
    if (facts_.uses[id].reads_tensors) return false;
    if (const auto* assign = std::get_if<ir::Assign>(&action)) return !after.contains(assign->scalar);
    const auto* branch = std::get_if<ir::If>(&action);
    const auto all_inert = [&](const ir::Block& block) {
      return std::ranges::all_of(block, [&](ir::StatementId inner) { return is_inert(inner, after); });
    };
    return branch != nullptr && all_inert(branch->then) && all_inert(branch->otherwise);
  }

  // What is live once the statement has evaluated its own expressions.
  Live inside(ir::StatementId id, Live after, const Targets& targets) {
    const ir::Action& action = program_.statements[id].action;
    if (const auto* branch = std::get_if<ir::If>(&action)) {
      Live live = before(branch->then, after, targets);
      live.merge(before(branch->otherwise, std::move(after), targets));
      return live;
    }
    if (const auto* loop = std::get_if<ir::While>(&action))
      return at_head(id, loop->body, ir::kNone, after, targets);
    if (const auto* loop = std::get_if<ir::For>(&action))
      return at_head(id, loop->body, loop->index, after, targets);
    if (const auto* agents = std::get_if<ir::Parallel>(&action)) {
      Live live = before(agents->body, {}, {});
      live.erase(agents->index);
      after.merge(live);
    } else if (const auto* call = std::get_if<ir::Call>(&action)) {
      return before(program_.bodies[call->body].block, after, {&after, &after, &after});
    } else if (const auto* jump = std::get_if<ir::Jump>(&action)) {
      const Live* target = jump->kind == ir::Jump::Kind::kBreak      ? targets.of_break
                           : jump->kind == ir::Jump::Kind::kContinue ? targets.of_continue
                                                                     : targets.of_return;
      return target == nullptr ? Live() : *target;
    }
    return after;
  }

  Live at_head(ir::StatementId id, const ir::Block& body, ir::ScalarId index, const Live& after,
               const Targets& targets) {
    Live& head = heads_[id];
    head.insert(after.begin(), after.end());
    head.insert(facts_.uses[id].scalars.begin(), facts_.uses[id].scalars.end());
    const size_t known = head.size();
    Live live = before(body, head, {&after, &head, targets.of_return});
    live.erase(index);
    head.merge(live);
    grew_ |= head.size() > known;
    return head;
  }

  const ir::Program& program_;
  ProgramFacts& facts_;
  std::map<ir::StatementId, Live> heads_;  // of loops
  bool grew_ = false;
};

}  // namespace

ir::ScalarId assigned_by(const ir::Action& action) {
  if (const auto* assign = std::get_if<ir::Assign>(&action)) return assign->scalar;
  if (const auto* atomic = std::get_if<ir::Atomic>(&action)) return atomic->result;
  if (const auto* wait = std::get_if<ir::Wait>(&action)) return wait->result;
  return ir::kNone;
}

void find_live_scalars(const ir::Program& program, ProgramFacts& facts) {
  LivenessPass(program, facts).run();
}

}  // namespace flowverify::interp
