#include <fmt/core.h>

#include <algorithm>

#include "report/escape.h"
#include "report/schedules.h"
#include "report/skipped_stages.h"
#include "report/terminal.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

struct TestCase {
  std::string name;
  double seconds = 0;
  std::string_view outcome;  // the element that says it did not pass, or empty
  std::string type;
  std::string message;
  std::string details;
};

// A parser turns line breaks and tabs in an attribute into spaces.
std::string attribute(std::string_view text) {
  return replace_all(replace_all(markup_text(text), "\n", "&#10;"), "\t", "&#9;");
}

TestCase test_of_stage(const results::Case& owner, const results::Stage& stage, const Sources& sources) {
  TestCase test{stage.name, stage.seconds};
  if (const std::string note = sampling_note(schedules_of(owner, stage)); !note.empty())
    test.details = note + '\n';
  for (const results::Judged& judged : stage.findings) test.details += finding_text(judged, sources);
  if (!stage.why_unchecked.empty()) test.details += fmt::format("unchecked: {}\n", stage.why_unchecked);
  if (owner.verdict == results::Verdict::kPass || stage.verdict == results::Verdict::kPass) return test;

  const bool failed = std::ranges::count(stage.findings, "error", label_of) > 0;
  const auto reason = std::ranges::find(stage.findings, failed ? "error" : "unchecked", label_of);
  if (reason != stage.findings.end()) {
    test.type = name_of(reason->finding.kind);
    test.message = reason->finding.message;
  } else if (stage.why_unchecked.empty() ||
             (stage.verdict == results::Verdict::kFail && owner.verdict == results::Verdict::kFail)) {
    return test;  // all that it found was expected
  } else {
    test.type = "unchecked";
    test.message = stage.why_unchecked;
  }
  // CI servers show a skipped test as a success, and what is unchecked must never pass.
  test.outcome = failed ? "failure" : "error";
  if (stage.name == owner.first_bad_stage && (owner.blame || suspect_passes_of(owner).are_several()))
    test.details += blame_text(owner, sources);
  if (!owner.exploration.trigger.empty())
    test.details += fmt::format("trigger: {}\n", printable(owner.exploration.trigger));
  if (!owner.command.empty()) test.details += fmt::format("to reproduce: {}\n", printable(owner.command));
  return test;
}

std::vector<TestCase> tests_of(const results::Case& owner) {
  const Sources sources(owner);
  std::vector<TestCase> tests;
  tests.reserve(owner.stages.size() + 1);
  for (const results::Stage& stage : owner.stages) tests.push_back(test_of_stage(owner, stage, sources));
  // A stage that was not checked gets no test, since CI servers would show even a skipped one as a success.
  if (!tests.empty() && !owner.skipped_stages.empty())
    tests.front().details +=
        fmt::format("note: {}; {}\n", describe_stage_count(owner), describe_skipped_stages(owner));
  for (const std::string& note : owner.notes) {
    if (!tests.empty()) tests.front().details += fmt::format("note: {}\n", note);
  }
  if (const std::string covered = coverage_text(owner, sources); !tests.empty() && !covered.empty())
    tests.front().details += "coverage:\n" + covered;
  if (!owner.input_error.empty()) {
    tests.push_back({"input", 0, "error", "input", owner.input_error, owner.input_error});
  } else if (owner.verdict == results::Verdict::kFail &&
             std::ranges::count(tests, "failure", &TestCase::outcome) == 0) {
    tests.push_back({"expectations", 0, "failure", "expectation",
                     owner.notes.empty() ? "the case did not find what it expects" : owner.notes.back(),
                     case_text(owner, Colour::kOff)});
  } else if (owner.verdict == results::Verdict::kUnchecked &&
             std::ranges::count(tests, "error", &TestCase::outcome) == 0) {
    tests.push_back(
        {"verdict", 0, "error", "unchecked", why_case_is_unchecked(owner), case_text(owner, Colour::kOff)});
  }
  return tests;
}

std::string totals_of(const std::vector<TestCase>& tests, double seconds) {
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(tests, outcome, &TestCase::outcome);
  };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests.size(),
                     count("failure"), count("error"), count("skipped"), seconds);
}

std::string test_element(const TestCase& test, std::string_view suite) {
  const std::string opening = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")",
                                          attribute(suite), attribute(test.name), test.seconds);
  if (test.outcome.empty() && test.details.empty()) return opening + "/>\n";
  const std::string_view child = test.outcome.empty() ? "system-out" : test.outcome;
  std::string attributes =
      test.outcome.empty() ? "" : fmt::format(R"( message="{}")", attribute(test.message));
  if (!test.type.empty()) attributes += fmt::format(R"( type="{}")", test.type);
  return fmt::format("{0}>\n      <{1}{2}>{3}</{1}>\n    </testcase>\n", opening, child, attributes,
                     markup_text(test.details));
}

}  // namespace

std::string junit_report(const results::Results& results) {
  std::string suites;
  std::vector<TestCase> all;
  const auto add_suite = [&](const std::string& name, const std::vector<TestCase>& tests, double seconds) {
    suites += fmt::format("  <testsuite name=\"{}\" {}>\n", attribute(name), totals_of(tests, seconds));
    for (const TestCase& test : tests) {
      suites += test_element(test, name);
      all.push_back({.outcome = test.outcome});
    }
    suites += "  </testsuite>\n";
  };
  for (const results::Case& each : results.cases) add_suite(each.name, tests_of(each), each.seconds);
  for (const results::Skipped& each : results.skipped)
    add_suite(each.name, {{"requirements", 0, "skipped", "", each.reason, each.reason}}, 0);
  TestCase warnings{"warnings"};
  for (const std::string& warning : results.warnings)
    warnings.details += fmt::format("warning: {}\n", warning);
  if (!results.warnings.empty()) add_suite("flowverify-dist", {warnings}, 0);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"flowverify-dist\" "
      "{}>\n{}</testsuites>\n",
      totals_of(all, results.seconds), suites);
}

}  // namespace flowverify::report
