#pragma once

// The files that hold a recording's inputs and goldens.

#include <vector>

#include "frontend/pypto/recording.h"
#include "tensor/view.h"

namespace flowverify::pypto {

using frontend::common_types;
using frontend::data_paths;
using frontend::DataPaths;
using frontend::Types;

// As frontend::types_of_inputs. It also refuses arguments that are `same_as` another and have another input.
std::vector<Types> types_of_inputs(const Recording& recording, const DataPaths& data);

// Whether two dense tensors of one type and count hold the same.
bool have_same_bytes(const flowverify::Tensor& a, const flowverify::Tensor& b);

}  // namespace flowverify::pypto
