#pragma once

// Stores in a case's results what replay/ needs to run a stage again from them alone. It is all plain text
// and tensors, so that later releases can read it.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "cases/rank_data.h"
#include "fabric/fabric.h"
#include "frontend/front_end.h"
#include "results/case_data.h"
#include "results/model.h"

namespace flowverify::verify {

// The names of a case's settings. There is a kReplayableSetting for each stage whose files were kept.
inline constexpr const char* kProgramsSetting = "programs";
inline constexpr const char* kLaunchesSetting = "launches";
inline constexpr const char* kMaxStepsSetting = "max_steps";
inline constexpr const char* kReplayableSetting = "replayable";
// With a stage's name after it, how to steer that stage to the schedule that was reported, unless it is the
// first.
inline constexpr const char* kSteeringSetting = "steering of ";

class ReplayData {
 public:
  explicit ReplayData(const cases::Case& spec) : spec_(spec) {}

  // Collective.
  static void keep_inputs(const cases::Plan& plan, const cases::Launches& inputs, fabric::Fabric& fabric,
                          results::CaseData& kept, results::Case& result);

  // Only rank 0 calls these two.
  void keep_stage(const std::string& name, const std::vector<std::string>& files,
                  const frontend::Stages& stages, results::Case& result);
  void keep_settings(int64_t max_steps, results::Case& result) const;

 private:
  const cases::Case& spec_;
  std::set<std::string> files_kept_;
};

}  // namespace flowverify::verify
