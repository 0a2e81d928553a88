#pragma once

// Programs as text for people to read. It is `.fv` text, whichever front end made the program.

#include <string>
#include <vector>

#include "ir/program.h"

namespace flowverify::frontend {

// The whole program, as the `print` command shows it.
std::string listing_of(const ir::Program& program);

// One line for each statement, by StatementId, without its dependencies or the blocks that it holds.
std::vector<std::string> statement_texts(const ir::Program& program);

}  // namespace flowverify::frontend
