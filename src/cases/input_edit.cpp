#include "cases/input_edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <sstream>

#include "base/error.h"

namespace flowverify::cases {
namespace {

using Action = InputEdit::Action;

// In the order of InputEdit::Action.
constexpr auto kActionWords =
    std::to_array<std::string_view>({"hot", "cold", "only", "upward", "downward", "fill", "redraw"});

struct SpanWord {
  std::string_view word;
  Span InputEdit::*span;
};
constexpr std::array<SpanWord, 4> kSpanWords{{{"rows", &InputEdit::rows},
                                              {"columns", &InputEdit::columns},
                                              {"ranks", &InputEdit::ranks},
                                              {"launches", &InputEdit::launches}}};

// No distribution has whole numbers that a double cannot count, and sums of a few such cannot overflow.
constexpr int64_t kLargestInEdit = int64_t{1} << 53;

std::string span_text(Span span) {
  if (span.end == Span::kEndless) return fmt::format("{}..", span.begin);
  return span.size() == 1 ? std::to_string(span.begin) : fmt::format("{}..{}", span.begin, span.end);
}

template <class Number>
Number number_in_edit(std::string_view word) {
  Number number{};
  const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), number);
  const bool is_whole = std::is_integral_v<Number>;
  if (failure != std::errc() || end != word.data() + word.size() || !std::isfinite(number) ||
      (is_whole && (number < -kLargestInEdit || number > kLargestInEdit))) {
    refuse("expected a {}number, but found '{}'", is_whole ? "whole " : "", word);
  }
  return number;
}

Span span_from(std::string_view word) {
  const size_t dots = word.find("..");
  if (dots == std::string_view::npos) return Span::of(number_in_edit<int64_t>(word));
  const std::string_view end = word.substr(dots + 2);
  const Span span{number_in_edit<int64_t>(word.substr(0, dots)),
                  end.empty() ? Span::kEndless : number_in_edit<int64_t>(end)};
  if (span.end <= span.begin) refuse("{} holds no number, since its end is left out", word);
  return span;
}

void read_action(std::string_view word, std::string_view operand, InputEdit& edit) {
  const auto* found = std::ranges::find(kActionWords, word);
  if (found == kActionWords.end())
    refuse("expected one of {}, but found '{}'", fmt::join(kActionWords, ", "), word);
  edit.action = static_cast<Action>(found - kActionWords.begin());
  if (edit.action == Action::kFill) {
    edit.value = number_in_edit<double>(operand);
  } else if (edit.action == Action::kRedraw) {
    edit.value = static_cast<double>(number_in_edit<int64_t>(operand));
  } else if (edit.action == Action::kUpward || edit.action == Action::kDownward) {
    edit.choices = Span::of(number_in_edit<int64_t>(operand));
  } else {
    edit.choices = span_from(operand);
    if (edit.choices.end == Span::kEndless) refuse("the choices {} need an end", operand);
  }
}

void read_qualifier(std::string_view word, std::string_view operand, InputEdit& edit) {
  if (word == "shift" && edit.has_choices()) {
    edit.shift = number_in_edit<int64_t>(operand);
    return;
  }
  const auto* found = std::ranges::find(kSpanWords, word, &SpanWord::word);
  if (found == kSpanWords.end() || (word == "columns" && edit.action != Action::kFill))
    refuse("'{}' takes no '{}'", kActionWords[static_cast<size_t>(edit.action)], word);
  edit.*found->span = span_from(operand);
  if ((edit.*found->span).begin < 0) refuse("{} are counted from 0", word);
}

}  // namespace

std::string to_text(const InputEdit& edit) {
  std::string text = fmt::format("{}: {} ", edit.argument, kActionWords[static_cast<size_t>(edit.action)]);
  text += edit.has_choices() ? span_text(edit.choices) : fmt::to_string(edit.value);
  if (edit.shift != 0) text += fmt::format(" shift {}", edit.shift);
  for (const auto& [word, span] : kSpanWords) {
    if (!(edit.*span).is_all()) text += fmt::format(" {} {}", word, span_text(edit.*span));
  }
  return text;
}

InputEdit parse_input_edit(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) refuse("expected an input and a change to it, as in 'logits: hot 0'");
  InputEdit edit{.argument = std::string(text.substr(0, colon))};
  std::istringstream words{std::string(text.substr(colon + 1))};
  std::string word;
  std::string operand;
  words >> word >> operand;
  read_action(word, operand, edit);
  while (words >> word) {
    if (!(words >> operand)) refuse("expected a number after '{}'", word);
    read_qualifier(word, operand, edit);
  }
  return edit;
}

}  // namespace flowverify::cases
