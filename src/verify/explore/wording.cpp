#include "verify/explore/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace flowverify::verify {
namespace {

// "a, b and c"
std::string listed_with_and(const std::vector<std::string>& items) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

// "rank 1", "ranks 1 and 2", "ranks 1 to 3" or "ranks from 1 on"
std::string numbered(std::string_view noun, cases::Span span) {
  const std::string plural = fmt::format("{}{}", noun, noun.ends_with('h') ? "es" : "s");
  if (span.end == cases::Span::kEndless) return fmt::format("{} from {} on", plural, span.begin);
  if (span.size() == 1) return fmt::format("{} {}", noun, span.begin);
  return fmt::format("{} {} {} {}", plural, span.begin, span.size() == 2 ? "and" : "to", span.end - 1);
}

std::string routing_of(const cases::InputEdit& edit) {
  using enum cases::InputEdit::Action;
  const std::string experts = numbered("expert", edit.choices);
  const std::string tokens = edit.rows.is_all() ? "all tokens" : numbered("token", edit.rows);
  const std::string_view go = edit.rows.size() == 1 ? "goes" : "go";
  switch (edit.action) {
    case kCold:
      return edit.rows.is_all() ? "no token goes to " + experts
                                : fmt::format("{} {} elsewhere than to {}", tokens, go, experts);
    case kOnly: return fmt::format("only {} {} to {}", tokens, go, experts);
    case kUpward: return fmt::format("{} {} to the same experts, from {} up", tokens, go, edit.choices.begin);
    case kDownward:
      return fmt::format("{} {} to the same experts, from {} down", tokens, go, edit.choices.begin);
    default: return fmt::format("{} {} to {}", tokens, go, experts);
  }
}

std::string values_of(const cases::InputEdit& edit, const cases::InputDomain& domain) {
  using enum cases::InputEdit::Action;
  std::string part = edit.argument;
  if (!edit.rows.is_all()) part = fmt::format("{} of {}", numbered("row", edit.rows), part);
  if (!edit.columns.is_all()) part = fmt::format("{} of {}", numbered("column", edit.columns), part);
  if (edit.action == kRedraw) return "another draw of " + part;
  if (edit.action == kFill) {
    return fmt::format("every element of {} is {}", part,
                       domain.whole ? fmt::format("{:.0f}", edit.value) : fmt::format("{:.7g}", edit.value));
  }
  if (edit.action == kUpward || edit.action == kDownward) {
    const std::string_view way = edit.action == kUpward ? "up" : "down";
    if (domain.whole && domain.columns == 1)
      return fmt::format("every element of {} is {}", part, edit.choices.begin);
    return domain.whole
               ? fmt::format("each row of {} counts {} from {}", part, way, edit.choices.begin)
               : fmt::format("each row of {} falls from column {} {}", part, edit.choices.begin, way);
  }
  const std::string_view only = edit.action == kOnly ? ", and in no other row" : "";
  if (domain.whole) {
    return fmt::format("there is {} {} in {}{}", edit.action == kCold ? "no" : "only",
                       numbered("value", edit.choices), part, only);
  }
  return fmt::format("the {} values are in {} of {}{}", edit.action == kCold ? "smallest" : "largest",
                     numbered("column", edit.choices), part, only);
}

std::string describe_edit(const cases::InputEdit& edit, const SteeringInput& input, bool names_input) {
  const bool is_routing = input.routes_tokens && edit.has_choices();
  std::string text = is_routing ? routing_of(edit) : values_of(edit, input.domain);
  if (is_routing && names_input) text += fmt::format(" by {}", edit.argument);
  if (edit.shift != 0) text += fmt::format(" (plus {} for each rank)", edit.shift);
  if (!edit.ranks.is_all()) text = fmt::format("on {}, {}", numbered("rank", edit.ranks), text);
  if (!edit.launches.is_all()) text = fmt::format("in {}, {}", numbered("launch", edit.launches), text);
  return text;
}

}  // namespace

std::string describe_trigger(const Trial& trial, const Variant& variant) {
  std::string text = describe_parameters(trial.sizes);
  const bool has_several_routings =
      std::ranges::count(variant.inputs, true, &SteeringInput::routes_tokens) > 1;
  for (size_t i = 0; i < trial.edits.size(); ++i) {
    const cases::InputEdit& edit = trial.edits[i];
    const bool overrides = i > 0 && trial.edits[i - 1].argument == edit.argument;
    if (!text.empty()) text += overrides ? "; but " : ", and ";
    text += describe_edit(edit, *variant.input_named(edit.argument), has_several_routings);
  }
  return text;
}

std::string describe_fruitless_search(const Searched& searched) {
  std::vector<std::string> varied(searched.inputs.begin(), searched.inputs.end());
  for (const auto& [name, span] : searched.values)
    varied.push_back(fmt::format("{} from {} to {}", name, span.begin, span.end - 1));
  std::string text = fmt::format("no fault in {} more run{}", searched.runs, searched.runs == 1 ? "" : "s");
  if (!varied.empty()) text += ", which varied " + listed_with_and(varied);
  if (searched.dropped > 0)
    text += fmt::format("; {} dropped, since they left the reference no sure result", searched.dropped);
  if (!searched.cut_short.empty())
    text += fmt::format("; larger values of {} need --explore",
                        listed_with_and({searched.cut_short.begin(), searched.cut_short.end()}));
  if (searched.sampled > 0) text += fmt::format("; {} on only some of their schedules", searched.sampled);
  return text;
}

std::string describe_fixed_inputs(const Variant& variant) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names = variant.fixed;
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = fmt::format("{} more inputs", variant.fixed.size() - kMostNamed + 1);
  }
  return fmt::format(
      "{} may steer the kernel, but {} not varied, for want of a range of values under [inputs]",
      listed_with_and(names), names.size() == 1 ? "was" : "were");
}

}  // namespace flowverify::verify
