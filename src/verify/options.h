#pragma once

#include <cstdint>
#include <string>

#include "base/limits.h"
#include "cases/select_cases.h"
#include "compare/tolerance.h"

namespace flowverify::verify {

enum class Capture : uint8_t { kNone, kFailures, kOutputs, kAll };
enum class Prints : uint8_t { kShow, kKeep, kNone };

// What a job is asked to do. docs/cli.md has the meaning of each.
struct Options {
  cases::Selection selection;
  Capture capture = Capture::kOutputs;
  compare::Rule rule = compare::Rule::kEveryElement;
  bool warnings_as_errors = false;
  int64_t max_steps = limits::kDefaultSteps;
  Prints prints = Prints::kShow;
  std::string saves;  // a folder, or empty

  bool every_row = false;  // keeps every comparison and timeline, however many there are
  bool explains = true;    // makes the further runs that only explain a failure, and change no verdict
  int ranks_offered = 0;   // to a case that takes any number, if that is not how many were started
  std::string command = "flowverify-dist";  // how the user starts this program
};

}  // namespace flowverify::verify
