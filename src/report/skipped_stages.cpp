#include "report/skipped_stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace flowverify::report {
namespace {

struct ListedStage {
  std::string_view name;
  const results::SkippedStage* skipped = nullptr;
};

// The checked stages and the skipped ones, in the order of the passes.
std::vector<ListedStage> all_stages_of(const results::Case& owner) {
  std::vector<ListedStage> all;
  auto skipped = owner.skipped_stages.begin();
  for (const results::Stage& stage : owner.stages) {
    for (; skipped != owner.skipped_stages.end() && skipped->position <= std::ssize(all); ++skipped)
      all.push_back({skipped->name, &*skipped});
    all.push_back({stage.name});
  }
  for (; skipped != owner.skipped_stages.end(); ++skipped) all.push_back({skipped->name, &*skipped});
  return all;
}

constexpr std::array<std::string_view, 3> kReasonsToSkip{"not modelled", "not recorded",
                                                         "left out by --stages"};

std::string_view reason_to_skip(const results::SkippedStage& stage) {
  return kReasonsToSkip[stage.unmodelled ? 0 : stage.recorded ? 2 : 1];
}

// "A to D, F"
std::string spans_of_stages(const std::vector<results::SkippedStage>& stages) {
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < stages.size(); first = ++last) {
    while (last + 1 < stages.size() && stages[last + 1].position - int64_t{1} == stages[last].position)
      ++last;
    spans.push_back(last == first ? stages[first].name
                                  : fmt::format("{} to {}", stages[first].name, stages[last].name));
  }
  return fmt::to_string(fmt::join(spans, ", "));
}

}  // namespace

std::string describe_skipped_stages(const results::Case& owner) {
  std::string text;
  for (const std::string_view reason : kReasonsToSkip) {
    std::vector<results::SkippedStage> stages = owner.skipped_stages;
    std::erase_if(stages,
                  [&](const results::SkippedStage& stage) { return reason_to_skip(stage) != reason; });
    if (stages.empty()) continue;
    text += fmt::format("{}{} ({})", text.empty() ? "not checked: " : "; ", spans_of_stages(stages), reason);
  }
  return text;
}

std::string SuspectPasses::phrase() const {
  if (!are_several()) return names.empty() ? "" : names.front();
  return fmt::format("one of the {} passes from {} to {}", names.size(), names.front(), names.back());
}

std::vector<std::string> SuspectPasses::notes() const {
  if (!are_several()) return {};
  std::vector<std::string> lines{phrase() + " broke it; only the last of them was checked"};
  std::vector<std::string_view> steps;
  if (some_not_recorded) steps.emplace_back(R"(record with stages="all")");
  if (some_not_asked_for) steps.emplace_back("run with --stages all");
  if (!steps.empty()) lines.push_back(fmt::format("help: to find which, {}", fmt::join(steps, " and ")));
  return lines;
}

SuspectPasses suspect_passes_of(const results::Case& owner) {
  const std::vector<ListedStage> all = all_stages_of(owner);
  const auto bad = std::ranges::find(all, owner.first_bad_stage, &ListedStage::name);
  if (owner.first_bad_stage.empty() || bad == all.end()) return {};
  // A stage that could not be checked clears no pass either.
  const auto clears_its_pass = [&](const ListedStage& stage) {
    const results::Stage* checked = stage_named(owner, stage.name);
    return checked != nullptr && std::ranges::none_of(checked->findings, [](const results::Judged& judged) {
             return judged.severity == Severity::kUnchecked;
           });
  };
  auto first = bad;
  while (first - all.begin() > 1 && !clears_its_pass(*(first - 1))) --first;

  SuspectPasses suspects;
  for (auto stage = first; stage <= bad; ++stage) {
    suspects.names.emplace_back(stage->name);
    if (stage->skipped == nullptr) continue;
    (stage->skipped->recorded ? suspects.some_not_asked_for : suspects.some_not_recorded) = true;
  }
  return suspects;
}

}  // namespace flowverify::report
