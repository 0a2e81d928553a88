#include "report/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "report/coverage.h"
#include "report/escape.h"
#include "report/schedules.h"
#include "report/skipped_stages.h"

namespace flowverify::report {
namespace {

using results::Verdict;

constexpr size_t kSitesShown = 8;
constexpr size_t kCausesShown = 50;  // of one case
constexpr size_t kGapsShown = 6;     // likewise
constexpr size_t kSourceBytesShown = 200;

// The numbers of ANSI's colours.
enum class Ink : uint8_t { kBold = 1, kRed = 31, kGreen = 32, kYellow = 33, kBlue = 34, kCyan = 36 };

Ink ink_of(Verdict verdict) {
  return std::array{Ink::kGreen, Ink::kYellow, Ink::kRed}[static_cast<size_t>(verdict)];
}

Ink ink_of(const results::Judged& judged) {
  if (judged.standing != results::Judged::Standing::kCounts) return Ink::kCyan;
  return judged.severity == Severity::kError ? Ink::kRed : Ink::kYellow;
}

// All text goes through `add`, so none of it can steer a terminal or a CI runner.
class Screen {
 public:
  explicit Screen(Colour colour) : colour_(colour) {}

  Screen& add(std::string_view text) {
    text_ += replace_all(printable(text), "##[", "#\\x23[");
    return *this;
  }
  Screen& add(std::string_view text, Ink ink) {
    if (colour_ == Colour::kOn) text_ += fmt::format("\x1b[1;{}m", static_cast<int>(ink));
    add(text);
    if (colour_ == Colour::kOn) text_ += "\x1b[0m";
    return *this;
  }
  Screen& end_line() {
    text_.erase(text_.find_last_not_of(' ') + 1);
    const size_t first = text_.find_first_not_of(' ', line_start_);
    if (first != std::string::npos && text_.compare(first, 2, "::") == 0) text_.replace(first, 1, "\\x3a");
    text_ += '\n';
    line_start_ = text_.size();
    return *this;
  }
  void note(std::string_view text) { add("  ").add(text).end_line(); }

  std::string take() { return std::move(text_); }

 private:
  Colour colour_;
  std::string text_;
  size_t line_start_ = 0;
};

std::string source_of(const Site& site, const Sources& sources) {
  return replace_all(shortened(trimmed_line(sources, site.file, site.line), kSourceBytesShown), "\t", " ");
}

void show_sites(Screen& screen, std::span<const Site> sites, const Sources& sources) {
  const std::span<const Site> shown = sites.first(std::min(sites.size(), kSitesShown));
  size_t place_width = 0;
  size_t runner_width = 0;
  for (const Site& site : shown) {
    place_width = std::max(place_width, place_of(site).size());
    runner_width = std::max(runner_width, runner_of(site).size());
  }
  for (const Site& site : shown) {
    screen.add("  ").add("-->", Ink::kBlue);
    screen.add(fmt::format(" {:{}}   {:{}}   ", place_of(site), place_width, runner_of(site), runner_width));
    screen.add(source_of(site, sources)).end_line();
    // Sites that were reached by the same calls share one line for them.
    const bool is_last_alike = &site == &shown.back() || (&site + 1)->calls != site.calls;
    if (!site.calls.empty() && is_last_alike) screen.note("    called from " + site.calls);
  }
  if (shown.size() < sites.size()) screen.note("and " + counted(sites.size() - shown.size(), "more site"));
}

void show_finding(Screen& screen, const results::Judged& judged, const Sources& sources) {
  const Finding& finding = judged.finding;
  screen.add(fmt::format("{}[{}]", label_of(judged), name_of(finding.kind)), ink_of(judged));
  screen.add(": " + finding.message, Ink::kBold).end_line();
  show_sites(screen, finding.sites, sources);
  for (const std::string& note : finding.notes) screen.note(note);
  if (judged.standing == results::Judged::Standing::kWaived) screen.note("waived: " + judged.reason);
  if (judged.severity != severity_of(finding.kind)) screen.note("warnings are errors in this run");
}

void show_causes(Screen& screen, const results::Case& finished, const Sources& sources) {
  std::vector<Cause> causes = causes_of(finished);
  if (causes.size() > kCausesShown) {
    std::stable_partition(causes.begin(), causes.end(),
                          [](const Cause& cause) { return label_of(*cause.first) == "error"; });
  }
  for (const Cause& cause : std::span(causes).first(std::min(causes.size(), kCausesShown))) {
    show_finding(screen.end_line(), *cause.first, sources);
    if (finished.stages.size() > 1) screen.note(describe_stages(finished, cause.stages));
  }
  if (causes.size() > kCausesShown) {
    screen.end_line().add("and " + counted(causes.size() - kCausesShown, "more finding") +
                          "; --json lists all");
    screen.end_line();
  }
}

void show_unchecked(Screen& screen, const results::Case& finished) {
  for (const auto& [reason, stages] : stages_by_unchecked_reason(finished)) {
    screen.end_line().add("unchecked", Ink::kYellow).add(fmt::format(": {}", reason), Ink::kBold).end_line();
    if (finished.stages.size() > 1) screen.note(describe_stages(finished, stages));
  }
}

void show_blame(Screen& screen, const results::Case& failed, const Sources& sources) {
  screen.add("first bad stage", Ink::kRed).add(": " + failed.first_bad_stage, Ink::kBold);
  if (failed.blame && !failed.blame->last_good_stage.empty()) {
    screen.add(fmt::format(" (the last good one is {})", failed.blame->last_good_stage));
  }
  screen.end_line();
  const SuspectPasses suspects = suspect_passes_of(failed);
  for (const std::string& note : suspects.notes()) screen.note(note);
  if (!failed.blame) return;
  const results::Blame& blame = *failed.blame;
  if (!blame.site.file.empty()) show_sites(screen, {&blame.site, 1}, sources);
  if (!blame.body.empty()) {
    screen.note(blame.call < 0 ? "in " + blame.body
                               : fmt::format("in call {} of {}", blame.call, blame.body));
  }
  if (!blame.operation.empty()) screen.note("the first operation that differs: " + blame.operation);
  if (!blame.detail.empty()) screen.note(blame.detail);
  if (!blame.changes.empty()) screen.note(suspects.are_several() ? "what they changed:" : "what it changed:");
  for (const std::string& change : blame.changes) screen.note("  " + change);
}

// Of each output that is not exact, in its worst stage.
std::string overall_errors_text(const results::Case& finished) {
  std::map<std::string, double> worst;
  for (const results::Stage& stage : finished.stages) {
    for (const auto& [tensor, rms] : overall_errors(stage)) worst[tensor] = std::max(worst[tensor], rms);
  }
  std::string text;
  for (const auto& [tensor, rms] : worst) {
    if (rms > 0) text += fmt::format("{} {} {:.3g}", text.empty() ? "  rms error:" : ",", tensor, rms);
  }
  return text;
}

void show_coverage(Screen& screen, const results::Case& finished, const Sources& sources, size_t most_gaps) {
  if (const std::string runs = describe_runs(finished); !runs.empty()) screen.note(runs);
  const BriefGaps gaps = brief_gaps_of(finished, most_gaps);
  for (const Gap& gap : gaps.listed) {
    const Site site{.file = gap.file, .line = gap.line};
    const std::string source = source_of(site, sources);
    screen.add("  ").add("not covered", gap.in_protocol ? Ink::kYellow : Ink::kCyan);
    screen.add(
        fmt::format(": {}{}: {}", place_of(site), source.empty() ? "" : " `" + source + "`", gap.message));
    screen.end_line();
  }
  for (const std::string& line : gaps.rest) screen.note(line);
}

void show_heading(Screen& screen, const results::Case& finished) {
  if (!finished.input_error.empty()) {
    screen.add("REFUSED", Ink::kRed).add("  " + finished.name).end_line();
    return;
  }
  constexpr std::array<std::string_view, 3> kWords{"PASS", "UNCHECKED", "FAIL"};
  screen.add(kWords[static_cast<size_t>(finished.verdict)], ink_of(finished.verdict));
  if (finished.verdict == Verdict::kPass && is_sampled(finished)) screen.add(" (sampled)", Ink::kYellow);
  const std::string schedules = describe_schedules(finished);
  screen.add(fmt::format("  {}  ({}, {}, {}{:.2f} s)", finished.name, counted(finished.ranks, "rank"),
                         describe_stage_count(finished), schedules.empty() ? "" : schedules + ", ",
                         finished.seconds));
  if (finished.verdict != Verdict::kFail) screen.add(overall_errors_text(finished));
  screen.end_line();
  if (!finished.skipped_stages.empty()) screen.note(describe_skipped_stages(finished));
}

}  // namespace

std::string case_text(const results::Case& finished, Colour colour) {
  Screen screen(colour);
  const Sources sources(finished);
  show_causes(screen, finished, sources);
  show_unchecked(screen, finished);
  if (finished.stages.size() > 1 && !finished.first_bad_stage.empty()) {
    show_blame(screen.end_line(), finished, sources);
  }
  const bool reproduce =
      finished.verdict != Verdict::kPass && finished.input_error.empty() && !finished.command.empty();
  const std::string& trigger = finished.exploration.trigger;
  if (reproduce || !finished.notes.empty() || !trigger.empty()) screen.end_line();
  for (const std::string& note : finished.notes) screen.add("note", Ink::kCyan).add(": " + note).end_line();
  if (!trigger.empty()) screen.add("trigger", Ink::kRed).add(": " + trigger, Ink::kBold).end_line();
  if (reproduce) screen.add("to reproduce: " + finished.command).end_line();
  const std::string details = screen.take();

  Screen heading(colour);
  show_heading(heading, finished);
  if (finished.input_error.empty()) show_coverage(heading, finished, sources, kGapsShown);
  return heading.take() + details + (details.empty() ? "" : "\n");
}

std::string input_error_text(const results::Case& refused, Colour colour) {
  Screen screen(colour);
  screen.add("error", Ink::kRed).add(": ");
  for (const std::string_view line : split_lines(refused.input_error)) screen.add(line).end_line();
  return screen.take();
}

std::string prints_text(const results::Case& finished) {
  Screen screen(Colour::kOff);
  for (const std::string& print : finished.prints) {
    const std::string lines = replace_all(print, "\t", " ") + '\n';
    for (const std::string_view line : split_lines(lines)) screen.add(line).end_line();
  }
  return screen.take();
}

std::string summary_text(const results::Results& results, Colour colour) {
  constexpr std::array<std::string_view, 4> kOutcomes{"passed", "unchecked", "failed", "refused"};
  std::array<int, kOutcomes.size()> counts{};
  for (const results::Case& each : results.cases) {
    ++counts[each.input_error.empty() ? static_cast<size_t>(each.verdict) : counts.size() - 1];
  }
  std::string tally;
  for (size_t outcome = counts.size(); outcome-- > 0;) {
    if (counts[outcome] > 0)
      tally += fmt::format("{}{} {}", tally.empty() ? "" : ", ", counts[outcome], kOutcomes[outcome]);
  }
  tally += sampled_passes(results);  // The passes come last.
  if (!results.skipped.empty()) tally += fmt::format(", {} skipped", results.skipped.size());
  Screen screen(colour);
  for (const results::Skipped& skipped : results.skipped)
    screen.add("SKIPPED", Ink::kCyan).add(fmt::format("  {}  ({})", skipped.name, skipped.reason)).end_line();
  for (const std::string& warning : results.warnings)
    screen.add("warning", Ink::kYellow).add(": " + warning).end_line();
  screen.add(counted(results.cases.size() + results.skipped.size(), "case") + (tally.empty() ? "" : ": "));
  screen.add(tally, counts.back() > 0 ? Ink::kRed : ink_of(results.verdict));
  return screen.add(fmt::format(" in {:.2f} s", results.seconds)).end_line().take();
}

std::string finding_text(const results::Judged& judged, const Sources& sources) {
  Screen screen(Colour::kOff);
  show_finding(screen, judged, sources);
  return screen.take();
}

std::string coverage_text(const results::Case& finished, const Sources& sources) {
  Screen screen(Colour::kOff);
  show_coverage(screen, finished, sources, kCausesShown);
  return screen.take();
}

std::string blame_text(const results::Case& failed, const Sources& sources) {
  Screen screen(Colour::kOff);
  show_blame(screen, failed, sources);
  return screen.take();
}

}  // namespace flowverify::report
