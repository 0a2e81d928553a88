#pragma once

#include <string>

#include "cases/case.h"
#include "verify/options.h"

namespace flowverify::verify {

// `word` as a POSIX shell must be given it.
std::string shell_quoted(const std::string& word);

// The shell command that runs this case alone, on its number of ranks and to the same verdict.
std::string command_for(const cases::Case& spec, const Options& options);

}  // namespace flowverify::verify
