#include "cases/plan.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/suggest.h"
#include "tensor/tensor_file.h"

namespace flowverify::cases {
namespace {

using Start = Plan::Argument::Start;

void apply_case_tolerances(const Case& spec, Plan::Argument& argument) {
  for (const std::string& key : {std::string(), argument.name}) {
    if (const auto found = spec.tolerances.find(key); found != spec.tolerances.end()) {
      argument.bounds.override_with(found->second);
    }
  }
}

void refuse_unknown_arguments(const Case& spec, const Plan& plan) {
  std::vector<std::string_view> names;
  names.reserve(plan.arguments.size());
  for (const Plan::Argument& argument : plan.arguments) names.push_back(argument.name);
  const auto check_keys = [&](std::string_view table, const auto& by_argument) {
    for (const auto& entry : by_argument) {
      const std::string& name = entry.first;
      if (name.empty() && table == "tolerance") continue;
      if (std::find(names.begin(), names.end(), name) != names.end()) continue;
      refuse("{}: [{}] names '{}', which is no argument of the kernel{}", spec.file, table, name,
             did_you_mean(name, names));
    }
  };
  check_keys("inputs", spec.inputs);
  check_keys("goldens", spec.goldens);
  check_keys("tolerance", spec.tolerances);
}

std::vector<Plan::Stage> stages_asked(const Case& spec, const std::vector<std::string>& names) {
  const auto& asked = spec.asked_stages;
  std::vector<Plan::Stage> stages;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == 0 || asked.empty() || std::find(asked.begin(), asked.end(), names[i]) != asked.end()) {
      stages.push_back({names[i], i});
    }
  }
  return stages;
}

double quantity_of(const InputSpec::Quantity& quantity, const Case& spec, const fv::Compiled& compiled) {
  if (const auto* number = std::get_if<double>(&quantity)) return *number;
  const auto& name = std::get<std::string>(quantity);
  if (name == "ranks") return spec.ranks;
  std::vector<std::string_view> names{"ranks"};
  for (const fv::Parameter& parameter : compiled.parameters) {
    if (parameter.name == name)
      return std::visit([](auto v) { return static_cast<double>(v); }, parameter.value);
    names.push_back(parameter.name);
  }
  refuse("{}: [inputs] uses '{}', which is no parameter of {}{}", spec.file, name, spec.program,
         did_you_mean(name, names));
}

void plan_input(const Case& spec, const fv::Compiled& compiled, Plan::Argument& argument) {
  argument.start = spec.data.empty() ? Start::kRandom : Start::kData;
  argument.distribution = default_distribution(argument.type);
  for (const fv::InputHint& hint : compiled.inputs) {
    if (hint.argument != argument.name) continue;
    const bool normal = hint.distribution == fv::InputHint::Distribution::kNormal;
    argument.distribution = {normal ? Distribution::Kind::kNormal : Distribution::Kind::kUniform, hint.a,
                             hint.b};
  }
  const auto given = spec.inputs.find(argument.name);
  if (given != spec.inputs.end()) {
    const InputSpec& input = given->second;
    argument.start = input.file.empty() ? Start::kRandom : Start::kFile;
    argument.input_file = input.file;
    using enum Distribution::Kind;
    const bool whole = input.distribution == kIntegers || input.distribution == kDistinct ||
                       (input.distribution == kUniform && !is_float(argument.type));
    if (input.file.empty() && whole && !input.has_high)
      refuse("{}: input '{}': whole numbers need a 'high'", spec.file, argument.name);
    argument.distribution = {input.distribution, quantity_of(input.a, spec, compiled),
                             quantity_of(input.b, spec, compiled)};
  }
  if (argument.start != Start::kRandom) return;
  if (const auto objection = objection_to(argument.distribution, argument.type, argument.shape)) {
    refuse("{}: input '{}': {}", given != spec.inputs.end() ? spec.file : spec.program, argument.name,
           *objection);
  }
}

Plan::Argument plan_written_argument(const Case& spec, const fv::Compiled& compiled, size_t position) {
  const ir::Argument& declared = compiled.kernel.arguments[position];
  Plan::Argument argument{.name = declared.name,
                          .type = compiled.kernel.buffers[declared.buffer].type,
                          .shape = Dims(declared.shape),
                          .in_reference = compiled.reference && compiled.has_golden[position]};
  if (declared.role != ir::Argument::Role::kOut) {
    plan_input(spec, compiled, argument);
  } else if (spec.inputs.contains(argument.name)) {
    refuse("{}: [inputs] names '{}', which is an 'out' argument; declare it 'inout'", spec.file,
           argument.name);
  }
  for (const std::string& key : {std::string(), argument.name}) {
    for (const fv::ToleranceHint& hint : compiled.tolerances) {
      if (hint.argument == key) argument.bounds.override_with(hint.bounds);
    }
  }
  return argument;
}

OpenCase open_written(const Case& spec) {
  std::vector<CompiledFile> files = compile_stages(spec, read_program_file);
  const std::set<std::string> declared = parameters_declared(files);
  for (const fv::Parameter& given : spec.parameters) {
    if (declared.contains(given.name)) continue;
    refuse("{}: [params] names '{}', which is no parameter of {}{}", spec.file, given.name, spec.program,
           did_you_mean(given.name, {declared.begin(), declared.end()}));
  }
  fv::Compiled& first = files[0].compiled;
  Plan plan{.launches = spec.launches > 0 ? spec.launches : first.launches,
            .tries_later_launches = spec.launches == 0 && !first.says_launches,
            .stages = stages_asked(spec, stage_names(spec))};
  if (plan.launches > limits::kLaunches)
    refuse("{}: the limit is {} launches", spec.program, limits::kLaunches);
  for (size_t i = 0; i < first.kernel.arguments.size(); ++i) {
    plan.arguments.push_back(plan_written_argument(spec, first, i));
  }
  for (int launch = 0; launch < plan.launches && !spec.data.empty(); ++launch) {
    for (int rank = 0; rank < spec.ranks; ++rank) plan.data.push_back(path_for(spec.data, rank, launch));
  }
  plan.reference = std::move(first.reference);
  return {std::move(plan), written_stages(std::move(files))};
}

// Sets the argument's type and shape from the first rank's file, and checks the others against them.
void learn_argument(const std::string& path, const TensorFile& file, bool first, Plan::Argument& argument) {
  const StoredTensor& stored = file.at(kInputKey + argument.name);
  if (!stored.type) refuse("{}: '{}' has the unknown type {}", path, stored.name, stored.type_name);
  if (first) {
    argument.type = *stored.type;
    argument.shape = stored.shape;
  }
  if (argument.type != *stored.type || stored.shape.size() != argument.shape.size()) {
    refuse("{}: '{}' is {}{}, but on rank 0 it is {} with {} dimensions", path, stored.name,
           name_of(*stored.type), to_string(stored.shape), name_of(argument.type), argument.shape.size());
  }
  widen_to_fit(stored.shape, argument.shape);
}

OpenCase open_recorded(const Case& spec) {
  if (!spec.stages.empty() || !spec.parameters.empty() || !spec.groups.empty() || !spec.inputs.empty() ||
      !spec.data.empty()) {
    refuse("{}: a recording has its own stages, params, groups, inputs and data", spec.file);
  }
  pypto::Files files = pypto::files_in(spec.recording);
  const pypto::Recording recording = pypto::read_recording(files);
  Plan plan{.launches = std::max(spec.launches, 1),
            .reuse = Plan::Reuse::kFiles,
            .stages = stages_asked(spec, stage_names(recording))};
  for (const auto& recorded : recording.arguments)
    plan.arguments.push_back({.name = recorded.name, .start = Start::kData});
  for (const std::string& relative : recording.data) {
    const std::string& path = plan.data.emplace_back(pypto::path_inside(spec.recording, relative));
    const TensorFile file = TensorFile::open(path);
    for (Plan::Argument& argument : plan.arguments)
      learn_argument(path, file, plan.data.size() == 1, argument);
  }
  std::vector<ir::TensorType> types;
  types.reserve(plan.arguments.size());
  for (Plan::Argument& argument : plan.arguments) {
    argument.bounds = pypto::bounds_given(recording, types.size(), argument.type);
    types.push_back({argument.type, argument.shape});
  }
  return {std::move(plan), recorded_stages(std::move(files), std::move(types))};
}

}  // namespace

compare::KernelTolerances Plan::tolerances() const {
  compare::KernelTolerances all{.rule = rule};
  for (size_t i = 0; i < arguments.size(); ++i) all.arguments.push_back(tolerance_of(i));
  return all;
}

OpenCase open_case(const Case& spec, compare::Rule rule) {
  OpenCase opened = spec.recording.empty() ? open_written(spec) : open_recorded(spec);
  Plan& plan = opened.plan;
  refuse_unknown_arguments(spec, plan);
  for (Plan::Argument& argument : plan.arguments) {
    apply_case_tolerances(spec, argument);
    if (spec.goldens.contains(argument.name)) argument.golden_file = spec.goldens.at(argument.name);
  }
  plan.seed = spec.seed;
  plan.rule = rule;
  plan.protocol_only = spec.protocol_only;
  // Each analyst holds every rank's trace, so more of them than cores would only cost time and memory.
  constexpr int kMostAnalysts = 16;
  plan.analysts = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1,
                             std::min(spec.ranks, kMostAnalysts));
  return opened;
}

bool fits(const Dims& shape, const Dims& common) {
  return std::equal(
      shape.begin(), shape.end(), common.begin(), common.end(),
      [](int64_t size, int64_t wanted) { return wanted == ir::kUnknownSize || size == wanted; });
}

void widen_to_fit(const Dims& shape, Dims& common) {
  for (int axis = 0; axis < std::min(shape.size(), common.size()); ++axis) {
    if (common[axis] != shape[axis]) common[axis] = ir::kUnknownSize;
  }
}

std::string path_for(std::string pattern, int rank, int launch) {
  for (const auto& [field, number] : {std::pair("{rank}", rank), std::pair("{launch}", launch)}) {
    for (size_t at = pattern.find(field); at != std::string::npos; at = pattern.find(field, at)) {
      pattern.replace(at, std::string_view(field).size(), std::to_string(number));
    }
  }
  return pattern;
}

}  // namespace flowverify::cases
