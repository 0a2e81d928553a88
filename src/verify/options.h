#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "compare/tolerance.h"
#include "frontend/fv/compile.h"

namespace flowverify::verify {

inline constexpr const char* kAllStages = "all";
inline constexpr const char* kFirstStage = "first";

enum class Capture : uint8_t { kNone, kFailures, kOutputs, kAll };

// What a job is asked to do. docs/cli.md has the meaning of each.
struct Options {
  std::vector<std::string> paths;
  std::vector<std::string> cases;  // patterns for their names; none for all
  std::vector<std::string> stages{kAllStages};
  std::vector<fv::Parameter> parameters;
  std::optional<uint64_t> seed;
  int launches = 0;  // 0 if not given
  std::string waivers;
  Capture capture = Capture::kOutputs;
  compare::Rule rule = compare::Rule::kEveryElement;
  bool protocol_only = false;
  bool warnings_as_errors = false;
  int64_t max_steps = limits::kDefaultSteps;

  bool every_row = false;  // keeps every comparison and timeline, however many there are
  int ranks_offered = 0;   // to a case that takes any number, if that is not how many were started
  std::string command = "flowverify-dist";  // how the user starts this program
};

}  // namespace flowverify::verify
