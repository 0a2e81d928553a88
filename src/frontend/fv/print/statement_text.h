#pragma once

#include <string>
#include <vector>

#include "frontend/fv/print/spelling.h"

namespace flowverify::fv {

// Writes each statement as one line, in the order in which a reader meets them.
std::vector<std::string> spell_statements(const ir::Program& program, Spelling& spelling);

}  // namespace flowverify::fv
