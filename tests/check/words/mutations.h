#pragma once

#include <functional>

#include "draft.h"

namespace flowverify::word_judge {

// Makes one small change to the draft's program, which may or may not break it.
void mutate(Draft& draft);

// Makes the program depend on some value that it reads, by an assertion, a branch, a peer or an index.
void steer(Draft& draft);

// Removes launches and ops for as long as the program `still_fails`.
Program shrink(Program program, const std::function<bool(Program)>& still_fails);

}  // namespace flowverify::word_judge
