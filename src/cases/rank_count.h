#pragma once

// How many ranks a case runs on.

#include "cases/case.h"
#include "frontend/front_end.h"

namespace flowverify::cases {

// The number of ranks that the kernel, the case or its groups fix, or 0 if any will do. Throws InputError if
// they disagree.
int fixed_ranks(const frontend::Kernel& kernel, const Case& spec);

// For a case that fixes no number. It gets the most ranks that its kernel allows up to `offered`, or failing
// that the fewest above. If that is fewer than were offered, the case says why. `settings.ranks` is ignored.
void choose_ranks(const frontend::Kernel& kernel, const frontend::Settings& settings, int offered,
                  Case& spec);

}  // namespace flowverify::cases
