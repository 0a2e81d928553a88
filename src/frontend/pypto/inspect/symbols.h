#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/finding.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto {

using SymbolNames = std::set<std::string, std::less<>>;

// Generated code must define each symbol that an operation or a valid extent names. A pass may use those of
// the kernel, which are `given`, and those of the runtime. The only ones that it can define are valid
// extents.
std::vector<Finding> check_symbols(const Function& function, const SymbolNames& given,
                                   const Progress& progress);

}  // namespace flowverify::pypto
