#include "cases/plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/suggest.h"
#include "cases/edited_input.h"
#include "cases/random.h"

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

void plan_stages(const Case& spec, const frontend::Kernel& kernel, Plan& plan) {
  const std::vector<std::string> names = kernel.stage_names();
  bool has_stopped = false;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool named = std::ranges::count(spec.asked_stages, names[i]) > 0;
    const bool recorded = kernel.is_recorded(i);
    if (named && !recorded) refuse_unrecorded_stage(spec, names[i]);
    const bool by_default = i > 0 && recorded && spec.asked_stages.empty() && !has_stopped;
    if (const auto why = by_default ? kernel.why_unmodelled(i) : std::nullopt) {
      plan.notes.push_back(fmt::format("stages from {} on are not checked: {}", names[i], *why));
      has_stopped = true;
    }
    const bool checked = recorded && !has_stopped && (i == 0 || named || spec.asked_stages.empty());
    (checked ? plan.stages : plan.skipped).push_back({names[i], i, recorded, recorded && has_stopped});
  }
}

void refuse_unknown_parameters(const Case& spec, const std::set<std::string>& declared) {
  for (const frontend::Parameter& given : spec.parameters) {
    if (declared.contains(given.name)) continue;
    refuse("{}: [params] names '{}', which is no parameter of {}{}", spec.file, given.name, spec.source.path,
           did_you_mean(given.name, {declared.begin(), declared.end()}));
  }
}

void refuse_what_kernel_has_already(const Case& spec) {
  const frontend::FrontEnd& front_end = *spec.source.front_end;
  const auto is_file = [](const auto& input) { return !input.second.file.empty(); };
  if (front_end.self_contained &&
      (!spec.source.later_stages.empty() || !spec.parameters.empty() || !spec.groups.empty() ||
       std::ranges::any_of(spec.inputs, is_file) || !spec.data.empty())) {
    refuse("{}: {} has its own stages, params, groups, inputs and data", spec.file, front_end.noun);
  }
}

double quantity_of(const InputSpec::Quantity& quantity, const Case& spec, const frontend::Lowered& kernel) {
  if (const auto* number = std::get_if<double>(&quantity)) return *number;
  const auto& name = std::get<std::string>(quantity);
  if (name == "ranks") return spec.ranks;
  std::vector<std::string_view> names{"ranks"};
  for (const frontend::Parameter& parameter : kernel.parameters) {
    if (parameter.name == name)
      return std::visit([](auto v) { return static_cast<double>(v); }, parameter.value);
    names.push_back(parameter.name);
  }
  refuse("{}: [inputs] uses '{}', which is no parameter of {}{}", spec.file, name, spec.source.path,
         did_you_mean(name, names));
}

// An input comes from the case's [inputs] if it is there, or else from the data files, or else it is random.
// A kernel's own data files come before both, since its goldens are for them.
void plan_input(const Case& spec, const frontend::Lowered& kernel, Plan::Argument& argument) {
  argument.start = spec.data.empty() && kernel.data.empty() ? Start::kRandom : Start::kData;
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
    argument.distribution = {input.distribution, quantity_of(input.a, spec, kernel),
                             quantity_of(input.b, spec, kernel)};
  }
  argument.has_distribution = argument.start == Start::kRandom;
  if (!argument.has_distribution) return;
  if (!kernel.data.empty()) argument.start = Start::kData;
  if (const auto objection = objection_to(argument.distribution, argument.type, argument.shape)) {
    refuse("{}: input '{}': {}", given != spec.inputs.end() ? spec.file : spec.source.path, argument.name,
           *objection);
  }
}

Plan::Argument plan_argument(const Case& spec, const frontend::Lowered& kernel,
                             const frontend::Argument& declared) {
  Plan::Argument argument{.name = declared.name,
                          .type = declared.type,
                          .shape = declared.shape,
                          .distribution = declared.distribution.value_or(default_distribution(declared.type)),
                          .in_reference = declared.in_reference,
                          .bounds = declared.bounds,
                          .input_set = declared.input_set,
                          .golden_set = declared.golden_set};
  if (declared.takes_input) {
    plan_input(spec, kernel, argument);
  } else if (spec.inputs.contains(argument.name)) {
    refuse("{}: [inputs] names '{}', which is an 'out' argument; declare it 'inout'", spec.file,
           argument.name);
  }
  apply_case_tolerances(spec, argument);
  if (spec.goldens.contains(argument.name)) argument.golden_file = spec.goldens.at(argument.name);
  return argument;
}

// A kernel's own files hold some launches, which are taken in turn. A case may have files for each launch.
void plan_data_files(const Case& spec, const frontend::Lowered& kernel, Plan& plan) {
  if (spec.data.empty()) {
    if (kernel.data.empty()) return;
    plan.data = kernel.data;
    plan.reuse = Plan::Reuse::kFiles;
    return;
  }
  for (int launch = 0; launch < plan.launches; ++launch) {
    std::vector<std::string>& files = plan.data.emplace_back().emplace_back();
    for (int rank = 0; rank < spec.ranks; ++rank) files.push_back(path_for(spec.data, rank, launch));
  }
}

void refuse_unfit_trigger(const Case& spec, const Plan& plan) {
  for (const InputEdit& edit : spec.trigger) {
    const auto argument = std::ranges::find(plan.arguments, edit.argument, &Plan::Argument::name);
    if (argument == plan.arguments.end() || !argument->has_distribution)
      refuse("{}: the trigger '{}' is for no input that has a distribution", spec.file, to_text(edit));
    // Where the ranks' shapes differ, an edit may lie past the end of some.
    Dims shape = argument->shape;
    std::ranges::replace(shape, ir::kUnknownSize, int64_t{1} << (48 / std::max(shape.size(), 1)));
    const InputDomain domain = domain_of(argument->distribution, argument->type, shape);
    if (const auto objection = objection_to(edit, domain, spec.ranks, plan.launches))
      refuse("{}: the trigger '{}' does not fit: {}", spec.file, to_text(edit), *objection);
  }
}

}  // namespace

compare::KernelTolerances Plan::tolerances() const {
  compare::KernelTolerances all{.rule = rule};
  for (size_t i = 0; i < arguments.size(); ++i) all.arguments.push_back(tolerance_of(i));
  return all;
}

OpenCase open_case(const Case& spec, compare::Rule rule) {
  refuse_what_kernel_has_already(spec);
  const std::unique_ptr<frontend::Kernel> kernel = spec.source.front_end->open(spec.source);
  frontend::Lowered lowered = kernel->lower(spec.settings());
  refuse_unknown_parameters(spec, lowered.parameter_names);

  Plan plan{.launches = spec.launches > 0 ? spec.launches : lowered.launches.value_or(1),
            .tries_later_launches = spec.launches == 0 && !lowered.launches,
            .seed = spec.seed,
            .trigger = spec.trigger,
            .protocol_only = spec.protocol_only,
            .optional_goldens = spec.optional_goldens,
            .reference = std::move(lowered.reference),
            .notes = std::move(lowered.notes),
            .rule = rule,
            .schedules = spec.schedules,
            .sample = spec.sample};
  plan_stages(spec, *kernel, plan);
  if (plan.launches > limits::kLaunches)
    refuse("{}: the limit is {} launches", spec.source.path, limits::kLaunches);
  for (const frontend::Argument& declared : lowered.arguments)
    plan.arguments.push_back(plan_argument(spec, lowered, declared));
  refuse_unknown_arguments(spec, plan);
  refuse_unfit_trigger(spec, plan);
  plan_data_files(spec, lowered, plan);
  return {std::move(plan), std::move(lowered.stages)};
}

void refuse_unrecorded_stage(const Case& spec, const std::string& stage) {
  refuse(R"({}: the stage {} was not recorded; record with stages="all" to have every stage)",
         spec.source.path, stage);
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
