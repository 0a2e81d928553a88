#pragma once

#include "program.h"

namespace flowverify::word_judge {

// Changes or removes whatever the language would refuse, such as a variable that is out of scope, a releasing
// load or a `barrier` in an agent. So mutations need take no care.
void mend(Program& program);

}  // namespace flowverify::word_judge
