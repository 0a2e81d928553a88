#include "verify/replay_data.h"

#include "cases/case_file.h"
#include "fabric/lockstep.h"

namespace flowverify::verify {

void ReplayData::keep_inputs(const cases::Plan& plan, const cases::Launches& inputs, fabric::Fabric& fabric,
                             results::CaseData& kept, results::Case& result) {
  std::vector<results::Input> rows;
  for (int launch = 0; launch < plan.launches; ++launch) {
    for (size_t i = 0; i < plan.arguments.size(); ++i) {
      const View& view = inputs[launch][i].view;
      const bool zeros = plan.arguments[i].start == cases::Plan::Argument::Start::kZeros;
      rows.push_back({fabric.rank(),
                      launch,
                      plan.arguments[i].name,
                      view.type,
                      {view.shape.begin(), view.shape.end()},
                      zeros ? results::kNotKept : kept.keep(view)});
    }
  }
  for (const auto& own : fabric::to_root(fabric, rows))
    result.inputs.insert(result.inputs.end(), own.begin(), own.end());
  result.settings.push_back({kLaunchesSetting, std::to_string(plan.launches)});
}

void ReplayData::keep_stage(const std::string& name, const std::vector<std::string>& files,
                            const frontend::Stages& stages, results::Case& result) {
  for (const std::string& file : files) {
    if (files_kept_.insert(file).second) result.files.push_back({file, stages.read(file)});
  }
  result.settings.push_back({kReplayableSetting, name});
}

void ReplayData::keep_settings(int64_t max_steps, results::Case& result) const {
  result.settings.push_back({kProgramsSetting, cases::programs_as_toml(spec_)});
  result.settings.push_back({kMaxStepsSetting, std::to_string(max_steps)});
}

}  // namespace flowverify::verify
