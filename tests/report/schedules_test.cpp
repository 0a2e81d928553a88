// What each report says about the search of schedules.

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "base/file.h"
#include "report/csv.h"
#include "report/terminal.h"
#include "report/writers.h"

namespace flowverify::report {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr results::Schedules kProved{.explored = 1, .complete = true};
constexpr results::Schedules kAllSix{.explored = 6, .complete = true};
constexpr results::Schedules kSample{.explored = 64, .sampled = true};

results::Results searched(const std::vector<results::Schedules>& by_stage) {
  results::Case made{.name = "lock", .ranks = 2};
  for (const results::Schedules& schedules : by_stage)
    made.stages.push_back({.name = "s" + std::to_string(made.stages.size()), .schedules = schedules});
  return {.cases = {made}};
}

std::string heading_after(const std::vector<results::Schedules>& by_stage) {
  return case_text(searched(by_stage).cases[0], Colour::kOff);
}

std::string dense_json(const results::Results& results) {
  std::string text = json_report(results);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

TEST(SearchedSchedules, AreInTheHeadingUnlessOneRunProvedAll) {
  EXPECT_EQ(heading_after({kProved}), "PASS  lock  (2 ranks, 1 stage, 0.00 s)\n");
  EXPECT_EQ(heading_after({kAllSix}), "PASS  lock  (2 ranks, 1 stage, all 6 schedules, 0.00 s)\n");
  EXPECT_EQ(heading_after({kAllSix, kSample}),
            "PASS (sampled)  lock  (2 ranks, 2 stages, 64 schedules sampled, 0.00 s)\n");
  EXPECT_THAT(heading_after({kProved, kAllSix}), HasSubstr("all schedules, up to 6 in a stage"));
  EXPECT_THAT(heading_after({kSample, {.explored = 9, .sampled = true}}),
              HasSubstr("9 to 64 schedules sampled"));
  EXPECT_THAT(heading_after({kAllSix, {.explored = 3}}), Not(HasSubstr("schedules")));
}

TEST(SearchedSchedules, AreInTheJsonOfEveryStage) {
  EXPECT_THAT(dense_json(searched({kProved})),
              HasSubstr(R"("sampled":false,"schedules":{"explored":1,"complete":true})"));
  results::Results results = searched({kSample, {}});
  results.cases[0].stages[1].same_as = "s0";
  const std::string text = dense_json(results);
  EXPECT_THAT(text, testing::HasSubstr(R"(],"sampled":true,"skipped":)"));
  EXPECT_THAT(text, HasSubstr(R"("ranks":2,"verdict":"pass","sampled":true,)"));
  EXPECT_THAT(
      text,
      HasSubstr(R"("s1","verdict":"pass","sampled":true,"schedules":{"explored":64,"complete":false})"));
}

TEST(SearchedSchedules, ASampleIsMarkedInEveryReport) {
  const results::Results results = searched({kSample});
  EXPECT_THAT(summary_text(results, Colour::kOff), HasSubstr("1 case: 1 passed (1 sampled) in"));
  EXPECT_THAT(junit_report(results), HasSubstr("<system-out>sampled: only 64 schedules were run"));
  EXPECT_THAT(github_annotations(results.cases[0], {}),
              HasSubstr("::notice title=sampled%3A lock::sampled: only 64 schedules"));
  const std::string page = html_report(results, load_cost_model(""));
  EXPECT_THAT(page, HasSubstr("<title>flowverify-dist: pass (1 sampled)</title>"));
  EXPECT_THAT(page, HasSubstr(R"("schedules":"64 schedules sampled")"));

  const auto folder =
      std::filesystem::temp_directory_path() / ("flowverify-sample-" + std::to_string(getpid()));
  write_csv(results, folder, nullptr);
  EXPECT_THAT(read_text(folder / "lock/rank1/verify_graph_result_brief.csv", 1 << 20),
              testing::ContainsRegex("s0,.*64 schedules sampled,.*SAMPLED"));
  std::filesystem::remove_all(folder);
}

TEST(SearchedSchedules, ACompleteSearchIsNoSample) {
  const results::Results results = searched({kAllSix});
  EXPECT_THAT(summary_text(results, Colour::kOff) + junit_report(results), Not(HasSubstr("sampled")));
  EXPECT_EQ(github_annotations(results.cases[0], {}), "");
}

}  // namespace
}  // namespace flowverify::report
