#pragma once

// Visits every state that a device could reach in a protocol. It uses nothing of the product.

#include <cstddef>
#include <optional>
#include <set>
#include <utility>

#include "protocol.h"

namespace flowverify::judge {

// Pairs of lines, the lesser first. An access that races with the reading of the outputs is paired with
// kEndOfLaunch.
using LinePairs = std::set<std::pair<int, int>>;

// What goes wrong in at least one schedule.
struct Faults {
  LinePairs races;  // both can be under way at once, they overlap, and their order matters
  // A step would take away a value that a started wait could use, or two steps would leave a counter
  // different in either order.
  bool clashes = false;
  bool hangs = false;

  bool operator==(const Faults&) const = default;
  bool any() const { return clashes || hangs || !races.empty(); }
};

struct Explored {
  Faults faults;
  std::set<bool> leftovers;  // for the runs that end: whether some counter has more than was asked

  // Only if some load gives different values in different schedules, so that a race or a clash can steer
  // control. A load that races orders nothing, even when it sees the new value. So these are the faults
  // if each load may give, at any time, any value that it gives in some schedule. They include `faults`.
  std::optional<Faults> if_steered;

  size_t states = 0;
};

// Nothing if the protocol has too many steps, or more states than `most_states`.
std::optional<Explored> explore(const Protocol& protocol, size_t most_states);

}  // namespace flowverify::judge
