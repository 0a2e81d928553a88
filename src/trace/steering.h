#pragma once

// How to make a run take another schedule. `check` works that out from a trace, and `interp` carries it out.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "trace/trace.h"

namespace flowverify::trace {

// One use of a counter, and its place in that counter's history.
struct Turn {
  CounterId counter;
  uint64_t name = 0;  // as in a CounterUse
  // The use comes after this many changes of the counter. With kNone it takes the counter as it then is. So
  // for a `wait_any` such a turn only says which counter ends it.
  int32_t version = ir::kNone;
  auto operator<=>(const Turn&) const = default;
};

// A steered run has two parts. In the first, `counters` take only the uses in `turns`, and hold back all
// others, as does every `wait_any`. When no rank can move any more, the use `departure` takes its turn. From
// then on the run is free.
//
// With no departure the run is free from the start, which gives the first schedule of any search.
struct Steering {
  std::vector<CounterId> counters;  // in rising order
  std::vector<Turn> turns;          // in rising order
  std::optional<Turn> departure;
  // If false, the first part holds back only the departure, and any use that would take the place of a turn.
  bool holds_others = true;
  FLOWVERIFY_FIELDS(counters, turns, departure, holds_others)
};

// A results file keeps a steering as a list of integers. `parse_steering` gives nothing for any other text.
std::string to_text(const Steering& steering);
std::optional<Steering> parse_steering(std::string_view text);

}  // namespace flowverify::trace
