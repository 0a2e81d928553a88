#pragma once

// All of triton.json, which docs/triton-recordings.md describes. It is untrusted: whatever is malformed is an
// InputError.

#include <map>
#include <string>
#include <vector>

#include "base/bounds.h"
#include "frontend/recording_files.h"
#include "frontend/triton/read/steps.h"
#include "ir/address_space.h"

namespace flowverify::triton {

inline constexpr const char* kManifestFile = "triton.json";

struct Manifest {
  struct Argument {
    std::string name;
    bool is_output = false;
    flowverify::Bounds tolerance;  // with what the whole recording says
  };
  struct Kernel {
    std::string name;
    int32_t threads = 1;  // of each program
    int32_t threads_in_warp = 1;
    std::vector<std::string> files;  // for the first few stages, of which there is at least one
  };
  struct Allocation {
    std::string name;
    int32_t rank = 0;
    int64_t address = 0;
    ir::TensorType tensor;
    bool zeroed = false;
  };
  struct Source {
    std::string name;
    std::optional<std::string> copy;
    bool is_library = false;
  };

  std::string file;  // its own path, as messages name it
  std::string name;
  int32_t ranks = 1;
  bool barrier_before_release = false;
  bool barrier_after_acquire = false;
  std::vector<Argument> arguments;
  std::vector<std::string> stages;
  std::vector<Kernel> kernels;
  // These two are in rising order of address, and nothing in them overlaps.
  std::vector<Allocation> allocations;
  std::vector<ir::Multicast> multicasts;
  int64_t rank_stride = 0;
  std::vector<std::vector<std::string>> streams;          // by rank
  frontend::DataPaths data;                               // there is at least one launch
  std::vector<std::vector<std::vector<HostStep>>> steps;  // by launch and rank
  std::map<std::string, Source, std::less<>> sources;     // by the name that locations have
  std::vector<std::string> notes;

  bool is_recorded(size_t stage) const;  // for every kernel

  // Refuses a step for what only its kernel or its argument's data can show.
  [[noreturn]] void refuse_step(size_t launch, int32_t rank, size_t step, std::string_view cause) const;
};

Manifest read_manifest(const frontend::Files& files);

}  // namespace flowverify::triton
