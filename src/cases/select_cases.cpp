#include "cases/select_cases.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/suggest.h"
#include "cases/case_file.h"
#include "cases/rank_count.h"
#include "cases/sweep.h"
#include "frontend/front_end.h"

namespace flowverify::cases {
namespace {

using Names = std::set<std::string>;

bool name_matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

void require_known(std::string_view what, const std::string& name, const Names& known) {
  if (known.contains(name)) return;
  refuse("no case has the {} '{}'{}", what, name, did_you_mean(name, {known.begin(), known.end()}));
}

void keep_named(const std::vector<std::string>& patterns, std::vector<Case>& cases) {
  if (patterns.empty()) return;
  // A file that could not be read may have held the cases that were meant.
  std::vector<std::string_view> names;
  names.reserve(cases.size());
  for (const Case& spec : cases) names.push_back(spec.name);
  for (const std::string& pattern : patterns) {
    const auto fits = [&](const Case& spec) { return spec.unread || name_matches(pattern, spec.name); };
    if (std::none_of(cases.begin(), cases.end(), fits)) {
      refuse("no case has the name '{}'{}", pattern, did_you_mean(pattern, names));
    }
  }
  // A name that happens to hold * or [ picks its own case, and no other that it would match as a pattern.
  const Names whole_names(names.begin(), names.end());
  std::erase_if(cases, [&](const Case& spec) {
    const auto fits = [&](const std::string& pattern) {
      return whole_names.contains(pattern) ? pattern == spec.name : name_matches(pattern, spec.name);
    };
    return !spec.unread && std::none_of(patterns.begin(), patterns.end(), fits);
  });
}

// A sweep of which nothing would run has checked nothing, so its cases say what they lack.
void refuse_empty_sweeps(std::vector<Case>& cases) {
  std::set<std::pair<std::string, int>> alive;
  for (const Case& spec : cases) {
    if (spec.skipped.empty()) alive.emplace(spec.origin, spec.sweep);
  }
  for (Case& spec : cases) {
    if (alive.contains({spec.origin, spec.sweep})) continue;
    spec.error =
        fmt::format("{}: no case of its sweep can run: {}", spec.file, std::exchange(spec.skipped, ""));
  }
}

// Applies a selection to one case after another, and remembers which of its names any of them knew.
class Selector {
 public:
  Selector(const Selection& selection, int available) : selection_(selection), available_(available) {}

  // The cases that the selection's lists make of one.
  std::vector<Case> sweep(Case spec) {
    std::vector<Case> cases{std::move(spec)};
    if (!cases[0].error.empty()) return cases;
    try {
      const Case& first = cases[0];
      const bool draws = !first.source.front_end->self_contained || !first.inputs.empty();
      if (!selection_.ranks.empty() && fixed_ranks(*first.source.front_end->open(first.source), first) == 0) {
        if (first.sweep == 0) cases[0].sweep = --sweeps_;
        cases[0].takes_any_ranks = true;
        multiply(cases, selection_.ranks, set_ranks_of_sweep);
      }
      if (draws) multiply(cases, selection_.seeds, set_seed_of_sweep);
    } catch (const InputError& error) {
      cases.resize(1);
      cases[0].error = error.what();
    }
    return cases;
  }

  void apply_to(Case& spec) {
    if (selection_.explore) spec.explore = selection_.explore;
    if (!selection_.trigger.empty()) spec.trigger = selection_.trigger;
    if (selection_.launches > 0) spec.launches = selection_.launches;
    if (selection_.schedules > 0) spec.schedules = selection_.schedules;
    spec.sample = spec.sample || selection_.sample;
    spec.protocol_only = spec.protocol_only || selection_.protocol_only;
    spec.optional_goldens = selection_.optional_goldens;
    if (selection_.zeroed_windows) spec.windows = frontend::Windows::kZeroed;

    const std::unique_ptr<frontend::Kernel> kernel = spec.source.front_end->open(spec.source);
    frontend::Settings settings = spec.settings();
    settings.parameters.insert(settings.parameters.end(), selection_.parameters.begin(),
                               selection_.parameters.end());
    spec.ranks = fixed_ranks(*kernel, spec);
    spec.takes_any_ranks = spec.takes_any_ranks || spec.ranks == 0;
    if (spec.ranks == 0) choose_ranks(*kernel, settings, available_, spec);
    settings.ranks = spec.ranks;
    if (const auto unmet = spec.sweep != 0 ? kernel->unmet_requirement(settings) : std::nullopt)
      spec.skipped = fmt::format("{} requires {}", spec.source.path, *unmet);
    if (!selection_.parameters.empty() && spec.skipped.empty() && !spec.source.front_end->self_contained)
      set_parameters(kernel->lower(settings).parameter_names, spec);
    spec.stage_names = kernel->stage_names();
    ask_stages(spec);
  }

  void refuse_unused_options() const {
    for (const std::string& stage : selection_.stages) require_known("stage", stage, stages_);
    for (const frontend::Parameter& given : selection_.parameters)
      require_known("parameter", given.name, parameters_);
  }

 private:
  // A parameter on the command line is for those cases that declare it.
  void set_parameters(const Names& declared, Case& spec) {
    parameters_.insert(declared.begin(), declared.end());
    for (const frontend::Parameter& given : selection_.parameters) {
      if (declared.contains(given.name)) spec.parameters.push_back(given);
    }
  }

  void ask_stages(Case& spec) {
    const std::vector<std::string>& names = spec.stage_names;
    stages_.insert(names.begin(), names.end());
    const auto is_asked = [&](const std::string& name) {
      return std::find(selection_.stages.begin(), selection_.stages.end(), name) != selection_.stages.end();
    };
    if (is_asked(frontend::kAllStages)) return;
    std::copy_if(names.begin() + 1, names.end(), std::back_inserter(spec.asked_stages), is_asked);
    if (spec.asked_stages.empty()) spec.asked_stages = {frontend::kFirstStage};
  }

  const Selection& selection_;
  int available_;
  int sweeps_ = 0;  // counts down, so that these differ from the sweeps of files
  Names stages_{frontend::kAllStages, frontend::kFirstStage};
  Names parameters_;
};

}  // namespace

std::vector<Case> select_cases(const Selection& selection, int available) {
  std::vector<Case> cases;
  for (const std::string& path : selection.paths) {
    for (Case& spec : read_cases(path, {selection.parameters, !selection.seeds.empty()}))
      cases.push_back(std::move(spec));
  }
  keep_named(selection.cases, cases);

  const std::vector<Waiver> waivers =
      selection.waivers.empty() ? std::vector<Waiver>() : read_waivers(selection.waivers);
  Selector selector(selection, available);
  for (Case& spec : std::exchange(cases, {})) {
    std::ranges::move(selector.sweep(std::move(spec)), std::back_inserter(cases));
    if (cases.size() > limits::kCases && (selection.ranks.size() > 1 || selection.seeds.size() > 1))
      refuse("the lists of ranks and seeds make more than {} cases", limits::kCases);
  }
  for (Case& spec : cases) {
    spec.waivers.insert(spec.waivers.end(), waivers.begin(), waivers.end());
    for (Waiver& waiver : std::exchange(spec.waivers, {})) {
      const bool is_for_it = waiver.cases.empty() || name_matches(waiver.cases, spec.name);
      (is_for_it ? spec.waivers : spec.waivers_of_others).push_back(std::move(waiver));
    }
    try {
      if (spec.error.empty()) selector.apply_to(spec);
    } catch (const InputError& error) {
      spec.error = error.what();
    }
  }
  refuse_empty_sweeps(cases);
  const auto is_readable = [](const Case& spec) { return spec.error.empty(); };
  if (std::all_of(cases.begin(), cases.end(), is_readable)) selector.refuse_unused_options();
  make_names_distinct(cases);
  return cases;
}

}  // namespace flowverify::cases
