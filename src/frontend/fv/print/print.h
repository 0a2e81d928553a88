#pragma once

#include <string>
#include <vector>

#include "ir/program.h"

namespace flowverify::fv {

// Any program as `.fv` text that compiles to an equivalent one, with the places in its source as comments.
std::string print(const ir::Program& program);

// One line for each statement, by StatementId, without its dependencies or the blocks that it holds.
std::vector<std::string> statement_texts(const ir::Program& program);

}  // namespace flowverify::fv
