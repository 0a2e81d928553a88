#pragma once

// What reports say of a search, each in one line.

#include <string>

#include "verify/explore/trigger_search.h"

namespace flowverify::verify {

// Such as "T = 9, and all tokens go to expert 0 (logits)".
std::string describe_trigger(const Trial& trial, const Variant& variant);

// Such as "no fault in 40 more runs, which varied logits and N from 16 to 960".
std::string describe_fruitless_search(const Searched& searched);

// Such as "routes may steer the kernel, but was not varied", with what to do about it.
std::string describe_fixed_inputs(const Variant& variant);

}  // namespace flowverify::verify
