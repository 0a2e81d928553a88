#pragma once

// A recording whose ranks run different compilations. To the rest of the program it is one kernel, which
// starts with a branch on the rank.

#include <memory>
#include <span>

#include "frontend/front_end.h"
#include "frontend/pypto/read/data_files.h"

namespace flowverify::pypto {

// `types` are those of each rank's inputs.
std::unique_ptr<frontend::Stages> stages_of_variants(const Files& files, const Recording& recording,
                                                     std::span<const Types> types,
                                                     const frontend::Settings& settings);

}  // namespace flowverify::pypto
