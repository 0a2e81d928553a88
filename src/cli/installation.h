#pragma once

// Where this program is, and what it was built with.

#include <string>
#include <vector>

#include "results/model.h"

namespace flowverify::cli {

std::string own_path();

// How to start this program from a shell in the working folder: as `given` if that works, and else by its
// full path. A launcher may look for a program where a shell does not, and a caller may give it any name.
std::string working_name(const std::string& given);

// The shipped suite's TOML file: the installed one, or else the source tree's. Throws InputError.
std::string shipped_suite();

// The launcher that belongs to the MPI library that this process loaded. That is the one installed beside the
// library, or else the one that the build found, or else the bare name, which is looked up in PATH.
std::string mpirun_path();

// Of this program, MPI and HDF5.
std::vector<results::Setting> versions();
std::string version_text();

}  // namespace flowverify::cli
