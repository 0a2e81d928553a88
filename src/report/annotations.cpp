#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/coverage.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/schedules.h"
#include "report/skipped_stages.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

std::string command_data(std::string_view text) {
  return replace_all(replace_all(printable_lines(text), "%", "%25"), "\n", "%0A");
}

std::string command_property(std::string_view text) {
  return replace_all(replace_all(command_data(text), ":", "%3A"), ",", "%2C");
}

class Annotator {
 public:
  Annotator(const results::Case& finished, const FindPath& find_path)
      : case_(finished), find_path_(find_path) {}

  void add(std::string_view level, const Site& site, std::string_view title, std::string message) {
    const std::string path = site.file.empty() ? "" : find_path_(site.file);
    std::string place = path.empty() ? "" : fmt::format("file={},", command_property(path));
    if (site.line > 0 && !path.empty()) place += fmt::format("line={},", site.line);
    if (site.line > 0 && path.empty()) message += "\nat " + place_of(site);
    if (!site.calls.empty()) message += "\ncalled from " + site.calls;
    lines_ +=
        fmt::format("::{} {}title={}::{}\n", level, place, command_property(title), command_data(message));
  }

  void add_cause(const Cause& cause) {
    const Finding& finding = cause.first->finding;
    const std::string_view label = label_of(*cause.first);
    if (label == "expected") return;
    // What is unchecked fails the job, so it is an error too.
    const std::string_view level = label == "warning" ? "warning" : label == "waived" ? "notice" : "error";
    const std::string title = fmt::format("{}{} in {}", label == "unchecked" ? "unchecked: " : "",
                                          name_of(finding.kind), case_.name);
    std::string message = finding.message;
    for (const std::string& note : finding.notes) message += '\n' + note;
    if (label == "waived") message += "\nwaived: " + cause.first->reason;
    if (case_.stages.size() > 1) message += '\n' + describe_stages(case_, cause.stages);
    if (label == "error" && !case_.exploration.trigger.empty())
      message += "\ntrigger: " + case_.exploration.trigger;
    explains_unchecked_ = explains_unchecked_ || label == "unchecked";

    if (finding.sites.empty()) add(level, {}, title, message);
    std::set<std::string> places;
    for (const Site& site : finding.sites) {
      if (places.insert(place_of(site) + '\n' + site.calls).second) add(level, site, title, message);
    }
  }

  // The reasons that no finding gives. They belong to no line, so they go on the kernel's file.
  void add_unchecked() {
    const Site kernel{.file = case_.sources.empty() ? "" : case_.sources.front().name};
    const std::string title = "unchecked: " + case_.name;
    for (const auto& [reason, stages] : stages_by_unchecked_reason(case_)) {
      const std::string where = case_.stages.size() > 1 ? '\n' + describe_stages(case_, stages) : "";
      add("error", kernel, title, std::string(reason) + where);
      explains_unchecked_ = true;
    }
    if (case_.verdict == results::Verdict::kUnchecked && !explains_unchecked_)
      add("error", kernel, title, why_case_is_unchecked(case_));
  }

  void add_samples() {
    std::map<int64_t, std::vector<int>> stages_by_count;
    for (int stage = 0; stage < case_.stages.size(); ++stage) {
      const results::Schedules& schedules = schedules_of(case_, case_.stages[stage]);
      if (schedules.sampled) stages_by_count[schedules.explored].push_back(stage);
    }
    for (const auto& [count, stages] : stages_by_count) {
      const std::string where = case_.stages.size() > 1 ? '\n' + describe_stages(case_, stages) : "";
      add("notice", {}, "sampled: " + case_.name,
          sampling_note({.explored = count, .sampled = true}) + where);
    }
  }

  // GitHub shows only the first few notices of a step, so the gaps that matter most come first.
  void add_coverage() {
    constexpr size_t kMostGaps = 10;
    const BriefGaps gaps = brief_gaps_of(case_, kMostGaps);
    for (const Gap& gap : gaps.listed)
      add("notice", {.file = gap.file, .line = gap.line}, "not covered in " + case_.name, gap.message);
    std::string runs = describe_runs(case_);
    for (const std::string& line : gaps.rest) runs += '\n' + line;
    if (!runs.empty()) add("notice", {}, "coverage of " + case_.name, runs);
  }

  std::string take() { return std::move(lines_); }

 private:
  const results::Case& case_;
  const FindPath& find_path_;
  bool explains_unchecked_ = false;
  std::string lines_;
};

}  // namespace

std::string github_warning(const std::string& message) {
  return fmt::format("::warning title=flowverify-dist::{}\n", command_data(message));
}

std::string github_annotations(const results::Case& finished, const FindPath& find_path) {
  Annotator lines(finished, find_path);
  for (const Cause& cause : causes_of(finished)) lines.add_cause(cause);
  if (!finished.input_error.empty()) {
    lines.add("error", {}, finished.name, finished.input_error);
    return lines.take();
  }
  const bool passed = finished.verdict == results::Verdict::kPass;
  for (const std::string& note : finished.notes)
    lines.add(passed ? "notice" : "warning", {}, finished.name, note);
  lines.add_samples();
  lines.add_coverage();
  if (passed) return lines.take();
  lines.add_unchecked();
  if (finished.blame && !finished.blame->operation.empty()) {
    lines.add("error", finished.blame->site,
              fmt::format("{} breaks {}", suspect_passes_of(finished).phrase(), finished.name),
              fmt::format("the first operation that differs: {}\n{}", finished.blame->operation,
                          finished.blame->detail));
  }
  return lines.take();
}

}  // namespace flowverify::report
