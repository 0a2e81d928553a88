#pragma once

// A recording does not say where its loops and branches are, or what the author called a loop's index. The
// source does: they are among the blocks around the lines of the bodies that they run.

#include <cstdint>
#include <map>
#include <string>

#include "frontend/pypto/names/source_files.h"
#include "frontend/pypto/read/graph.h"
#include "frontend/pypto/read/manifest.h"

namespace flowverify::pypto {

struct ControlHeader {
  std::string file;   // empty if the step runs no line of the author's
  int32_t line = 0;   // 0 if it is not known
  std::string index;  // a loop's variable
};

// One for each loop and each branch of the manifest.
using ControlHeaders = std::map<const Step*, ControlHeader>;

ControlHeaders find_control_headers(const Manifest& manifest, const Bodies& first_stage,
                                    SourceFiles& sources);

}  // namespace flowverify::pypto
