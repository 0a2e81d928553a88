// Lays a wrong element's history beside a right one, and walks down both to where they part. The two may add
// their terms in any order and on any ranks, so sums are compared as sets of terms.

#include "compare/history/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "compare/history/guess.h"
#include "compare/history/parting.h"
#include "compare/history/paths.h"
#include "compare/history/wording.h"

namespace flowverify::compare {
namespace {

using NodeId = History::Id;

constexpr size_t kTermsTried = 8;
constexpr size_t kMostLooseMatches = 32;
constexpr size_t kCellsSearched = 256;
constexpr size_t kNodesPrefetched = 200;
constexpr int kDeepestDescent = 32;
// A cast that changes a value by more than this share is no longer taken to round it.
constexpr double kCoarsestRounding = 0.25;

std::string times_text(int64_t times) {
  if (times > 2) return fmt::format("{} times", times);
  return times == 1 ? "once" : "twice";
}

std::string against_reference(const std::string& surplus, const std::string& missing) {
  if (surplus.empty()) return fmt::format("it lacks {}, which the reference has", missing);
  if (missing.empty()) return fmt::format("it takes in {}, which the reference does not", surplus);
  return fmt::format("it takes {} where the reference takes {}", surplus, missing);
}

std::string against_golden(const std::string& surplus, const std::string& missing) {
  if (surplus.empty()) return fmt::format("it would match the golden with {} added", missing);
  if (missing.empty()) return fmt::format("it would match the golden without {}", surplus);
  return fmt::format("it would match the golden with {} in place of {}", missing, surplus);
}

class Aligner {
 public:
  Aligner(History& history, const Inquiry& inquiry, const SiteOf& site_of)
      : history_(history),
        model_(inquiry.reference != nullptr ? *inquiry.reference : history),
        inquiry_(inquiry),
        words_(history, site_of, inquiry.node),
        // A tolerance of a few roundings is widened, since the parts of a value may err by more than the
        // whole.
        rounding_(inquiry.rtol < 1e-3 ? 8 * inquiry.rtol : inquiry.rtol),
        share_(std::min(rounding_, std::abs(inquiry.got - inquiry.want) /
                                       std::max(std::abs(inquiry.got), std::abs(inquiry.want)) / 4)) {}

  Diagnosis run() && {
    diagnosis_.path = {inquiry_.node};
    if (inquiry_.reference != nullptr) {
      std::optional<NodeId> wanted = inquiry_.in_reference;
      for (int depth = 0; wanted && depth < kDeepestDescent; ++depth) wanted = align(*wanted);
    } else if (const std::optional<Sum> sum = sum_of(history_, inquiry_.node, rounding_);
               sum && !explain_rounding(ir::kNone)) {
      if (const std::optional<std::vector<Term>> wanted = guess_terms(history_, *sum, inquiry_))
        explain_leftovers(*sum, leftovers_of(sum->terms, *wanted, 0));
    }
    return std::move(diagnosis_);
  }

 private:
  void go_to(const Sum& sum, int32_t way) {
    const std::vector<NodeId> path = sum.path_to(way);
    diagnosis_.path.insert(diagnosis_.path.end(), path.begin() + 1, path.end());
  }

  void mark(NodeId node, std::string why) {
    diagnosis_.astray = node;
    diagnosis_.why = std::move(why);
  }

  // Compares the end of the path with a node of the reference. If the difference lies in one operand, it
  // extends the path to that, and returns the reference's.
  std::optional<NodeId> align(NodeId wanted) {
    const std::optional<Sum> ours = sum_of(history_, diagnosis_.path.back(), rounding_);
    const std::optional<Sum> theirs = sum_of(model_, wanted, rounding_);
    if (!ours || !theirs) return std::nullopt;
    const Leftovers left = leftovers_of(ours->terms, theirs->terms, share_);
    if (explain_rounding(wanted) || (left.surplus.empty() && left.missing.empty())) return std::nullopt;
    const std::optional<Parting> parting =
        repeated_term(*ours, left)
            ? std::nullopt
            : find_parting({history_, *ours}, {model_, *theirs}, left, share_, rounding_, words_);
    if (parting) {
      go_to(*ours, parting->way);
      if (!parting->why.empty()) mark(diagnosis_.path.back(), parting->why);
      if (!parting->note.empty()) diagnosis_.notes.push_back(parting->note);
      if (parting->ours == ir::kNone) return std::nullopt;
      diagnosis_.path.push_back(parting->ours);
      return parting->theirs;
    }
    explain_leftovers(*ours, left);
    return std::nullopt;
  }

  // If the terms are right, the error is what the casts and the sums have lost. The golden itself stands for
  // a `wanted` of kNone.
  bool explain_rounding(NodeId wanted) {
    const std::optional<Sum> sum = sum_of(history_, diagnosis_.path.back(), kCoarsestRounding);
    if (!sum || sum->terms.empty()) return false;
    if (wanted == ir::kNone) {
      if (std::abs(total_of(sum->terms) - inquiry_.want) > inquiry_.allowed / 4) return false;
    } else {
      const std::optional<Sum> theirs = sum_of(model_, wanted, kCoarsestRounding);
      if (!theirs) return false;
      const Leftovers left = leftovers_of(sum->terms, theirs->terms, 0);
      if (!left.surplus.empty() || !left.missing.empty()) return false;
    }
    const auto [way, loss] = largest_loss(history_, *sum);
    const double error = std::abs(total_of(sum->terms) - history_[diagnosis_.path.back()].value.value_or(0));
    diagnosis_.notes.push_back(
        wanted == ir::kNone
            ? "its terms add up to the golden, so the error is one of rounding or overflow"
            : "it has the same terms as the reference, so the error is one of rounding or overflow");
    // Else it is the reference that has lost the most.
    if (way == ir::kNone || (diagnosis_.path.size() == 1 && error <= inquiry_.allowed)) return true;
    go_to(*sum, way);
    if (diagnosis_.path.size() == sum->path_to(way).size() && loss > inquiry_.allowed)
      mark(diagnosis_.path.back(),
           fmt::format("this step alone is off by {:.3g}, and {:.3g} is allowed in all", loss,
                       inquiry_.allowed));
    return true;
  }

  // A term that is left over since the sum has it more often than it should.
  static std::optional<Term> repeated_term(const Sum& sum, const Leftovers& left) {
    for (const Term& term : std::span(left.surplus).first(std::min(left.surplus.size(), kTermsTried))) {
      const auto is_it = [&](const Term& other) {
        return other.node == term.node && other.value == term.value;
      };
      if (std::ranges::count_if(sum.terms, is_it) > std::ranges::count_if(left.surplus, is_it)) return term;
    }
    return std::nullopt;
  }

  // Terms are named only if that is sure to mean something. Where both sides have computed terms left, those
  // may be one value in two forms. Where many were matched loosely, the wrong ones may be left.
  void explain_leftovers(const Sum& sum, const Leftovers& left) {
    const auto is_plain = [](const Term& term) { return !term.link->is_computed(); };
    const bool are_plain =
        std::ranges::all_of(left.surplus, is_plain) && std::ranges::all_of(left.missing, is_plain);
    const std::optional<Term> repeated = repeated_term(sum, left);
    if (left.only_near > kMostLooseMatches) return;
    if (!are_plain && !repeated && !left.surplus.empty() && !left.missing.empty()) {
      if (left.shared > 0) go_to(sum, left.surplus.front().way);
      return;
    }
    const std::string missing = words_.terms(model_, left.missing);
    if (repeated) {
      const auto is_it = [&](const Term& term) { return term.node == repeated->node; };
      const auto times = std::ranges::count_if(sum.terms, is_it);
      diagnosis_.notes.push_back(fmt::format("it counts {} {} instead of {}{}",
                                             words_.value(history_, repeated->node), times_text(times),
                                             times_text(times - std::ranges::count_if(left.surplus, is_it)),
                                             missing.empty() ? "" : ", and lacks " + missing));
      return explain_repeat(sum, *repeated);
    }
    const std::string surplus = words_.terms(history_, left.surplus);
    diagnosis_.notes.push_back(inquiry_.reference != nullptr ? against_reference(surplus, missing)
                                                             : against_golden(surplus, missing));
    if (!explain_overwrite(sum, left.missing) && !left.surplus.empty()) go_to(sum, left.surplus.front().way);
  }

  std::pair<int32_t, int32_t> line_of(NodeId node) const {
    const ir::Location where = history_.program().statements[history_[node].actor.statement].where;
    return {where.file, where.line};
  }

  // The lines that the element comes through on ranks where it is right.
  std::set<std::pair<int32_t, int32_t>> lines_of_right_elements() {
    std::set<std::pair<int32_t, int32_t>> lines;
    for (const NodeId right : inquiry_.right) {
      const std::optional<Sum> sum = sum_of(history_, right, rounding_);
      if (!sum) return {};
      for (const Sum::Way& way : sum->ways) {
        if (history_[way.node].is_written()) lines.insert(line_of(way.node));
      }
    }
    return lines;
  }

  // Of two ways by which a term comes, the wrong one is that which right elements do not take. If that does
  // not tell them apart, the first wrong value is the sum in which they meet.
  void explain_repeat(const Sum& sum, const Term& repeated) {
    std::vector<int32_t> copies;
    for (const Term& term : sum.terms) {
      if (term.node == repeated.node && copies.size() < 2) copies.push_back(term.way);
    }
    const int32_t meeting = sum.meeting_of(copies[0], copies[1]);
    const size_t shared = sum.path_to(meeting).size();
    const auto known =
        diagnosis_.path.size() == 1 ? lines_of_right_elements() : std::set<std::pair<int32_t, int32_t>>();
    const auto strange_step = [&](int32_t way) {
      const std::vector<NodeId> path = sum.path_to(way);
      const auto found = std::find_if(path.begin() + shared, path.end(), [&](NodeId node) {
        return history_[node].is_written() && !known.contains(line_of(node));
      });
      return found == path.end() ? ir::kNone : *found;
    };
    const std::array strange{strange_step(copies[0]), strange_step(copies[1])};
    const std::string term = words_.value(history_, repeated.node);
    if (known.empty() || (strange[0] == ir::kNone) == (strange[1] == ir::kNone)) {
      go_to(sum, copies[1]);
      return mark(sum.ways[meeting].node, fmt::format("both sides of this sum hold {}", term));
    }
    const size_t stray = strange[0] == ir::kNone ? 1 : 0;
    go_to(sum, copies[stray]);
    mark(strange[stray],
         fmt::format(
             "this brings the extra {}. On rank {} the element is right, and does not come through this line",
             term, history_[inquiry_.right.front()].rank()));
  }

  // Looks for a write that destroyed missing terms before anything had read them.
  bool explain_overwrite(const Sum& sum, const std::vector<Term>& missing) {
    std::vector<int32_t> ways;
    std::vector<Cell> before;
    for (int32_t way = 0; way < std::ssize(sum.ways) && ways.size() < kCellsSearched && !missing.empty();
         ++way) {
      const Link& link = history_[sum.ways[way].node];
      if (!link.is_written() || history_.is_product(sum.ways[way].node)) continue;
      ways.push_back(way);
      before.push_back(link.cell);
      --before.back().time;
    }
    if (before.empty()) return false;
    const std::vector<Link> earlier = history_.ask_in_detail(before);
    for (size_t i = 0; i < ways.size(); ++i) {
      if (!earlier[i].is_written() || earlier[i].was_read) continue;
      const std::optional<Sum> lost = sum_of(history_, history_.find(earlier[i].cell), rounding_);
      if (!lost || lost->terms.empty() || !leftovers_of(lost->terms, missing, share_).surplus.empty())
        continue;
      go_to(sum, ways[i]);
      mark(sum.ways[ways[i]].node,
           fmt::format("it overwrites {}, which {} had left there and nothing had read",
                       words_.terms(history_, lost->terms), words_.step(earlier[i].actor)));
      return true;
    }
    return false;
  }

  History& history_;
  History& model_;  // that holds the terms which the element should have
  const Inquiry& inquiry_;
  Wording words_;
  double rounding_;  // the share by which a sound step may change a value
  double share_;     // by which two values may differ and yet agree; it is well below the element's error
  Diagnosis diagnosis_;
};

Diagnosis diagnose_not_finite(History& history, NodeId node) {
  Diagnosis diagnosis{.path = {node}};
  const bool is_nan = std::isnan(history[node].value.value_or(0));
  history.explore(node, kNodesPrefetched);
  if (is_nan) {
    follow_while(history, diagnosis.path,
                 [](const Link& link) { return std::isnan(link.value.value_or(0)); });
  } else {
    follow_while(history, diagnosis.path,
                 [](const Link& link) { return std::isinf(link.value.value_or(0)); });
  }
  const NodeId first = diagnosis.path.back();
  const auto is_known = [&](const History::Operand& operand) {
    return history[operand.node].value.has_value();
  };
  if (history[first].is_computed() && std::ranges::all_of(history.operands(first), is_known) &&
      history[first].is_whole) {
    diagnosis.astray = first;
    diagnosis.why = is_nan ? "this is the first NaN" : "this is the first infinity";
  }
  follow_while(history, diagnosis.path, [](const Link& link) { return std::isinf(link.value.value_or(0)); });
  return diagnosis;
}

}  // namespace

Diagnosis diagnose_wrong(History& history, const Inquiry& inquiry, const SiteOf& site_of) {
  if (history[inquiry.node].is_unwritten) return diagnose_unwritten(history, inquiry.node, site_of);
  Diagnosis diagnosis{.path = {inquiry.node}};
  if (!std::isfinite(inquiry.got)) {
    diagnosis = diagnose_not_finite(history, inquiry.node);
  } else if (std::isfinite(inquiry.want)) {
    diagnosis = Aligner(history, inquiry, site_of).run();
  }
  follow_transfers(history, diagnosis.path);
  const Link& start = history[diagnosis.path.back()];
  if (start.kind == Link::Kind::kFill && start.is_public) note_near_misses(history, site_of, diagnosis);
  return diagnosis;
}

}  // namespace flowverify::compare
