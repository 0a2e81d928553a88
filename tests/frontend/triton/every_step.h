#pragma once

// The recording in every_step/ has each kind of step. It has no data files, so it is opened as a results file
// would open it.

#include <memory>
#include <string>

#include "frontend/recording_files.h"
#include "frontend/triton/front_end.h"

namespace flowverify::triton {

inline std::string file_of_every_step(const std::string& path) {
  return frontend::files_in(FLOWVERIFY_SOURCE_DIR "/tests/frontend/triton/every_step").read(path);
}

inline frontend::Types types_of_every_step() {
  return {{DType::kI32, {4}}, {DType::kI32, {4}}, {DType::kU8, {16}}};
}

// With this manifest in place of its own.
inline std::unique_ptr<frontend::Kernel> open_every_step(const std::string& manifest) {
  const auto read = [manifest](const std::string& path) {
    return path == kFrontEnd.manifest ? manifest : file_of_every_step(path);
  };
  return kFrontEnd.reopen({&kFrontEnd, "folder"}, {.read = read, .arguments = {2, types_of_every_step()}});
}

}  // namespace flowverify::triton
