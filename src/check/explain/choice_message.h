#pragma once

// A run's choices, in words.

#include <span>
#include <string>
#include <vector>

#include "check/choices.h"
#include "check/explain/describer.h"
#include "check/explain/explanation.h"
#include "check/rules/clashes.h"

namespace flowverify::check {

// Says which counter each `wait_any` picked, in which order the agents came to each counter,
// and which of their reads were stale.
std::vector<Telling> explain_choices(const Describer& describer, std::span<const Use* const> picks,
                                     std::span<const Counter* const> counters);

// Why a search cannot be complete, for a use that can land before a store which it weakly follows.
std::string explain_inversion(const Describer& describer, const Counter& counter, const Clash& inversion);

// For a spin that every thread of an agent runs, and whose value `change` can take away before the last has
// seen it.
Explanation explain_slow_thread(const Describer& describer, const Use& spin, const Use& change);

}  // namespace flowverify::check
