#include "verify/explore/hostile_inputs.h"

#include <algorithm>

#include "verify/explore/telling_values.h"

namespace flowverify::verify {
namespace {

using cases::InputEdit;
using cases::Span;

// The hostile forms of one input.
class Catalogue {
 public:
  Catalogue(const SteeringInput& input, const Variant& variant, int ranks)
      : input_(input),
        domain_(input.domain),
        ranks_(ranks),
        first_(domain_.choices.begin),
        last_(domain_.choices.end - 1),
        share_(std::max<int64_t>(1, domain_.choices.size() / ranks)) {
    if (!input.routes_tokens) add_extremes();
    if (domain_.rows * domain_.columns > 1) add_hot_and_empty();
    if (input.routes_tokens) add_extremes();
    if (variant.plan.launches > 1) add_changes_between_launches();
    if (domain_.whole && !input.routes_tokens) add_telling_values(*variant.programs.front());
    add_odd_ranks();
    add_skews();
  }

  std::vector<Edits> take() { return std::move(all_); }

 private:
  using enum InputEdit::Action;

  InputEdit choose(InputEdit::Action action, int64_t choice, int64_t count = 1) const {
    return {.argument = input_.name, .action = action, .choices = {choice, choice + count}};
  }
  InputEdit fill(double value) const { return {.argument = input_.name, .action = kFill, .value = value}; }
  static InputEdit with(InputEdit edit, Span InputEdit::*where, Span span) {
    edit.*where = span;
    return edit;
  }
  // Each rank gets the choices of the same place among its own.
  InputEdit by_rank(InputEdit edit) const {
    edit.shift = share_;
    return edit;
  }
  void add(Edits edits) { all_.push_back(std::move(edits)); }

  // The first also leaves most ranks with no tokens, so it tries two things in one run.
  void add_hot_and_empty() {
    add({choose(kUpward, first_)});
    add({choose(kDownward, last_)});
    add({by_rank(choose(kUpward, first_))});
    add({by_rank(choose(kUpward, first_ + share_))});
    add({choose(kCold, first_, share_)});
    add({choose(kCold, last_ + 1 - share_, share_)});
    add({by_rank(choose(kCold, first_, share_))});
    for (const int64_t choice : {first_, last_, first_ + share_, (first_ + last_) / 2})
      add({choose(kHot, choice)});
  }

  // In scores, these are ties too.
  void add_extremes() {
    add({fill(domain_.high)});
    add({fill(domain_.low)});
    add({fill(0)});
    if (domain_.whole) {
      add({fill(domain_.low + 1)});
      add({fill(domain_.high - 1)});
    } else if (domain_.low < 0) {
      add({fill(-0.0)});
    }
  }

  // What one launch leaves in a window hurts most when the next has much less to put there, or much more.
  void add_changes_between_launches() {
    const std::pair<InputEdit, InputEdit> opposites[] = {{choose(kUpward, first_), choose(kDownward, last_)},
                                                         {fill(domain_.high), fill(domain_.low)}};
    for (const auto& [one, other] : opposites) {
      if (one.action == kUpward && domain_.columns == 1) continue;
      add({one, with(other, &InputEdit::launches, Span::of(1))});
      add({other, with(one, &InputEdit::launches, Span::of(1))});
    }
  }

  // A count or a length that is an input breaks a kernel where one that is a parameter does.
  void add_telling_values(const ir::Program& program) {
    constexpr size_t kMostValues = 32;
    std::vector<int64_t> values = telling_values({input_.name, first_, first_, last_ + 1}, last_, program);
    values.resize(std::min(values.size(), kMostValues));
    for (const int64_t value : values) add({fill(static_cast<double>(value))});
  }

  void add_odd_ranks() {
    for (const int rank : {0, ranks_ - 1, 1}) {
      const auto alone = [&](const InputEdit& edit) { return with(edit, &InputEdit::ranks, Span::of(rank)); };
      if (domain_.columns > 1) add({choose(kUpward, first_), alone(choose(kDownward, last_))});
      if (input_.routes_tokens && rank != 0) continue;
      add({alone(fill(domain_.low))});
      add({fill(domain_.low), alone(fill(domain_.high))});
      add({fill(domain_.high), alone(fill(domain_.low))});
    }
  }

  // Each count of tokens for one expert if there are few, and else those around the powers of two.
  std::vector<int64_t> counts_to_try() const {
    constexpr int64_t kEachUpTo = 16;
    std::vector<int64_t> counts{domain_.rows - 1};
    for (int64_t count = 1; count < domain_.rows && count <= kEachUpTo; ++count) counts.push_back(count);
    for (int64_t power = kEachUpTo; power < domain_.rows; power *= 2)
      counts.insert(counts.end(), {power, power + 1, power - 1, power + power / 2});
    std::erase_if(counts, [&](int64_t count) { return count < 1 || count >= domain_.rows; });
    return counts;
  }

  void add_skews() {
    for (int64_t width = domain_.choices.size() / 2; width > 1 && width * 64 > domain_.choices.size();
         width /= 2)
      add({choose(kHot, first_, width)});
    for (const int64_t count : counts_to_try()) {
      const auto first_rows = [&](const InputEdit& edit) { return with(edit, &InputEdit::rows, {0, count}); };
      if (input_.routes_tokens || domain_.whole) add({first_rows(choose(kOnly, first_))});
      if (!input_.routes_tokens) add({fill(domain_.low), first_rows(fill(domain_.high))});
    }
    if (domain_.rows > 1) return;
    // One row of floats may be a gate for each token.
    for (int64_t count = 1; count < domain_.columns; count *= 2)
      add({fill(domain_.low), with(fill(domain_.high), &InputEdit::columns, {0, count})});
  }

  const SteeringInput& input_;
  const cases::InputDomain& domain_;
  int ranks_;
  int64_t first_;
  int64_t last_;
  int64_t share_;  // of the choices, for each rank
  std::vector<Edits> all_;
};

}  // namespace

std::vector<Edits> hostile_inputs(const Variant& variant, int ranks) {
  std::vector<std::vector<Edits>> by_input;
  size_t longest = 0;
  for (const SteeringInput& input : variant.inputs) {
    by_input.push_back(Catalogue(input, variant, ranks).take());
    longest = std::max(longest, by_input.back().size());
  }
  // The first few are also tried on all inputs at once, as the most tokens and all to one expert.
  constexpr size_t kTriedTogether = 4;
  std::vector<Edits> all;
  for (size_t turn = 0; turn < longest; ++turn) {
    if (turn < kTriedTogether && by_input.size() > 1) {
      Edits& together = all.emplace_back();
      for (size_t i = 0; i < by_input.size(); ++i) {
        const Edits& own = by_input[i][i == 0 ? turn / 2 : turn % 2];
        together.insert(together.end(), own.begin(), own.end());
      }
    }
    for (const std::vector<Edits>& own : by_input) {
      if (turn < own.size()) all.push_back(own[turn]);
    }
  }
  return all;
}

}  // namespace flowverify::verify
