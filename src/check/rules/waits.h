#pragma once

// Tests that each counter goes through the same epochs on every graph.

#include <optional>

#include "check/causes.h"
#include "check/explain/describer.h"
#include "check/order/epochs.h"
#include "check/order/happens_before.h"

namespace flowverify::check {

// Two uses of a counter whose order matters and is not fixed.
struct Clash {
  enum class Kind : uint8_t {
    kSignals,    // `first` and `second` change it, and leave different values in either order
    kOvertaken,  // `second` takes away the value that the wait `first` needs
    kStale,      // the wait `second` can take a value that `first` was to remove
    kUndecided,  // the same, if the adds before `first` can pass through just that value
    kOvershot,   // in the run, `second` took it past the value of the wait `first`
  };
  Kind kind = Kind::kSignals;
  const Use* first = nullptr;
  const Use* second = nullptr;
};

// The first only, since what the counter does afterwards is anyone's guess.
std::optional<Clash> find_clash(Order& order, const Counter& counter);

// Finds ambiguous waits, leftover signals and counters outside the model.
void check_counters(const Describer& describer, Order& order, const Counters& counters, Share share,
                    Causes& causes);

}  // namespace flowverify::check
