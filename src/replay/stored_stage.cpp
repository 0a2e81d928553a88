#include "replay/stored_stage.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "cases/case_file.h"
#include "frontend/front_end.h"
#include "ir/common_shape.h"
#include "verify/replay_data.h"

namespace flowverify::replay {
namespace {

const std::string& setting_named(const results::Case& stored, std::string_view name) {
  for (const results::Setting& setting : stored.settings) {
    if (setting.name == name) return setting.value;
  }
  refuse("case {} is damaged: it lacks the setting '{}'", stored.name, name);
}

int64_t count_named(const results::Case& stored, std::string_view name) {
  const std::string& text = setting_named(stored, name);
  int64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  if (count < 1) refuse("case {} is damaged: its setting '{}' is '{}'", stored.name, name, text);
  return count;
}

const std::string& stored_file(const results::Case& stored, const std::string& name) {
  for (const results::File& file : stored.files) {
    if (file.name == name) return file.contents;
  }
  refuse("case {} is damaged: it lacks the file {}", stored.name, name);
}

trace::Steering restore_steering(const results::Case& stored, const std::string& stage) {
  const auto setting =
      std::ranges::find(stored.settings, verify::kSteeringSetting + stage, &results::Setting::name);
  if (setting == stored.settings.end()) return {};
  const std::optional<trace::Steering> steering = trace::parse_steering(setting->value);
  if (!steering) refuse("case {} is damaged: its setting '{}' makes no sense", stored.name, setting->name);
  return *steering;
}

std::vector<cases::Launches> restore_inputs(const results::Reader& reader, const results::Case& stored,
                                            int case_index) {
  const int64_t launches = count_named(stored, verify::kLaunchesSetting);
  if (stored.ranks < 1 || stored.ranks > limits::kRanks || launches > limits::kLaunches) {
    refuse("case {} is damaged: it has {} ranks and {} launches", stored.name, stored.ranks, launches);
  }
  std::vector<cases::Launches> inputs(stored.ranks, cases::Launches(launches));
  for (const results::Input& input : stored.inputs) {
    if (input.rank < 0 || input.rank >= stored.ranks || input.launch < 0 || input.launch >= launches ||
        input.shape.size() > limits::kDimensions || !checked_bytes(input.type, Dims(input.shape))) {
      refuse("case {} is damaged: its input '{}' makes no sense", stored.name, input.argument);
    }
    inputs[input.rank][input.launch].push_back(
        input.data == results::kNotKept
            ? zero_tensor(input.type, Dims(input.shape))
            : reader.tensor(case_index, input.rank, input.data, input.type, input.shape));
  }
  return inputs;
}

std::vector<std::vector<ir::TensorType>> types_by_rank(const std::vector<cases::Launches>& inputs) {
  std::vector<std::vector<ir::TensorType>> by_rank;
  for (const cases::Launches& launches : inputs) {
    std::vector<ir::TensorType>& types = by_rank.emplace_back();
    for (const Tensor& tensor : launches[0]) types.push_back({tensor.view.type, tensor.view.shape});
    for (const interp::Arguments& launch : launches) {
      for (size_t i = 0; i < std::min(types.size(), launch.size()); ++i)
        ir::widen_to_fit(launch[i].view.shape, types[i].shape);
    }
  }
  return by_rank;
}

ir::Program restore_program(const results::Case& stored, const std::string& stage,
                            const std::vector<cases::Launches>& inputs) {
  cases::Case spec = cases::programs_from_toml(setting_named(stored, verify::kProgramsSetting));
  spec.launches = static_cast<int>(inputs[0].size());
  frontend::Stored kept{.read = [&](const std::string& name) { return stored_file(stored, name); },
                        .arguments = types_by_rank(inputs)};
  for (const results::File& file : stored.files) kept.files.insert(file.name);

  const std::unique_ptr<frontend::Kernel> kernel = spec.source.front_end->reopen(spec.source, kept);
  const std::vector<std::string> names = kernel->stage_names();
  const auto position = std::find(names.begin(), names.end(), stage);
  if (position == names.end()) refuse("case {} is damaged: its files have no stage {}", stored.name, stage);
  return kernel->lower(spec.settings()).stages->advance_to(position - names.begin()).value_or(ir::Program{});
}

bool takes(const ir::Program& program, const interp::Arguments& tensors) {
  if (tensors.size() != program.arguments.size()) return false;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const ir::Argument& argument = program.arguments[i];
    const View& view = tensors[i].view;
    if (view.type != program.buffers[argument.buffer].type || !ir::fits(view.shape, Dims(argument.shape)))
      return false;
    const View& memory = argument.same_as == ir::kNone ? view : tensors[argument.same_as].view;
    if (memory.type != view.type || memory.count() != view.count()) return false;
  }
  return true;
}

}  // namespace

StoredStage restore_stage(const results::Reader& reader, const results::Results& results, int case_index,
                          const results::Stage& stage) {
  const results::Case& stored = results.cases[case_index];
  const auto allows_it = [&](const results::Setting& setting) {
    return setting.name == verify::kReplayableSetting && setting.value == stage.name;
  };
  if (std::none_of(stored.settings.begin(), stored.settings.end(), allows_it)) {
    refuse("the file lacks the inputs of stage {} of {}; to store them, run: {} --capture all", stage.name,
           stored.name, stored.command);
  }
  StoredStage restored{.inputs = restore_inputs(reader, stored, case_index),
                       .max_steps = count_named(stored, verify::kMaxStepsSetting),
                       .steering = restore_steering(stored, stage.name)};
  restored.program = restore_program(stored, stage.name, restored.inputs);
  if (!restored.program.unsupported.empty()) {
    refuse("stage {} cannot be run: {}", stage.name, restored.program.unsupported.front().what);
  }
  const auto fit = [&](const cases::Launches& launches) {
    return std::all_of(launches.begin(), launches.end(),
                       [&](const auto& one) { return takes(restored.program, one); });
  };
  if (restored.program.ranks != stored.ranks ||
      !std::all_of(restored.inputs.begin(), restored.inputs.end(), fit)) {
    refuse("case {} is damaged: its inputs do not fit its program", stored.name);
  }
  return restored;
}

}  // namespace flowverify::replay
