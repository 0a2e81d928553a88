#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cases/case.h"

namespace flowverify::cases {

// Which cases a user asks for, and what the user sets for all of them. docs/cli.md has the meaning of each.
struct Selection {
  std::vector<std::string> paths;
  std::vector<std::string> cases;  // patterns for their names; none for all
  std::vector<std::string> stages{frontend::kAllStages};
  std::vector<frontend::Parameter> parameters;
  std::vector<int> ranks;       // to sweep; with none, a case takes as many as it can
  std::vector<uint64_t> seeds;  // several sweep
  int launches = 0;             // 0 if not given
  std::string waivers;
  bool protocol_only = false;
  bool optional_goldens = false;
  bool zeroed_windows = false;
  int64_t schedules = 0;  // 0 if not given
  bool sample = false;
  std::optional<int64_t> explore;
  std::vector<InputEdit> trigger;
};

// The cases that the selection asks for, with its settings applied to them. Each has an `error`, or is
// `skipped`, or else has its number of ranks, which rank_count.h chooses from the `available` ones. Throws
// InputError for a name, a stage or a parameter that fits no case.
std::vector<Case> select_cases(const Selection& selection, int available);

}  // namespace flowverify::cases
