#include "interp/loop_exits.h"

#include <algorithm>
#include <set>

#include "interp/live_scalars.h"
#include "ir/visit.h"

namespace flowverify::interp {
namespace {

bool waits_for_others(const ir::Action& action) {
  const auto* load = std::get_if<ir::Load>(&action);
  return std::holds_alternative<ir::Wait>(action) || std::holds_alternative<ir::Atomic>(action) ||
         std::holds_alternative<ir::Poll>(action) || std::holds_alternative<ir::Barrier>(action) ||
         std::holds_alternative<ir::Sync>(action) || std::holds_alternative<ir::Collective>(action) ||
         (load != nullptr && load->until);
}

// The statements that decide are the loop and each Jump in it. So is whatever holds one that decides, and
// whatever assigns a scalar that one reads.
class ExitFinder {
 public:
  ExitFinder(const ir::Program& program, const ProgramFacts& facts) : program_(program), facts_(facts) {}

  LoopExits exits_of(ir::StatementId loop) {
    exits_.is_closed = std::holds_alternative<ir::While>(program_.statements[loop].action);
    deciding_.push_back(0);
    list(loop, 0);
    while (!deciding_.empty()) {
      Inside& inside = insides_[deciding_.back()];
      deciding_.pop_back();
      if (std::exchange(inside.decides, true)) continue;
      deciding_.push_back(inside.holder);
      take_in(inside.statement);
    }
    return std::move(exits_);
  }

 private:
  // A statement in the loop. One in a Body appears once for each Call.
  struct Inside {
    ir::StatementId statement = ir::kNone;
    size_t holder = 0;  // in `insides_`
    bool decides = false;
  };

  void list(ir::StatementId id, size_t holder) {
    const size_t position = insides_.size();
    insides_.push_back({id, holder});
    const ir::Statement& statement = program_.statements[id];
    const ir::Action& action = statement.action;
    if (waits_for_others(action)) exits_.is_closed = false;
    if (std::holds_alternative<ir::Jump>(action)) deciding_.push_back(position);
    if (const ir::ScalarId scalar = assigned_by(action); scalar != ir::kNone)
      assigners_[scalar].push_back(position);
    for (const ir::BufferId buffer : facts_.uses[id].written) changed_.insert(facts_.families[buffer]);
    if (const auto* alias = std::get_if<ir::Alias>(&action)) changed_.insert(facts_.families[alias->buffer]);

    std::vector<const ir::Block*> blocks = ir::blocks_in(statement);
    if (const auto* call = std::get_if<ir::Call>(&action))
      blocks.push_back(&program_.bodies[call->body].block);
    if (const auto* loop = std::get_if<ir::For>(&action)) assigners_[loop->index].push_back(position);
    for (const ir::Block* block : blocks) {
      for (const ir::StatementId inner : *block) list(inner, position);
    }
  }

  void take_in(ir::StatementId id) {
    const auto [gaps, is_new] = exits_.gaps.try_emplace(id);
    if (!is_new) return;
    find_gaps(program_.statements[id].action, gaps->second);
    for (const ir::BufferId buffer : facts_.uses[id].buffers) {
      if (program_.buffers[buffer].kind != ir::Buffer::Kind::kLocal || facts_.traced[buffer] ||
          changed_.contains(facts_.families[buffer]))
        exits_.is_closed = false;
    }
    for (const ir::ScalarId scalar : facts_.uses[id].scalars) {
      if (!read_.insert(scalar).second) continue;
      exits_.scalars.push_back(scalar);
      deciding_.insert(deciding_.end(), assigners_[scalar].begin(), assigners_[scalar].end());
    }
  }

  void find_gaps(const ir::Action& action, std::vector<Gap>& gaps) const {
    using enum ir::ExprKind;
    if (const auto* loop = std::get_if<ir::While>(&action)) gaps.push_back({loop->condition});
    std::vector<ir::ExprId> unseen;
    ir::for_each_expr(action, [&](ir::ExprId id) { unseen.push_back(id); });
    std::set<ir::ExprId> seen{ir::kNone};
    while (!unseen.empty()) {
      const ir::ExprId id = unseen.back();
      unseen.pop_back();
      if (!seen.insert(id).second) continue;
      const ir::Expr& node = program_.exprs[id];
      if (node.kind == kEqual || node.kind == kNotEqual || node.kind == kLess || node.kind == kLessEqual)
        gaps.push_back({node.a, node.b});
      if (node.kind == kNot) gaps.push_back({node.a});
      unseen.insert(unseen.end(), {node.a, node.b, node.c});
    }
  }

  const ir::Program& program_;
  const ProgramFacts& facts_;
  std::vector<Inside> insides_;
  std::vector<size_t> deciding_;  // found, and not yet taken in
  std::map<ir::ScalarId, std::vector<size_t>> assigners_;
  std::set<ir::BufferId> changed_;  // families
  std::set<ir::ScalarId> read_;
  LoopExits exits_;
};

}  // namespace

LoopExits exits_of(const ir::Program& program, const ProgramFacts& facts, ir::StatementId loop) {
  return ExitFinder(program, facts).exits_of(loop);
}

}  // namespace flowverify::interp
