#pragma once

// The files that hold a recording's inputs and goldens.

#include <string>
#include <vector>

#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

// One for each rank.
std::vector<std::string> data_paths(const Files& files, const Recording& recording);

// The manifest gives no types or shapes, so they come from the ranks' recorded inputs, which must agree.
std::vector<ir::TensorType> types_of_inputs(const Recording& recording, const std::vector<std::string>& data);

}  // namespace flowverify::pypto
