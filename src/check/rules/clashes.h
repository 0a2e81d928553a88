#pragma once

// Tests that a counter goes through the same epochs on every schedule.

#include <cstdint>
#include <optional>

#include "check/order/epochs.h"
#include "check/order/happens_before.h"

namespace flowverify::check {

// Two uses of a counter whose order matters and is not fixed.
struct Clash {
  enum class Kind : uint8_t {
    kSignals,    // `first` and `second` change it, and leave different values in either order
    kOvertaken,  // `second` takes away the value that the wait `first` needs
    kStale,      // the wait `second` can take a value that `first` was to remove
    kUndecided,  // like kStale, but only if the adds before `first` can sum to just that value
    kOvershot,   // in the run, `second` took the counter past the value of the wait `first`
  };
  Kind kind = Kind::kSignals;
  const Use* first = nullptr;
  const Use* second = nullptr;
};

// Whether the clash is certain, and between two strict uses.
bool is_a_fault(const Clash& clash);

// For a plain counter that is not contended, and else it finds nothing. It gives only the first clash, since
// the run says nothing about what the counter does after one.
std::optional<Clash> find_clash(Order& order, const Counter& counter);

}  // namespace flowverify::check
