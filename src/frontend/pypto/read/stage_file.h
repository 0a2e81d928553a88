#pragma once

#include <string>

#include "frontend/pypto/read/fingerprint.h"
#include "frontend/pypto/read/graph.h"

namespace flowverify::pypto {

// What one stage's file holds: the bodies that its pass changed.
struct StageFile {
  Bodies bodies;
  Fingerprints fingerprints;
};

// `file` names it in messages. Throws InputError.
StageFile parse_stage(const std::string& text, const std::string& file);

}  // namespace flowverify::pypto
