#include "compare/history/terms.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace flowverify::compare {
namespace {

constexpr size_t kMostWays = 40'000;

// Strikes out the pairs that `match`, which must be neighbours in the order of `key`. Returns how many.
template <class Key, class Match>
size_t strike_out(std::vector<Term>& got, std::vector<Term>& wanted, Key key, Match match) {
  const auto in_order = [&](std::vector<Term>& terms) {
    std::vector<Term*> sorted;
    sorted.reserve(terms.size());
    for (Term& term : terms) sorted.push_back(&term);
    std::ranges::stable_sort(sorted, {}, [&](const Term* term) { return key(*term); });
    return sorted;
  };
  const std::vector<Term*> ours = in_order(got);
  const std::vector<Term*> theirs = in_order(wanted);
  for (auto a = ours.begin(), b = theirs.begin(); a != ours.end() && b != theirs.end();) {
    if (match(**a, **b)) {
      (*a++)->link = (*b++)->link = nullptr;
    } else {
      ++(key(**a) < key(**b) ? a : b);
    }
  }
  const auto is_struck = [](const Term& term) { return term.link == nullptr; };
  std::erase_if(wanted, is_struck);
  return std::erase_if(got, is_struck);
}

// Of a node that is both added and taken away, keeps the first terms that make up the balance.
void cancel_opposites(std::vector<Term>& terms) {
  const auto sign_of = [](const Term& term) { return term.value < 0 ? -1 : 1; };
  std::map<History::Id, int> balances;
  for (const Term& term : terms) balances[term.node] += sign_of(term);
  std::vector<Term> kept;
  for (const Term& term : terms) {
    int& balance = balances[term.node];
    if (balance * sign_of(term) <= 0) continue;
    balance -= sign_of(term);
    kept.push_back(term);
  }
  terms = std::move(kept);
}

// The nodes of which some terms have been struck out.
std::set<History::Id> nodes_struck(std::span<const Term> all, std::span<const Term> left) {
  std::map<History::Id, int> struck;
  for (const Term& term : all) ++struck[term.node];
  for (const Term& term : left) --struck[term.node];
  std::set<History::Id> nodes;
  for (const auto& [node, times] : struck) {
    if (times > 0) nodes.insert(node);
  }
  return nodes;
}

}  // namespace

bool is_near(double a, double b, double share) {
  return a == b || (std::isfinite(a - b) && std::abs(a - b) <= share * std::max(std::abs(a), std::abs(b)));
}

bool hands_on(History& history, History::Id node, double share) {
  const Link& link = history[node];
  if (link.kind != Link::Kind::kMove || history.operands(node).empty()) return false;
  const Link& from = history[history.operands(node).front().node];
  if (!link.value || !from.value) return true;
  return is_near(*link.value, *from.value, share) || (std::isnan(*link.value) && std::isnan(*from.value));
}

History::Id behind_moves(History& history, History::Id node, double share) {
  while (hands_on(history, node, share)) node = history.operands(node).front().node;
  return node;
}

std::vector<History::Id> Sum::path_to(int32_t way) const {
  std::vector<History::Id> path;
  for (; way != ir::kNone; way = ways[way].from) path.push_back(ways[way].node);
  std::ranges::reverse(path);
  return path;
}

int32_t Sum::meeting_of(int32_t one, int32_t other) const {
  while (one != other) {
    int32_t& deeper = one > other ? one : other;
    deeper = ways[deeper].from;
  }
  return one;
}

std::optional<Sum> sum_of(History& history, History::Id node, double share) {
  Sum sum{.ways = {{node}}};
  bool is_known = true;
  for (size_t done = 0; done < sum.ways.size();) {
    if (sum.ways.size() > kMostWays) return std::nullopt;
    const size_t end = sum.ways.size();
    std::vector<History::Id> level;
    for (const Sum::Way& way : std::span(sum.ways).subspan(done)) {
      const Link::Kind kind = history[way.node].kind;
      if (kind == Link::Kind::kMove || kind == Link::Kind::kSum) level.push_back(way.node);
    }
    history.expand(level);
    // It goes on past a value that is lacking, so that one more run can fetch them all.
    for (; done < end && sum.ways.size() <= kMostWays; ++done) {
      const Sum::Way way = sum.ways[done];
      const Link& link = history[way.node];
      const bool passes_on = link.kind == Link::Kind::kSum || link.kind == Link::Kind::kMove;
      if (!link.value || (passes_on && !link.is_whole)) is_known = false;
      if (link.kind != Link::Kind::kSum && !hands_on(history, way.node, share)) {
        const double value = link.value.value_or(0);
        if (value != 0)
          sum.terms.push_back({&link, way.node, way.is_negated ? -value : value, static_cast<int32_t>(done)});
        is_known = is_known && std::isfinite(value);
        continue;
      }
      for (const auto& [operand, part] : history.operands(way.node)) {
        if (part != Part::kSteering)
          sum.ways.push_back(
              {operand, static_cast<int32_t>(done), way.is_negated != (part == Part::kNegated)});
      }
    }
  }
  cancel_opposites(sum.terms);
  return is_known ? std::optional(std::move(sum)) : std::nullopt;
}

double total_of(std::span<const Term> terms) {
  double total = 0;
  for (const Term& term : terms) total += term.value;
  return total;
}

std::pair<int32_t, double> largest_loss(const History& history, const Sum& sum) {
  std::map<int32_t, double> exact;  // by way, the sum of its operands
  for (const Sum::Way& way : std::span(sum.ways).subspan(1))
    exact[way.from] +=
        (way.is_negated == sum.ways[way.from].is_negated ? 1 : -1) * history[way.node].value.value_or(0);
  std::pair<int32_t, double> largest{ir::kNone, 0};
  for (const auto& [way, value] : exact) {
    const double loss = std::abs(history[sum.ways[way].node].value.value_or(0) - value);
    if (loss > largest.second) largest = {way, loss};
  }
  return largest;
}

bool is_same_input(const Link& a, const Link& b) {
  return a.kind == Link::Kind::kInput && b.kind == Link::Kind::kInput && a.name == b.name &&
         a.rank() == b.rank() && a.cell.memory.instance == b.cell.memory.instance;
}

Leftovers leftovers_of(std::span<const Term> got, std::span<const Term> wanted, double share) {
  Leftovers left{{got.begin(), got.end()}, {wanted.begin(), wanted.end()}};
  const auto identity = [](const Term& term) {
    const Link& link = *term.link;
    return std::tuple(term.value, link.kind, link.rank(), link.cell.memory.instance,
                      std::string_view(link.name));
  };
  const auto value = [](const Term& term) { return term.value; };
  left.shared += strike_out(left.surplus, left.missing, identity, [](const Term& a, const Term& b) {
    return a.value == b.value && is_same_input(*a.link, *b.link);
  });
  left.shared += strike_out(left.surplus, left.missing, value,
                            [](const Term& a, const Term& b) { return a.value == b.value; });
  // Inputs are not rounded, so two that differ at all are different terms. A further copy of a term that has
  // an exact match is near another only by chance.
  const std::set<History::Id> ours_exact = nodes_struck(got, left.surplus);
  const std::set<History::Id> theirs_exact = nodes_struck(wanted, left.missing);
  left.only_near = strike_out(left.surplus, left.missing, value, [&](const Term& a, const Term& b) {
    return is_near(a.value, b.value, share) && !ours_exact.contains(a.node) &&
           !theirs_exact.contains(b.node) &&
           (a.link->kind != Link::Kind::kInput || b.link->kind != Link::Kind::kInput);
  });
  left.shared += left.only_near;
  return left;
}

}  // namespace flowverify::compare
