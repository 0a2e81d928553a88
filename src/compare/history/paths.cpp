#include "compare/history/paths.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compare/history/wording.h"

namespace flowverify::compare {
namespace {

constexpr size_t kNodesExplored = 2'000;

// How many transfers between ranks, and then how many steps, lie behind a node at most.
using Reach = std::pair<int, int>;

Reach reach_of(History& history, History::Id node, std::map<History::Id, Reach>& known) {
  if (const auto found = known.find(node); found != known.end()) return found->second;
  Reach most{0, history[node].kind == Link::Kind::kInput ? 1 : 0};
  if (history.is_expanded(node)) {
    for (const auto& [operand, part] : history.operands(node)) {
      if (part == Part::kSteering) continue;
      const auto [transfers, steps] = reach_of(history, operand, known);
      most =
          std::max(most, {transfers + (history[operand].rank() != history[node].rank() ? 1 : 0), steps + 1});
    }
  }
  return known[node] = most;
}

// The cell as the last step of the path read it.
Cell cell_as_read(History& history, const std::vector<History::Id>& path) {
  Cell cell = history[path.back()].cell;
  cell.time = kEndOfRun;
  for (auto reader = path.rbegin() + 1; reader != path.rend(); ++reader) {
    if (history.is_product(*reader)) continue;
    std::vector<Cell> cells;
    for (const Link::Operand& operand : history[*reader].operands) cells.push_back(operand.cell);
    const std::vector<History::Id> nodes = history.find(cells);
    const auto found = std::ranges::find(nodes, path.back());
    return found == nodes.end() ? cell : cells[found - nodes.begin()];
  }
  cell.time = 0;
  return cell;
}

}  // namespace

void follow_while(History& history, std::vector<History::Id>& path, bool (*follows)(const Link&)) {
  for (;;) {
    const std::span<const History::Operand> operands = history.operands(path.back());
    const auto next = std::ranges::find_if(
        operands, [&](const History::Operand& one) { return follows(history[one.node]); });
    if (next == operands.end()) return;
    path.push_back(next->node);
  }
}

void follow_transfers(History& history, std::vector<History::Id>& path) {
  history.explore(path.back(), kNodesExplored);
  std::map<History::Id, Reach> known;
  for (;;) {
    History::Id best = ir::kNone;
    Reach most{-1, 0};
    for (const auto& [operand, part] : history.operands(path.back())) {
      Reach reach = reach_of(history, operand, known);
      reach.first += history[operand].rank() != history[path.back()].rank() ? 1 : 0;
      if (part != Part::kSteering && reach > most) std::tie(best, most) = std::pair(operand, reach);
    }
    if (best == ir::kNone) return;
    path.push_back(best);
  }
}

void note_near_misses(History& history, const SiteOf& site_of, Diagnosis& diagnosis) {
  const Link& start = history[diagnosis.path.back()];
  const Wording words(history, site_of, diagnosis.path.front());
  const Link near = history.ask_in_detail({cell_as_read(history, diagnosis.path)}).front();
  if (near.later && diagnosis.path.size() > 1) {
    const Link& later = history[history.find(*near.later)];
    const std::vector<History::Id>& path = diagnosis.path;
    // An update in place, such as a put that adds, is itself the next write.
    const bool is_on_path =
        std::ranges::any_of(path, [&](History::Id node) { return &history[node] == &later; });
    if (!is_on_path) {
      diagnosis.notes.push_back(
          fmt::format("{} writes {} only after it was read", words.step(later.actor), words.cell(later)));
    }
    return;
  }
  // The finding of an output that is left unwritten has the line of its nearest element already.
  if (near.nearest && diagnosis.path.size() > 1) {
    const Link nearest = history.ask_in_detail({*near.nearest}).front();
    diagnosis.notes.push_back(
        fmt::format("nothing writes {}; the nearest write is of {}, by {}", words.cell(start),
                    nearest.extent.empty() ? nearest.name : nearest.extent, words.step(nearest.actor)));
  }
  if (!start.is_public) return;
  std::vector<Cell> elsewhere(history.program().ranks, start.cell);
  for (int32_t rank = 0; rank < std::ssize(elsewhere); ++rank) {
    elsewhere[rank].memory.owner = rank;
    elsewhere[rank].time = kEndOfRun;
  }
  for (const History::Id node : history.find(elsewhere)) {
    if (!history[node].is_written() || history[node].rank() == start.rank()) continue;
    return diagnosis.notes.push_back(fmt::format("on rank {}, {} is written by {}", history[node].rank(),
                                                 start.name, words.step(history[node].actor)));
  }
}

Diagnosis diagnose_unwritten(History& history, History::Id node, const SiteOf& site_of) {
  Diagnosis diagnosis{.path = {node}};
  history.explore(node, kNodesExplored);
  follow_while(history, diagnosis.path, [](const Link& link) { return link.is_unwritten; });
  const Link& start = history[diagnosis.path.back()];
  if (start.kind != Link::Kind::kUnwritten) return diagnosis;
  if (diagnosis.path.size() > 1) {
    diagnosis.astray = diagnosis.path[diagnosis.path.size() - 2];
    diagnosis.why = "it reads what was never written";
  }
  note_near_misses(history, site_of, diagnosis);
  return diagnosis;
}

}  // namespace flowverify::compare
