#pragma once

// Runs all that involves no word: control, meetings, fences, issues, and the accesses to tensors.

#include "device.h"
#include "state.h"

namespace flowverify::word_judge {

// Goes on until only uses of words are left to do. No schedule is lost by making these steps at once. None
// of them keeps another step from happening, and what one does depends on its moment only if it has a fault,
// which the facts reveal at any moment.
void settle(Device& device, State& state);

}  // namespace flowverify::word_judge
