#include "report/coverage.h"

#include <gmock/gmock.h>

#include "report/terminal.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Kind = results::Coverage::Branch::Kind;

results::Case case_with_gaps() {
  results::Case covered{.name = "k", .ranks = 2, .command = "flowverify-dist k.fv"};
  covered.sources = {
      {"k.fv", "  if a {\n x = 1\n if N {\n y = 2\n if b {\n signal\n z = 3\n if c {\n wait\n"}};
  covered.stages = {{.name = "source", .schedules = {.explored = 1, .complete = true}}};
  covered.exploration = {.runs = 40, .summary = "no fault in 40 more runs"};
  covered.coverage.lines = {{"k.fv", 1, 2},
                            {"k.fv", 2, 0},
                            {"k.fv", 3, 2},
                            {"k.fv", 4, 0, true},
                            {"k.fv", 5, 2},
                            {"k.fv", 6, 0, false, "signal"},
                            {"k.fv", 7, 0},
                            {"k.fv", 8, 2},
                            {"k.fv", 9, 2, false, "wait"},
                            {"lib.fv", 1, 0, false, "put, fence"}};
  covered.coverage.branches = {{"k.fv", 1, 0, Kind::kLoop, false, {0, 2}, {2}},
                               {"k.fv", 3, 0, Kind::kIf, true, {0, 4}, {2}},
                               {"k.fv", 5, 0, Kind::kIf, false, {0, 6, "signal"}, {2}},
                               {"k.fv", 7, 0, Kind::kIf, false, {0}, {0}},
                               {"k.fv", 8, 0, Kind::kIf, false, {2, 9, "wait"}, {0}}};
  return covered;
}

TEST(Gaps, ThoseInTheProtocolComeFirstAndTakeTheirLines) {
  std::vector<std::string> said;
  for (const Gap& gap : gaps_of(case_with_gaps().coverage))
    said.push_back(place_of({0, gap.file, gap.line}) + " " + gap.message);
  EXPECT_THAT(said, ElementsAre("k.fv:5 never true, so the signal that it guards never ran (lines 6-7)",
                                "lib.fv:1 line 1 never ran, nor did the put and fence there",
                                "k.fv:8 always true, so the wait that it guards was never skipped",
                                "k.fv:1 never entered; line 2 never ran",
                                "k.fv:3 never true with these constants; line 4 never ran"));
}

TEST(Gaps, EveryReportOfAPassHasTheRunsAndTheGuard) {
  const results::Results results{.cases = {case_with_gaps()}};
  const FindPath same = [](const std::string& file) { return file; };
  for (const std::string& report :
       {case_text(results.cases[0], Colour::kOff), junit_report(results),
        html_report(results, load_cost_model("")), github_annotations(results.cases[0], same)}) {
    EXPECT_THAT(report,
                HasSubstr("41 runs reached 5 of 10 lines and 3 of 9 branches; no fault in 40 more runs"));
    EXPECT_THAT(report, HasSubstr("the signal that it guards never ran"));
  }
  EXPECT_THAT(case_text(results.cases[0], Colour::kOff),
              HasSubstr("not covered: k.fv:5 `if b {`: never true"));
  EXPECT_THAT(case_text(results.cases[0], Colour::kOff), Not(HasSubstr("k.fv:3")));
  EXPECT_THAT(json_report(results), HasSubstr("\"runs\": 41,"));
}

TEST(Gaps, EveryReportOfAFailureHasItsTriggerAndCalls) {
  results::Case failed = case_with_gaps();
  failed.verdict = failed.stages[0].verdict = results::Verdict::kFail;
  failed.first_bad_stage = "source";
  failed.exploration.trigger = "all tokens go to expert 0";
  const std::vector<Site> sites{{.file = "k.fv", .line = 6, .calls = "k.fv:20"},
                                {.file = "k.fv", .line = 6, .calls = "k.fv:21"}};
  failed.stages[0].findings = {{{FindingKind::kRace, "a race", sites}}};
  const results::Results results{.cases = {failed}};
  for (const std::string& report :
       {case_text(failed, Colour::kOff), junit_report(results), html_report(results, load_cost_model("")),
        json_report(results), github_annotations(failed, [](const std::string& file) { return file; })}) {
    for (const char* words : {"all tokens go to expert 0", "k.fv:20", "k.fv:21"})
      EXPECT_THAT(report, HasSubstr(words));
  }
  EXPECT_THAT(case_text(failed, Colour::kOff),
              HasSubstr("\ntrigger: all tokens go to expert 0\nto reproduce: "));
  EXPECT_THAT(case_text(failed, Colour::kOff), Not(HasSubstr("not covered")));
}

TEST(Lcov, AddsUpCasesAndKeepsNamesOnOneLine) {
  results::Case other;
  other.coverage.lines = {{"k.fv", 2, 5}, {"a\nend_of_record", 1, 1}};
  other.coverage.branches = {{"k.fv", 1, 0, Kind::kLoop, false, {5, 2}, {0}}};
  const std::string text =
      lcov_report({.cases = {case_with_gaps(), other}},
                  [](const auto&, const std::string& file) { return file == "k.fv" ? "kernels/k.fv" : ""; });
  EXPECT_THAT(
      text,
      HasSubstr("SF:kernels/k.fv\nBRDA:1,0,0,5\nBRDA:3,0,0,0\nBRDA:3,0,1,2\nBRDA:5,0,0,0\nBRDA:5,0,1,2\n"
                "BRDA:7,0,0,-\nBRDA:7,0,1,-\nBRDA:8,0,0,2\nBRDA:8,0,1,0\nBRF:9\nBRH:4\nDA:1,2\nDA:2,5\n"));
  EXPECT_THAT(text, HasSubstr("LF:9\nLH:6\nend_of_record\nSF:lib.fv\n"));
  EXPECT_THAT(text, HasSubstr("SF:a\\nend_of_record\n"));
}

}  // namespace
}  // namespace flowverify::report
