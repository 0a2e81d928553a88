#include "frontend/changes/dependencies.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace flowverify::frontend {
namespace {

constexpr int64_t kMostEdgesWalked = 20'000'000;

// The statements that each statement's `after` tokens stand for.
class TokenGraph {
 public:
  explicit TokenGraph(const ir::Program& program)
      : program_(program),
        givers_(program.tokens),
        earlier_(program.statements.size()),
        entered_(program.bodies.size()),
        visited_in_(program.statements.size()) {
    add(program.main);
  }

  bool is_exhausted() const { return walked_ > kMostEdgesWalked; }

  // Calls `visit` once for each statement that `start` follows, and looks behind it only if that returns
  // true.
  template <class Visit>
  void walk_back(ir::StatementId start, const Visit& visit) {
    ++walk_;
    for (std::vector<ir::StatementId> pending = {start}; !pending.empty();) {
      const std::vector<ir::StatementId>& earlier = earlier_[pending.back()];
      pending.pop_back();
      walked_ += std::ssize(earlier);
      for (const ir::StatementId id : earlier) {
        if (std::exchange(visited_in_[id], walk_) != walk_ && visit(id)) pending.push_back(id);
      }
    }
  }

 private:
  void add(const ir::Block& block) {
    for (const ir::StatementId id : block) {
      const ir::Statement& statement = program_.statements[id];
      for (const ir::TokenId token : statement.after) {
        walked_ += std::ssize(givers_[token]);
        if (is_exhausted()) return;
        earlier_[id].insert(earlier_[id].end(), givers_[token].begin(), givers_[token].end());
      }
      for (const ir::TokenId token : statement.gives) {
        if (std::holds_alternative<ir::Rebind>(statement.action)) givers_[token].clear();
        givers_[token].push_back(id);
      }
      for (const ir::Block* inner : ir::blocks_in(statement)) add(*inner);
      const auto* call = std::get_if<ir::Call>(&statement.action);
      if (call == nullptr || entered_[call->body]) continue;
      entered_[call->body] = true;
      add(program_.bodies[call->body].block);
    }
  }

  const ir::Program& program_;
  std::vector<std::vector<ir::StatementId>> givers_;  // by token
  std::vector<std::vector<ir::StatementId>> earlier_;
  std::vector<bool> entered_;        // by body
  std::vector<int32_t> visited_in_;  // by statement, the last walk that came to it
  int32_t walk_ = 0;
  int64_t walked_ = 0;
};

}  // namespace

std::optional<Reliances> reliances_in(const Outline& outline) {
  if (outline.program.order != ir::Order::kDataflow) return std::nullopt;
  TokenGraph graph(outline.program);
  std::vector<const WorkGroup*> group_of(outline.program.statements.size());
  for (const auto& [group, items] : outline.groups) {
    for (const WorkItem* item : items) group_of[item->statement] = item->communicates ? &group : nullptr;
  }

  Reliances reliances;
  for (const auto& [group, items] : outline.groups) {
    if (!items.front()->communicates) continue;
    std::map<const WorkGroup*, Reliance> found;
    for (const WorkItem* item : items) {
      std::map<const WorkGroup*, size_t> followed;
      graph.walk_back(item->statement, [&](ir::StatementId id) {
        if (group_of[id] != nullptr) ++followed[group_of[id]];
        return true;
      });
      if (item == items.front()) {
        for (const auto& [earlier, count] : followed) found[earlier].fewest = count;
      }
      for (auto& [earlier, reliance] : found) reliance.fewest = std::min(reliance.fewest, followed[earlier]);
      graph.walk_back(item->statement, [&](ir::StatementId id) {
        if (group_of[id] != nullptr) found[group_of[id]].direct = true;
        return group_of[id] == nullptr;
      });
      if (graph.is_exhausted()) return std::nullopt;
    }
    for (const auto& [earlier, reliance] : found) reliances[group][*earlier] = reliance;
  }
  return reliances;
}

}  // namespace flowverify::frontend
