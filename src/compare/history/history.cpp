#include "compare/history/history.h"

#include <cmath>
#include <set>

namespace flowverify::compare {
namespace {

constexpr size_t kMostNodes = 60'000;
constexpr int kMostQuestions = 2'000;  // each is a round for all the ranks
constexpr size_t kOperandsExplored = 8;

}  // namespace

std::vector<History::Id> History::find(std::span<const Cell> cells) {
  std::vector<Id> found;
  if (cells.empty()) return found;
  ++questions_;
  for (Link& link : ask_(cells)) {
    lacks_values_ = lacks_values_ || (link.is_written() && !link.value);
    const auto [known, is_new] = by_cell_.try_emplace(link.cell, nodes_.size());
    if (is_new) nodes_.push_back({std::move(link)});
    found.push_back(known->second);
  }
  return found;
}

std::vector<Link> History::ask_in_detail(std::vector<Cell> cells) {
  for (Cell& cell : cells) cell.in_detail = true;
  return ask_(cells);
}

std::span<const History::Operand> History::operands(Id node) {
  expand(std::span(&node, 1));
  return nodes_[node].operands;
}

History::Id History::add_product(const Link& sum, Id first, Id second) {
  const Link& a = (*this)[first];
  const Link& b = (*this)[second];
  nodes_.push_back({.link = {.kind = Link::Kind::kOperation,
                             .cell = sum.cell,
                             .actor = sum.actor,
                             .operation = ir::operation_named("multiply").value_or(ir::kNone),
                             .value = a.value && b.value ? std::optional(*a.value * *b.value) : std::nullopt,
                             .is_unwritten = a.is_unwritten || b.is_unwritten},
                    .operands = {{first}, {second}},
                    .is_expanded = true,
                    .is_product = true});
  return static_cast<Id>(nodes_.size()) - 1;
}

void History::expand(std::span<const Id> nodes) {
  std::vector<Id> asking;
  std::vector<Cell> cells;
  for (const Id id : nodes) {
    Node& node = nodes_[id];
    if (std::exchange(node.is_expanded, true) || node.link.operands.empty()) continue;
    if (questions_ >= kMostQuestions ||
        nodes_.size() + cells.size() + node.link.operands.size() > kMostNodes) {
      node.link.is_whole = false;
      continue;
    }
    asking.push_back(id);
    for (const Link::Operand& operand : node.link.operands) cells.push_back(operand.cell);
  }
  const std::vector<Id> found = find(cells);
  auto next = found.begin();
  for (const Id id : asking) {
    Node& node = nodes_[id];
    for (size_t i = 0; i < node.link.operands.size(); ++i, ++next) {
      if (node.link.operands[i].part != Part::kFactor) {
        node.operands.push_back({*next, node.link.operands[i].part});
        continue;
      }
      node.operands.push_back({add_product(node.link, next[0], next[1])});
      ++i;
      ++next;
    }
  }
}

std::vector<History::Id> History::explore(Id node, size_t most) {
  std::vector<Id> reached{node};
  std::set<Id> seen{node};
  for (size_t done = 0, cost = 0; done < reached.size() && cost < most;) {
    std::vector<Id> level;
    for (; done < reached.size() && cost < most; ++done) {
      level.push_back(reached[done]);
      cost += (*this)[reached[done]].operands.size();
    }
    expand(level);
    for (const Id id : level) {
      size_t odd = 0;
      const std::vector<Operand>& operands = nodes_[id].operands;
      for (size_t i = 0; i < operands.size(); ++i) {
        const Link& link = (*this)[operands[i].node];
        const bool is_odd = (link.is_unwritten || !std::isfinite(link.value.value_or(0))) && odd++ == 0;
        const bool is_plain = i < kOperandsExplored && operands[i].part != Part::kSteering;
        if ((is_plain || is_odd) && seen.insert(operands[i].node).second) reached.push_back(operands[i].node);
      }
    }
  }
  return reached;
}

}  // namespace flowverify::compare
