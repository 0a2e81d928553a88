#pragma once

// A value as a sum of terms, however the sum was split among ranks, tiles and steps. Any value is at least a
// sum of one term.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "compare/history/history.h"

namespace flowverify::compare {

// Whether two numbers differ by at most that share of the larger.
bool is_near(double a, double b, double share);

// Whether the node only hands on the value of its first operand, to within that share.
bool hands_on(History& history, History::Id node, double share);
// The first node from this one down that does more.
History::Id behind_moves(History& history, History::Id node, double share);

struct Term {
  const Link* link = nullptr;
  History::Id node = ir::kNone;
  double value = 0;         // with the sign that the sum gives it
  int32_t way = ir::kNone;  // in Sum::ways

  bool is_negated() const { return value != link->value; }
};

struct Sum {
  // One way from the whole down to a node. A node that is added twice has two.
  struct Way {
    History::Id node = ir::kNone;
    int32_t from = ir::kNone;
    bool is_negated = false;
  };
  std::vector<Way> ways;
  std::vector<Term> terms;  // less those that are 0, and those that are added and taken away again

  std::vector<History::Id> path_to(int32_t way) const;   // from the whole
  int32_t meeting_of(int32_t one, int32_t other) const;  // the last way that both follow
};

// Nothing if some part of it is not known.
std::optional<Sum> sum_of(History& history, History::Id node, double share);

double total_of(std::span<const Term> terms);

// The way to the step whose result is furthest from the exact sum of its operands, and how far. It is kNone
// if all are exact.
std::pair<int32_t, double> largest_loss(const History& history, const Sum& sum);

// Whether both are one element of one input, perhaps in two programs.
bool is_same_input(const Link& a, const Link& b);

// What is left of two lists of terms when those that they share are struck out.
struct Leftovers {
  std::vector<Term> surplus;
  std::vector<Term> missing;
  size_t shared = 0;
  size_t only_near = 0;  // of those
};

Leftovers leftovers_of(std::span<const Term> got, std::span<const Term> wanted, double share);

}  // namespace flowverify::compare
