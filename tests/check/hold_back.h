#pragma once

// A slow second opinion for programs too large to explore. It holds back each event in turn while a device
// runs all the rest, and compares every pair of events. It shares nothing with the analysis.

#include <span>

#include "trace/trace.h"

namespace flowverify::judge {

// Whether no such schedule hangs, races or lets the order of two uses of a counter matter.
bool survives_every_hold(std::span<const trace::Trace> traces);

}  // namespace flowverify::judge
