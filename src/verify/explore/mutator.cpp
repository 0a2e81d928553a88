#include "verify/explore/mutator.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace flowverify::verify {
namespace {

// Beyond this many, an edit takes the place of an earlier one.
constexpr int64_t kMostEdits = 6;

}  // namespace

int64_t Mutator::mostly_small(int64_t count) {
  const int64_t digits = below(std::bit_width(static_cast<uint64_t>(count))) + 1;
  return below(std::min(count, int64_t{1} << digits));
}

void Mutator::set_parameter(const frontend::RangedParameter& parameter, int64_t value, Trial& trial) {
  value = std::clamp(value, parameter.low, parameter.high - 1);
  trial.sizes = space_.with_nearest(trial.sizes, parameter, value).value_or(trial.sizes);
}

Trial Mutator::random_trial() {
  Trial trial{space_.own_sizes()};
  for (const frontend::RangedParameter& parameter : space_.parameters()) {
    const int64_t count = parameter.high - parameter.low;
    if (!one_in(3))
      set_parameter(parameter, parameter.low + (one_in(2) ? below(count) : mostly_small(count)), trial);
  }
  const std::shared_ptr<const Variant> variant = space_.variant(trial.sizes);
  if (!variant || variant->inputs.empty()) return trial;
  for (int64_t count = 1 + below(3); count > 0; --count)
    trial.edits.push_back(random_edit(*variant, trial.sizes.ranks));
  return trial;
}

cases::InputEdit Mutator::random_edit(const Variant& variant, int ranks) {
  using enum cases::InputEdit::Action;
  const SteeringInput& input = variant.inputs[mostly_small(std::ssize(variant.inputs))];
  const cases::InputDomain& domain = input.domain;
  constexpr std::array kActions{kHot, kHot, kCold, kOnly, kOnly, kUpward, kDownward, kFill, kFill, kRedraw};
  cases::InputEdit edit{.argument = input.name, .action = kActions[below(kActions.size())]};
  if (edit.action == kRedraw) {
    edit.value = static_cast<double>(below(1'000'000));
    return edit;
  }
  if (edit.has_choices()) {
    edit.choices = cases::Span::of(within(domain.choices));
    if (edit.action <= kOnly && one_in(2))
      edit.choices.end += mostly_small(domain.choices.end - edit.choices.begin);
    if (one_in(4)) edit.shift = std::max<int64_t>(1, domain.choices.size() / ranks);
  } else {
    constexpr int64_t kLevels = 8;
    const double share = static_cast<double>(below(kLevels + 1)) / kLevels;
    edit.value = domain.whole ? static_cast<double>(within(domain.choices))
                              : std::min(domain.high, domain.low + share * (domain.high - domain.low));
    if (domain.columns > 1 && one_in(2)) edit.columns = {below(domain.columns), cases::Span::kEndless};
    if (domain.columns > 1 && one_in(2))
      edit.columns.end = edit.columns.begin + 1 + mostly_small(domain.columns);
  }
  if (domain.rows > 1 && (edit.action == kOnly || one_in(2))) {
    edit.rows.begin = one_in(2) ? 0 : below(domain.rows);
    edit.rows.end = edit.rows.begin + 1 + below(domain.rows - edit.rows.begin);
  }
  if (ranks > 1 && one_in(3)) edit.ranks = cases::Span::of(below(ranks));
  if (variant.plan.launches > 1 && one_in(3)) edit.launches = cases::Span::of(below(variant.plan.launches));
  return edit;
}

// Sends that many rows of one rank to a choice that the trial already singles out, or keeps them from it.
cases::InputEdit Mutator::edit_of_some_rows(const Variant& variant, const Trial& trial, int64_t rows) {
  using enum cases::InputEdit::Action;
  cases::InputEdit edit = trial.edits.empty() || one_in(4) ? random_edit(variant, trial.sizes.ranks)
                                                           : trial.edits[below(std::ssize(trial.edits))];
  const SteeringInput* input = variant.input_named(edit.argument);
  if (input == nullptr) return edit;
  const int64_t all = input->domain.rows;
  rows = std::min(rows, all);
  const int64_t next = edit.rows.end < all ? edit.rows.end : 0;
  const bool adds = one_in(2);
  edit.rows.begin = one_in(4) ? below(all - rows + 1) : adds ? next : edit.rows.begin;
  edit.rows.end = edit.rows.begin + rows;
  if (edit.ranks.is_all() || one_in(2)) edit.ranks = cases::Span::of(below(trial.sizes.ranks));
  if (edit.has_choices()) edit.action = adds ? kHot : kCold;
  if (edit.action == kFill) move_by(adds ? rows : -rows, input->domain, edit);
  return edit;
}

// Changes the value of an edit or how many elements it has, and says whether it could.
bool Mutator::move_by(int64_t step, const cases::InputDomain& domain, cases::InputEdit& edit) {
  using enum cases::InputEdit::Action;
  const auto lengthen = [&](cases::Span& span, int64_t most) {
    span.end = std::clamp(std::min(span.end, most) + step, span.begin + 1, std::max(most, span.begin + 1));
    return most > 1;
  };
  const bool is_one_value = edit.action == kFill || (edit.has_choices() && edit.choices.size() == 1);
  if (domain.whole && is_one_value && (domain.rows == 1 || one_in(2))) {
    const double value = edit.action == kFill ? edit.value : static_cast<double>(edit.choices.begin);
    const double moved = std::clamp(value + static_cast<double>(step), domain.low, domain.high);
    if (edit.action == kFill) edit.value = moved;
    if (edit.action != kFill) edit.choices = cases::Span::of(static_cast<int64_t>(moved));
    return true;
  }
  if (edit.action == kFill && (domain.rows == 1 || (!edit.columns.is_all() && one_in(2))))
    return lengthen(edit.columns, domain.columns);
  // Only then do the other rows add nothing to the count.
  if (edit.action == kHot || edit.action == kUpward || edit.action == kDownward) edit.action = kOnly;
  return edit.action != kRedraw && lengthen(edit.rows, domain.rows);
}

Trial Mutator::near(Trial trial, uint64_t distance) {
  // The count may be one rank's, or a sum over all of them.
  auto step = static_cast<int64_t>(std::min<uint64_t>(distance, int64_t{1} << 40));
  const int64_t of_each_rank = std::max<int64_t>(1, step / trial.sizes.ranks);
  const int64_t signed_step = (one_in(2) ? step : one_in(3) ? 1 : of_each_rank) * (one_in(2) ? 1 : -1);

  const std::shared_ptr<const Variant> variant = space_.variant(trial.sizes);
  const std::vector<frontend::RangedParameter>& parameters = space_.parameters();
  if (!parameters.empty() && (variant->inputs.empty() || one_in(4))) {
    const frontend::RangedParameter& parameter = parameters[below(std::ssize(parameters))];
    const int64_t value = space_.value_of(parameter, trial.sizes);
    set_parameter(parameter, one_in(4) ? 2 * value : value + signed_step, trial);
    return trial;
  }
  if (variant->inputs.empty()) return trial;
  if (!trial.edits.empty() && one_in(2)) {
    cases::InputEdit& edit = trial.edits[std::ssize(trial.edits) - 1 - mostly_small(std::ssize(trial.edits))];
    if (move_by(signed_step, variant->input_named(edit.argument)->domain, edit)) return trial;
  }
  cases::InputEdit added = edit_of_some_rows(*variant, trial, step);
  if (std::ssize(trial.edits) >= kMostEdits)
    trial.edits.erase(trial.edits.begin() + 1 + below(kMostEdits - 1));
  trial.edits.push_back(std::move(added));
  return trial;
}

}  // namespace flowverify::verify
