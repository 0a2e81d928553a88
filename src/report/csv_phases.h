#pragma once

// What PyPTO's scripts call the stages of a case.

#include <span>
#include <string>
#include <vector>

namespace flowverify::report {

// Whether these are the stages of a recording.
bool are_pypto_stages(std::span<const std::string> stages);

// The PHASE_NAME of each stage. After a recording's first, they have the form "Pass_05_ExpandFunction".
std::vector<std::string> phase_names(std::span<const std::string> stages);

// pass_compare.py has a list of passes, which lacks some. It adds those that have a folder in this place
// below the case's folder, under the numbers that the folders give them.
inline constexpr const char* kPassFolders = "computation_graph/Strategy_flowverify";

// The names of those folders. There are none if the script would take their numbers wrongly.
std::vector<std::string> pass_folders(std::span<const std::string> stages);

}  // namespace flowverify::report
