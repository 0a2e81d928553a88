#pragma once

// The findings about counters, in words.

#include "check/explain/describer.h"
#include "check/explain/explanation.h"
#include "check/rules/clashes.h"

namespace flowverify::check {

Explanation explain_clash(const Describer& describer, const Counter& counter, const Clash& clash);
Finding explain_leftover(const Describer& describer, const Counter& counter, const Use& last_signal,
                         const Use* highest_wait);

}  // namespace flowverify::check
