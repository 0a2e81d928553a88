#pragma once

#include <string>

#include "cli/arguments.h"

namespace flowverify::cli {

// Checks every output of a run on `ranks` ranks, and only then removes the reports of earlier runs. It takes
// the default case if none is named, and gives the line that says so. Throws InputError.
std::string prepare_run(Arguments& arguments, int ranks);

}  // namespace flowverify::cli
