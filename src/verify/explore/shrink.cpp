#include "verify/explore/shrink.h"

#include <algorithm>
#include <cmath>

#include "verify/explore/hostile_inputs.h"
#include "verify/explore/telling_values.h"

namespace flowverify::verify {
namespace {

using cases::InputEdit;
using cases::Span;

// Moves a span down until it ends within `end`, and cuts what then lies below `begin`.
Span slid_into(Span span, int64_t begin, int64_t end) {
  if (span.end == Span::kEndless) return {std::min(span.begin, end - 1), span.end};
  const int64_t excess = std::max<int64_t>(0, span.end - end);
  return {std::max(begin, span.begin - excess), std::max(begin + 1, span.end - excess)};
}

// Plainer forms of an edit, with the plainest first.
std::vector<InputEdit> plainer_edits(const InputEdit& edit, const cases::InputDomain& domain) {
  using enum InputEdit::Action;
  const Span first = Span::of(domain.choices.begin);
  std::vector<InputEdit> forms;
  const auto add = [&](auto change) { change(forms.emplace_back(edit)); };
  // Ties are often only a way to send all tokens to one expert.
  const InputEdit plainest{.argument = edit.argument, .action = kHot, .choices = first};
  if (edit.has_choices() || (!domain.whole && domain.columns > 1)) {
    if (to_text(edit) == to_text(plainest)) return forms;
    forms.push_back(plainest);
  }
  // A token has several experts, and a fault may need all of them on one rank.
  for (int64_t count = 2;
       edit.action >= kUpward && !forms.empty() && count < domain.choices.size() && count <= 16; count *= 2) {
    forms.push_back(plainest);
    forms.back().choices.end = first.begin + count;
  }
  if (edit.has_choices() && edit.action != kHot && edit.action != kCold) {
    add([](InputEdit& form) { form.action = kHot; });
    add([&](InputEdit& form) {
      form = {.argument = edit.argument, .action = kCold, .choices = edit.choices};
    });
  }
  for (Span InputEdit::*where :
       {&InputEdit::rows, &InputEdit::columns, &InputEdit::ranks, &InputEdit::launches}) {
    const Span span = edit.*where;
    if (span.is_all()) continue;
    add([&](InputEdit& form) { form.*where = {}; });
    if (span.begin > 0 && span.end != Span::kEndless)
      add([&](InputEdit& form) { form.*where = {0, span.size()}; });
    if (span.end == Span::kEndless || span.size() == 1) continue;
    for (const int64_t size : {int64_t{1}, span.size() / 2, span.size() - 1})
      add([&](InputEdit& form) { (form.*where).end = span.begin + size; });
  }
  if (edit.shift != 0) add([](InputEdit& form) { form.shift = 0; });
  if (edit.has_choices() && edit.choices.size() > 1) {
    for (const int64_t size : {int64_t{1}, edit.choices.size() / 2})
      add([&](InputEdit& form) { form.choices.end = edit.choices.begin + size; });
  }
  if (edit.has_choices() && edit.choices.begin > first.begin)
    add([&](InputEdit& form) { form.choices = {first.begin, first.begin + edit.choices.size()}; });
  return forms;
}

class Shrinker {
 public:
  Shrinker(const Trigger& found, SearchSpace& space, const RunTrial& run, Budget budget)
      : failure_(found.attempt), best_(found.trial), space_(space), run_(run), budget_(budget) {}

  Trial shrink() {
    // A size that fails on a random input may be far above the least that fails on the worst one.
    if (best_.edits.empty() && !space_.variant(best_.sizes)->inputs.empty())
      take_if_it_fails(
          {best_.sizes, hostile_inputs(*space_.variant(best_.sizes), best_.sizes.ranks).front()});
    // Fewer ranks come first, since they make every later try cheaper. Each step may open the way for
    // another.
    for (std::string before; before != key_of(best_);) {
      before = key_of(best_);
      drop_ranks();
      for (const frontend::RangedParameter& parameter : space_.parameters()) lessen(parameter);
      drop_edits();
      for (size_t i = 0; i < best_.edits.size(); ++i) make_plain(i);
    }
    return best_;
  }

 private:
  // Nothing if it cannot run, or has been tried.
  std::optional<Attempt> attempt(const Trial& trial) {
    if (!budget_.affords(0) || !tried_.insert(key_of(trial)).second || !space_.can_run(trial))
      return std::nullopt;
    Attempt attempt = run_(trial);
    budget_.spend(static_cast<double>(attempt.work));
    return attempt;
  }

  bool take_if_it_fails(const Trial& trial) {
    const std::optional<Attempt> tried = key_of(trial) == key_of(best_) ? std::nullopt : attempt(trial);
    if (!tried || !tried->shows(failure_)) return false;
    best_ = trial;
    return true;
  }

  // The best trial at other sizes, with its edits moved to fit them.
  Trial resized(const Sizes& sizes) {
    Trial trial{sizes, best_.edits};
    const std::shared_ptr<const Variant> variant = space_.allows(sizes) ? space_.variant(sizes) : nullptr;
    for (InputEdit& edit : trial.edits) {
      const SteeringInput* input = variant ? variant->input_named(edit.argument) : nullptr;
      if (input == nullptr) continue;
      const cases::InputDomain& domain = input->domain;
      if (edit.has_choices())
        edit.choices = slid_into(edit.choices, domain.choices.begin, domain.choices.end);
      edit.ranks = slid_into(edit.ranks, 0, sizes.ranks);
      edit.rows = slid_into(edit.rows, 0, domain.rows);
      edit.columns = slid_into(edit.columns, 0, domain.columns);
    }
    return trial;
  }

  // A kernel may be wrong on some number of ranks whatever its input, which would be another fault.
  bool passes_by_itself_on(int ranks) {
    const auto [known, is_new] = passes_on_.try_emplace(ranks);
    if (is_new) {
      const std::optional<Attempt> tried = attempt({{ranks}});
      known->second = tried && tried->ending == Attempt::Ending::kPassed;
    }
    return known->second;
  }

  void drop_ranks() {
    if (!space_.can_drop_ranks()) return;
    constexpr int kEachUpTo = 8;
    for (int ranks = 2; ranks < best_.sizes.ranks; ranks = ranks < kEachUpTo ? ranks + 1 : 2 * ranks) {
      if (passes_by_itself_on(ranks) && take_if_it_fails(resized({ranks, best_.sizes.parameters}))) return;
    }
  }

  void drop_edits() {
    for (size_t i = best_.edits.size(); i-- > 0;) {
      Trial trial = best_;
      trial.edits.erase(trial.edits.begin() + static_cast<ptrdiff_t>(i));
      take_if_it_fails(trial);
    }
  }

  // A fault may show only at some sizes, such as multiples of a tile. So the telling values are tried from
  // below, and then the gap under the first that fails is halved.
  void lessen(const frontend::RangedParameter& parameter) {
    const auto current = [&] { return space_.value_of(parameter, best_.sizes); };
    const auto take_near = [&](int64_t value) {
      const std::optional<Sizes> sizes = space_.with_nearest(best_.sizes, parameter, value, 1);
      return sizes && space_.value_of(parameter, *sizes) < current() && take_if_it_fails(resized(*sizes));
    };
    std::vector<int64_t> values = telling_values(parameter, current(), *space_.own().programs.front());
    constexpr size_t kMostTelling = 12;
    values.resize(std::min(values.size(), kMostTelling));
    values.push_back(parameter.value);
    std::ranges::sort(values);
    int64_t passes = parameter.low - 1;
    for (const int64_t value : values) {
      if (value >= current() || take_near(value)) break;
      passes = value;
    }
    while (current() - passes > 1 && budget_.affords(0)) {
      const int64_t middle = passes + (current() - passes) / 2;
      if (!take_near(middle)) passes = middle;
    }
  }

  void make_plain(size_t position) {
    const InputEdit edit = best_.edits[position];
    const cases::InputDomain domain = space_.variant(best_.sizes)->input_named(edit.argument)->domain;
    for (const InputEdit& form : plainer_edits(edit, domain)) {
      Trial trial = best_;
      trial.edits[position] = form;
      if (take_if_it_fails(trial)) return;
    }
    if (edit.action != InputEdit::Action::kFill || !domain.whole) return;
    // The least value that fails tells the user where the limit is.
    for (double passes = domain.low - 1; best_.edits[position].value - passes > 1 && budget_.affords(0);) {
      Trial trial = best_;
      const double middle = trial.edits[position].value =
          std::floor((passes + best_.edits[position].value) / 2);
      if (!take_if_it_fails(trial)) passes = middle;
    }
  }

  const Attempt& failure_;
  Trial best_;
  SearchSpace& space_;
  const RunTrial& run_;
  Budget budget_;
  std::set<std::string> tried_;
  std::map<int, bool> passes_on_;
};

}  // namespace

Trial shrink(const Trigger& found, SearchSpace& space, const RunTrial& run, Budget budget) {
  return Shrinker(found, space, run, budget).shrink();
}

}  // namespace flowverify::verify
