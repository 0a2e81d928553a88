#include "verify/explore/search_space.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/error.h"

namespace flowverify::verify {
namespace {

constexpr int64_t kStepsOfReading = 200;
constexpr int64_t kStepsOfLowering = 2'000;

void find_steering_inputs(Variant& variant) {
  std::vector<std::vector<Influence>> by_program;
  by_program.reserve(variant.programs.size());
  for (const auto& program : variant.programs) by_program.push_back(influence_of_arguments(*program));
  const std::vector<Influence> in_reference =
      variant.plan.reference ? influence_of_arguments(*variant.plan.reference) : std::vector<Influence>();
  for (size_t i = 0; i < variant.plan.arguments.size(); ++i) {
    const cases::Plan::Argument& argument = variant.plan.arguments[i];
    const auto steers = [&](const std::vector<Influence>& all) { return all[i].steers; };
    if (argument.start == cases::Plan::Argument::Start::kZeros || std::ranges::none_of(by_program, steers))
      continue;
    const cases::InputDomain domain =
        cases::domain_of(argument.distribution, argument.type, variant.shapes[i]);
    if (!argument.has_distribution || !domain.can_vary()) {
      variant.fixed.push_back(argument.name);
      continue;
    }
    const Influence& influence = by_program.front()[i];
    const bool has_ids = domain.low >= 0 && (domain.distinct || (influence.picks_peer && domain.rows > 1));
    const bool routes = domain.whole ? has_ids : influence.is_scores && domain.columns > 1;
    const bool is_ranked = influence.is_ranked || (!in_reference.empty() && in_reference[i].is_ranked);
    variant.inputs.push_back(
        {argument.name, domain, routes && variant.programs.front()->ranks > 1, is_ranked});
  }
  std::stable_partition(variant.inputs.begin(), variant.inputs.end(),
                        std::mem_fn(&SteeringInput::routes_tokens));
}

// A file fits only the sizes that it was made for.
bool reads_files(const cases::Plan& plan) {
  return !plan.data.empty() || std::ranges::any_of(plan.arguments, [](const cases::Plan::Argument& argument) {
    return !argument.input_file.empty() || !argument.golden_file.empty();
  });
}

}  // namespace

const SteeringInput* Variant::input_named(const std::string& name) const {
  const auto found = std::ranges::find(inputs, name, &SteeringInput::name);
  return found == inputs.end() ? nullptr : &*found;
}

SearchSpace::SearchSpace(const cases::Case& spec, Variant own) : spec_(spec), own_sizes_{spec.ranks} {
  find_steering_inputs(own);
  own_ = std::make_shared<const Variant>(std::move(own));
  if (reads_files(own_->plan)) return;
  kernel_ = spec.source.front_end->open(spec.source);
  parameters_ = kernel_->ranged_parameters(spec.settings());
  std::erase_if(parameters_, [&](const frontend::RangedParameter& parameter) {
    return std::ranges::count(spec.parameters, parameter.name, &frontend::Parameter::name) > 0;
  });
}

bool SearchSpace::can_drop_ranks() const { return kernel_ != nullptr && spec_.takes_any_ranks; }

int64_t SearchSpace::value_of(const frontend::RangedParameter& parameter, const Sizes& sizes) const {
  const auto found = sizes.parameters.find(parameter.name);
  return found == sizes.parameters.end() ? parameter.value : found->second;
}

double SearchSpace::growth(const Sizes& sizes) const {
  double growth = 1;
  for (const frontend::RangedParameter& parameter : parameters_) {
    growth *= std::max(
        1.0, static_cast<double>(value_of(parameter, sizes)) / static_cast<double>(cheap_value(parameter)));
  }
  return growth;
}

int64_t SearchSpace::cheap_value(const frontend::RangedParameter& parameter) const {
  const auto found = cheap_values_.find(parameter.name);
  return std::max<int64_t>(1, found == cheap_values_.end() ? parameter.value : found->second);
}

bool SearchSpace::allows(const Sizes& sizes) {
  if (sizes == own_sizes_) return true;
  const auto [known, is_new] = allowed_.try_emplace(sizes);
  if (is_new) {
    known->second = meets_declarations(sizes);
    work_ += kStepsOfReading;
  }
  return known->second;
}

bool SearchSpace::meets_declarations(const Sizes& sizes) const {
  const frontend::Settings settings = case_of({sizes}).settings();
  try {
    if (kernel_->unmet_requirement(settings)) return false;
    // A range may depend on the ranks and on earlier parameters.
    return std::ranges::all_of(kernel_->ranged_parameters(settings), [&](const auto& parameter) {
      return !sizes.parameters.contains(parameter.name) ||
             (parameter.value >= parameter.low && parameter.value < parameter.high);
    });
  } catch (const InputError&) {
    return true;  // Lowering it will fail too, and keep the reason.
  }
}

std::optional<Sizes> SearchSpace::with_nearest(Sizes sizes, const frontend::RangedParameter& parameter,
                                               int64_t value, int direction) {
  const auto is_allowed = [&](int64_t candidate) {
    if (candidate < parameter.low || candidate >= parameter.high) return false;
    sizes.parameters[parameter.name] = candidate;
    return allows(sizes);
  };
  // Each try reads the kernel's text again. A requirement that leaves wider gaps asks for a multiple of a
  // power of two, as a rule.
  constexpr int64_t kNear = 64;
  for (int64_t gap = 0; gap <= kNear; ++gap) {
    if ((direction >= 0 && is_allowed(value + gap)) || (direction <= 0 && is_allowed(value - gap)))
      return sizes;
  }
  for (int64_t unit = kNear; unit < parameter.high; unit *= 2) {
    const int64_t below = value & -unit;
    if ((direction <= 0 && is_allowed(below)) || (direction >= 0 && is_allowed(below + unit))) return sizes;
  }
  return std::nullopt;
}

std::shared_ptr<const Variant> SearchSpace::variant(const Sizes& sizes) {
  if (sizes == own_sizes_) return own_;
  constexpr size_t kMostKept = 64;
  if (variants_.size() >= kMostKept && !variants_.contains(sizes)) variants_.clear();
  const auto [kept, is_new] = variants_.try_emplace(sizes);
  if (is_new) work_ += kStepsOfLowering;
  try {
    if (is_new) kept->second = lower(sizes);
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    if (first_refusal_.empty() && sizes.ranks == own_sizes_.ranks) {
      first_refusal_ = fmt::format("the kernel is refused with {}, which its ranges allow: {}",
                                   describe_parameters(sizes), cause.substr(0, cause.find('\n')));
    }
  }
  return kept->second;
}

std::shared_ptr<const Variant> SearchSpace::lower(const Sizes& sizes) const {
  cases::OpenCase opened = cases::open_case(case_of({sizes}), own_->plan.rule);
  Variant variant{.plan = std::move(opened.plan)};
  for (const cases::Plan::Stage& stage : variant.plan.stages) {
    if (&stage != &variant.plan.stages.front() && &stage != &variant.plan.stages.back()) continue;
    std::optional<ir::Program> program = opened.stages->advance_to(stage.position);
    if (!program) continue;
    if (!program->unsupported.empty()) throw InputError(program->unsupported.front().what);
    variant.programs.push_back(std::make_shared<const ir::Program>(std::move(*program)));
  }
  for (const cases::Plan::Argument& argument : variant.plan.arguments)
    variant.shapes.push_back(argument.shape);
  find_steering_inputs(variant);
  return std::make_shared<const Variant>(std::move(variant));
}

bool SearchSpace::can_run(const Trial& trial) {
  if (!allows(trial.sizes)) return false;
  const std::shared_ptr<const Variant> lowered = variant(trial.sizes);
  return lowered && std::ranges::all_of(trial.edits, [&](const cases::InputEdit& edit) {
           const SteeringInput* input = lowered->input_named(edit.argument);
           return input != nullptr &&
                  !objection_to(edit, input->domain, trial.sizes.ranks, lowered->plan.launches);
         });
}

cases::Case SearchSpace::case_of(const Trial& trial) const {
  cases::Case spec = spec_;
  spec.ranks = trial.sizes.ranks;
  for (const auto& [name, value] : trial.sizes.parameters) spec.parameters.push_back({name, value});
  spec.trigger = trial.edits;
  if (spec.ranks != spec_.ranks) spec.why_fewer.clear();
  // Goldens in files are for the case's own inputs.
  spec.protocol_only = spec.protocol_only || reads_files(own_->plan);
  return spec;
}

std::string describe_parameters(const Sizes& sizes) {
  std::vector<std::string> parts;
  parts.reserve(sizes.parameters.size());
  for (const auto& [name, value] : sizes.parameters) parts.push_back(fmt::format("{} = {}", name, value));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace flowverify::verify
