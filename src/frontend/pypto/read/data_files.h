#pragma once

// The files that hold a recording's inputs and goldens.

#include <span>
#include <string>
#include <vector>

#include "frontend/pypto/recording.h"
#include "tensor/view.h"

namespace flowverify::pypto {

using DataPaths = std::vector<std::vector<std::string>>;  // by launch and then rank
using Types = std::vector<ir::TensorType>;                // by argument

// The files of the first `launches` launches, or of all if there are fewer or that is 0.
DataPaths data_paths(const Files& files, const Recording& recording, int launches);

// The manifest gives no types or shapes, so they come from the recorded inputs, which must agree in their
// element types and numbers of dimensions. This gives each rank's, with ir::kUnknownSize where its launches
// differ. It refuses arguments that are `same_as` another and have another input.
std::vector<Types> types_of_inputs(const Recording& recording, const DataPaths& data);

// Whether two dense tensors of one type and count hold the same.
bool have_same_bytes(const flowverify::Tensor& a, const flowverify::Tensor& b);

// The types that those of several ranks have in common, with ir::kUnknownSize where they differ.
Types common_types(std::span<const Types> by_rank);

}  // namespace flowverify::pypto
