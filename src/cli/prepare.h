#pragma once

#include <string>

#include "cli/arguments.h"

namespace flowverify::cli {

// Removes the reports of earlier runs, so that none outlives a refusal, and then checks every output of a run
// on `ranks` ranks. It takes the default case if none is named, and gives the line that says so. Throws
// InputError.
std::string prepare_run(Arguments& arguments, int ranks);

}  // namespace flowverify::cli
