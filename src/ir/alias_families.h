#pragma once

#include <vector>

#include "ir/program.h"

namespace flowverify::ir {

// Buffers that some Alias may make name the same storage form a family. This gives, for each buffer, the
// lowest of its family.
std::vector<BufferId> alias_families(const Program& program);

}  // namespace flowverify::ir
