#pragma once

#include <string>

#include "cases/case.h"
#include "verify/options.h"

namespace flowverify::verify {

// `word` as a POSIX shell must be given it.
std::string shell_quoted(const std::string& word);

// The path, with ./ before it if the command line could take it for an option, a subcommand or a list.
std::string as_path(const std::string& path);

// The shell command that runs this case alone, on its number of ranks and to the same verdict.
std::string command_for(const cases::Case& spec, const Options& options);

}  // namespace flowverify::verify
