#include "compare/history/guess.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace flowverify::compare {
namespace {

// How many times the tolerance an error must be, for each guess that is tried.
constexpr double kErrorPerGuess = 8;
constexpr size_t kMostTermsVaried = 64;

std::vector<Term> each_once(std::vector<Term> terms) {
  std::set<History::Id> seen;
  std::erase_if(terms, [&](const Term& term) { return !seen.insert(term.node).second; });
  return terms;
}

// The same element of the same input, on every rank.
std::vector<Term> on_every_rank(History& history, const Link& input) {
  std::vector<Cell> cells(history.program().ranks, input.cell);
  for (int32_t rank = 0; rank < std::ssize(cells); ++rank) cells[rank].memory.owner = rank;
  std::vector<Term> terms;
  for (const History::Id node : history.find(cells)) {
    const Link& link = history[node];
    if (link.kind == Link::Kind::kInput && link.value.value_or(0) != 0)
      terms.push_back({&link, node, link.value.value_or(0)});
  }
  return terms;
}

// The terms with one negated, with one left out, with one of `others` added, or with both of the last.
std::vector<std::vector<Term>> variations_of(const std::vector<Term>& terms,
                                             const std::vector<Term>& others) {
  std::vector<std::vector<Term>> variations;
  for (size_t dropped = 0; dropped <= terms.size(); ++dropped) {
    std::vector<Term> rest = terms;
    if (dropped < terms.size()) {
      rest.erase(rest.begin() + dropped);
      variations.push_back(rest);
      variations.emplace_back(terms)[dropped].value *= -1;
    }
    for (const Term& other : others) {
      if (std::ranges::count(terms, other.node, &Term::node) == 0)
        variations.emplace_back(rest).push_back(other);
    }
  }
  return variations;
}

}  // namespace

std::optional<std::vector<Term>> guess_terms(History& history, const Sum& sum, const Inquiry& inquiry) {
  const double error = std::abs(inquiry.got - inquiry.want);
  // An integer that fits has a chance of about one in the error's size.
  const double step = is_float(history[inquiry.node].cell.type) ? inquiry.allowed : 1;
  const auto fits = [&](const std::vector<Term>& terms) {
    return std::abs(total_of(terms) - inquiry.want) <= inquiry.allowed;
  };
  if (error < kErrorPerGuess * inquiry.allowed) return std::nullopt;

  if (std::vector<Term> once = each_once(sum.terms); once.size() < sum.terms.size() && fits(once))
    return once;
  const auto input =
      std::ranges::find(sum.terms, Link::Kind::kInput, [](const Term& term) { return term.link->kind; });
  std::vector<Term> everywhere;
  if (input != sum.terms.end()) everywhere = on_every_rank(history, *input->link);
  if (sum.terms.size() > 1 && everywhere.size() > 1 && fits(everywhere)) return everywhere;

  if (sum.terms.size() > kMostTermsVaried || everywhere.size() > kMostTermsVaried) return std::nullopt;
  std::vector<std::vector<Term>> variations = variations_of(sum.terms, everywhere);
  variations.push_back(everywhere);
  if (error < kErrorPerGuess * kErrorPerGuess * step * static_cast<double>(variations.size()))
    return std::nullopt;
  std::erase_if(variations, [&](const std::vector<Term>& terms) { return terms.empty() || !fits(terms); });
  const auto is_like_first = [&](const std::vector<Term>& terms) {
    return std::ranges::is_permutation(terms, variations.front(), {}, &Term::value, &Term::value);
  };
  if (variations.empty() || !std::ranges::all_of(variations, is_like_first)) return std::nullopt;
  return variations.front();
}

}  // namespace flowverify::compare
