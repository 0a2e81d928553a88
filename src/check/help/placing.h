#pragma once

// Turns what an explanation proposes into edits that the program's author can make.

#include <vector>

#include "check/explain/outline.h"
#include "check/help/edit.h"

namespace flowverify::check {

// A proposal names the statements that ran. But a barrier may have to go outside the loop or the branch
// around one, and a signal moves together with its guard. This gives each way to place the edits, nearest
// first. There is none if the author's language cannot say them.
std::vector<Remedy> placings_of(const Outline& outline, const Remedy& proposed);

}  // namespace flowverify::check
