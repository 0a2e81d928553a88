#pragma once

// A change to a drawn input that keeps it inside its distribution. The search for a trigger makes these, and
// `--trigger` takes them as text. docs/exploring.md describes that text.
//
// An input is seen as rows along its last axis, and each row picks among **choices**. In a float input, such
// as a router's logits, the choices are the columns and a larger value is a better score. In an input of
// whole numbers, such as expert ids or lengths, they are the values themselves.

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace flowverify::cases {

// The numbers from `begin` and below `end`. By default these are all positions.
struct Span {
  static constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();
  int64_t begin = 0;
  int64_t end = kEndless;

  static Span of(int64_t number) { return {number, number + 1}; }
  bool has(int64_t number) const { return number >= begin && number < end; }
  bool is_all() const { return *this == Span{}; }
  int64_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

struct InputEdit {
  enum class Action : uint8_t {
    kHot,       // each row prefers `choices` to all others
    kCold,      // each row prefers all others to them
    kOnly,      // kHot in `rows`, and kCold in all other rows
    kUpward,    // each row prefers the first of `choices`, then the next higher, and so on round
    kDownward,  // the same, going lower
    kFill,      // each element in `columns` is `value`
    kRedraw,    // another draw, whose number is `value`
  };
  std::string argument;
  Action action = Action::kHot;
  Span choices{0, 1};
  double value = 0;
  int64_t shift = 0;  // the choices of each rank lie this much further round than those of the one before
  Span ranks;
  Span launches;
  Span rows;
  Span columns;

  bool has_choices() const { return action < Action::kFill; }
  FLOWVERIFY_FIELDS(argument, action, choices, value, shift, ranks, launches, rows, columns)
};

// Such as "logits: hot 0..2 rows 0..5 ranks 1".
std::string to_text(const InputEdit& edit);

// Throws InputError with a bare cause.
InputEdit parse_input_edit(std::string_view text);

}  // namespace flowverify::cases
