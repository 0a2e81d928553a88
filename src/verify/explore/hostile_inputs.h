#pragma once

// The inputs that break kernels most often, and that a random draw almost never gives.

#include <vector>

#include "verify/explore/search_space.h"

namespace flowverify::verify {

using Edits = std::vector<cases::InputEdit>;

// Each item is the edits of one trial. The likeliest to break a kernel come first, since a large case runs
// only the first few. Some may not be valid for a small input.
std::vector<Edits> hostile_inputs(const Variant& variant, int ranks);

}  // namespace flowverify::verify
