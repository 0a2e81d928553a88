#include "compare/history/parting.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace flowverify::compare {
namespace {

constexpr size_t kTermsPaired = 8;
constexpr size_t kZerosPaired = 64;
constexpr size_t kNodesOfOrigin = 200;

bool commutes(const Link& link) {
  constexpr std::array<std::string_view, 5> kNames{"add", "multiply", "maximum", "minimum", "atomic_add"};
  return link.operation != ir::kNone && std::ranges::count(kNames, ir::operation(link.operation).name) > 0;
}

bool is_constant(History& history, History::Id node) {
  return history[behind_moves(history, node, 1)].kind == Link::Kind::kConstant;
}

// The ways to the terms that an operation has made 0. The fault may be what made them so.
std::vector<int32_t> zeros_in(SumIn in) {
  std::vector<int32_t> ways;
  for (int32_t way = 0; way < std::ssize(in.sum.ways); ++way) {
    const Link& link = in.history[in.sum.ways[way].node];
    if (link.kind == Link::Kind::kOperation && link.value == 0) ways.push_back(way);
  }
  return ways;
}

class Pairer {
 public:
  Pairer(SumIn ours, SumIn theirs, double share, double rounding, const Wording& words)
      : ours_(ours), theirs_(theirs), share_(share), rounding_(rounding), words_(words) {}

  // Our ways and their nodes, for the terms that are left over. If the sums have different numbers of terms,
  // one term may stand for several, and there are no pairs.
  std::vector<std::pair<int32_t, History::Id>> pairs_of_terms(const Leftovers& left) {
    std::vector<int32_t> our_ways = zeros_in(ours_);
    std::vector<int32_t> their_ways = zeros_in(theirs_);
    if (our_ways.size() + ours_.sum.terms.size() != their_ways.size() + theirs_.sum.terms.size()) return {};
    strike_out_zeros(our_ways, their_ways);
    const auto add_first = [](const std::vector<Term>& terms, std::vector<int32_t>& ways) {
      for (size_t i = std::min(terms.size(), kTermsPaired); i-- > 0;) ways.insert(ways.begin(), terms[i].way);
      ways.resize(std::min(ways.size(), kTermsPaired));
    };
    add_first(left.surplus, our_ways);
    add_first(left.missing, their_ways);
    std::vector<std::pair<int32_t, History::Id>> pairs;
    for (const int32_t way : our_ways) {
      for (const int32_t other : their_ways) {
        if (ours_.sum.ways[way].is_negated == theirs_.sum.ways[other].is_negated)
          pairs.emplace_back(way, theirs_.sum.ways[other].node);
      }
    }
    return pairs;
  }

  std::optional<Parting> parting_of(History::Id ours, History::Id theirs) {
    const Link& our = ours_.history[ours];
    const Link& their = theirs_.history[theirs];
    if (agree(ours, theirs) || !our.is_whole || !their.is_whole) return std::nullopt;
    std::vector<History::Id> operands = values_in(ours_.history, ours);
    const std::vector<History::Id> others = values_in(theirs_.history, theirs);
    if (our.is_computed() && their.is_computed() && operands.size() == others.size() && !operands.empty()) {
      if (operands.size() == 2 && (commutes(our) || commutes(their)) && !agree(operands[0], others[0]) &&
          !agree(operands[1], others[1]))
        std::swap(operands[0], operands[1]);
      if (std::optional<Parting> parting = parting_of_operands(ours, theirs, operands, others))
        return parting;
    }
    // One of the two may only have a step more than the other.
    if (our.kind != Link::Kind::kSum && operands.size() <= 3 &&
        std::ranges::any_of(operands, [&](History::Id operand) { return correspond(operand, theirs); })) {
      return Parting{.why = fmt::format("until this {} it had the reference's value, {}",
                                        Wording::operation(our), Wording::number(their))};
    }
    if (their.kind != Link::Kind::kSum && others.size() <= 3 &&
        std::ranges::any_of(others, [&](History::Id other) { return correspond(ours, other); })) {
      return Parting{.note = fmt::format("the reference has {} too, but goes on to {} at {}",
                                         Wording::number(our), Wording::operation(their),
                                         words_.line(theirs_.history.program(), their.actor.statement))};
    }
    // One wrong sum may reach several operands, as it does in a norm.
    if (our.kind == Link::Kind::kSum || their.kind == Link::Kind::kSum || operands.size() > 3 ||
        others.size() > 3)
      return std::nullopt;
    for (const History::Id operand : operands) {
      for (const History::Id other : others) {
        if (differ_in_some_terms(operand, other)) return Parting{.ours = operand, .theirs = other};
      }
    }
    return std::nullopt;
  }

 private:
  bool agree(History::Id ours, History::Id theirs) const {
    const std::optional<double>& a = ours_.history[ours].value;
    const std::optional<double>& b = theirs_.history[theirs].value;
    return a && b && is_near(*a, *b, share_);
  }

  // Whether two values agree by more than chance: they also come from one element of an input.
  bool correspond(History::Id ours, History::Id theirs) {
    if (!agree(ours, theirs)) return false;
    std::vector<const Link*> inputs;
    for (const History::Id node : ours_.history.explore(ours, kNodesOfOrigin))
      inputs.push_back(&ours_.history[node]);
    return std::ranges::any_of(theirs_.history.explore(theirs, kNodesOfOrigin), [&](History::Id node) {
      return std::ranges::any_of(
          inputs, [&](const Link* input) { return is_same_input(*input, theirs_.history[node]); });
    });
  }

  static std::vector<History::Id> values_in(History& history, History::Id node) {
    std::vector<History::Id> values;
    for (const auto& [operand, part] : history.operands(node)) {
      if (part != Part::kSteering) values.push_back(operand);
    }
    return values;
  }

  // Whether one sum is exactly the other with some terms added.
  bool differ_in_some_terms(History::Id ours, History::Id theirs) {
    const std::optional<Sum> our = sum_of(ours_.history, ours, rounding_);
    const std::optional<Sum> their = sum_of(theirs_.history, theirs, rounding_);
    if (!our || !their) return false;
    const Leftovers left = leftovers_of(our->terms, their->terms, 0);
    return left.shared > 0 && left.surplus.empty() != left.missing.empty();
  }

  // Leaves only the zeros that the other side does not make from the same operands.
  void strike_out_zeros(std::vector<int32_t>& ours, std::vector<int32_t>& theirs) {
    if (std::max(ours.size(), theirs.size()) > kZerosPaired) ours = theirs = {};
    std::erase_if(ours, [&](int32_t way) {
      const auto twin = std::ranges::find_if(theirs, [&](int32_t other) {
        return std::ranges::equal(values_in(ours_.history, ours_.sum.ways[way].node),
                                  values_in(theirs_.history, theirs_.sum.ways[other].node),
                                  [&](History::Id a, History::Id b) { return agree(a, b); });
      });
      if (twin == theirs.end()) return false;
      theirs.erase(twin);
      return true;
    });
  }

  std::optional<Parting> parting_of_operands(History::Id ours, History::Id theirs,
                                             const std::vector<History::Id>& operands,
                                             const std::vector<History::Id>& others) {
    const Link& our = ours_.history[ours];
    const Link& their = theirs_.history[theirs];
    std::vector<size_t> differing;
    bool is_anchored = false;  // by an operand that is surely the same in both
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!agree(operands[i], others[i])) {
        differing.push_back(i);
      } else if (!is_anchored && i < kTermsPaired) {
        is_anchored = correspond(operands[i], others[i]);
      }
    }
    const std::string line = words_.line(theirs_.history.program(), their.actor.statement);
    if (our.operation != their.operation) {
      const auto are_constants = [&](size_t i) {
        return is_constant(ours_.history, operands[i]) && is_constant(theirs_.history, others[i]);
      };
      if (!std::ranges::all_of(differing, are_constants) || !is_anchored) return std::nullopt;
      return Parting{.why = fmt::format("from the same data the reference makes {}, by {} at {}",
                                        Wording::number(their), Wording::operation(their), line)};
    }
    if (differing.size() != 1 || our.kind == Link::Kind::kSum) return std::nullopt;
    const History::Id operand = operands[differing.front()];
    const History::Id other = others[differing.front()];
    if (is_constant(ours_.history, operand) && is_constant(theirs_.history, other)) {
      if (!is_anchored) return std::nullopt;
      return Parting{.why = fmt::format("it uses {} where the reference, at {}, uses {}",
                                        Wording::number(ours_.history[operand]), line,
                                        Wording::number(theirs_.history[other]))};
    }
    const bool has_only_constants_beside = std::ranges::all_of(
        operands, [&](History::Id one) { return one == operand || is_constant(ours_.history, one); });
    if (!is_anchored && !has_only_constants_beside) return std::nullopt;
    return Parting{.ours = operand, .theirs = other};
  }

  SumIn ours_;
  SumIn theirs_;
  double share_;
  double rounding_;
  const Wording& words_;
};

}  // namespace

std::optional<Parting> find_parting(SumIn ours, SumIn theirs, const Leftovers& left, double share,
                                    double rounding, const Wording& words) {
  Pairer pairer(ours, theirs, share, rounding, words);
  std::vector<std::pair<int32_t, History::Id>> pairs = pairer.pairs_of_terms(left);
  if (left.shared == 0) {
    const History::Id whole = behind_moves(ours.history, ours.sum.ways.front().node, rounding);
    pairs.emplace_back(std::ranges::find(ours.sum.ways, whole, &Sum::Way::node) - ours.sum.ways.begin(),
                       behind_moves(theirs.history, theirs.sum.ways.front().node, rounding));
  }
  for (const auto& [way, other] : pairs) {
    if (std::optional<Parting> parting = pairer.parting_of(ours.sum.ways[way].node, other)) {
      parting->way = way;
      return parting;
    }
  }
  return std::nullopt;
}

}  // namespace flowverify::compare
