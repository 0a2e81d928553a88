#include <gmock/gmock.h>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using ::testing::HasSubstr;

class LaterStages : public InFolder {
 protected:
  results::Case run_stages(const std::string& source, const std::vector<std::string>& later,
                           const Options& options = {}) {
    std::string list;
    for (size_t i = 0; i < later.size(); ++i)
      list += "'" + write("pass" + std::to_string(i + 1) + ".fv", later[i]) + "',";
    return run(source, "stages = [" + list + "]", options);
  }

  static std::string verdicts_of(const results::Case& result) {
    std::string text = result.input_error;
    for (const results::Stage& stage : result.stages)
      text += stage.name + "=" + std::string(name_of(stage.verdict)) + " ";
    return text;
  }

  const std::string by_rows_ =
      replaced(kShift, "twice = x + x",
               "twice = zeros(f32[4, N])\n  for row in 0..4 {\n    twice[row] = x[row] + x[row]\n  }");
};

TEST_F(LaterStages, TheFirstBadOneIsNamed) {
  const results::Case result = run_stages(kShift, {by_rows_, replaced(by_rows_, ">= 1", ">= 2"), kShift});
  EXPECT_EQ(verdicts_of(result), "source=pass pass1=pass pass2=fail pass3=pass ");
  EXPECT_EQ(result.first_bad_stage, "pass2");
  ASSERT_TRUE(result.blame);
  EXPECT_EQ(result.blame->last_good_stage, "pass1");
  EXPECT_EQ(result.blame->site.line, 12);
}

TEST_F(LaterStages, WithNoGoldenTheyAreComparedWithTheFirst) {
  const results::Case result =
      run_stages(without_reference(kShift), {by_rows_, replaced(kShift, "x + x", "x * x")});
  EXPECT_EQ(verdicts_of(result), "source=unchecked pass1=pass pass2=fail ");
  EXPECT_THAT(result.stages.at(2).findings.at(0).finding.message, HasSubstr("but stage source has"));
}

// Its output should be 1, give or take 0.1.
std::string giving(const std::string& value) {
  return "tolerance rtol = 0, atol = 0.1\nkernel k(in x: f32[4], out y: f32[4]) {\n  y[:] = " + value +
         "\n}\nreference {\n  y[:] = 1\n}";
}

TEST_F(LaterStages, OneThatMatchesItsGoldenPassesHoweverTheFirstRounds) {
  EXPECT_EQ(verdicts_of(run_stages(giving("1.08"), {giving("0.92"), giving("1.15")})),
            "source=pass pass1=pass pass2=fail ");
}

TEST_F(LaterStages, TheFirstToMatchItsGoldenReplacesAWrongFirstStage) {
  const results::Case result = run_stages(giving("2"), {giving("1"), giving("2")});
  EXPECT_EQ(verdicts_of(result), "source=fail pass1=pass pass2=fail ");
  ASSERT_THAT(kinds_in(result.stages.at(2)), ::testing::ElementsAre("mismatch"));
  EXPECT_THAT(result.stages[2].findings[0].finding.message, HasSubstr("but the golden has 1"));
}

TEST_F(LaterStages, OnlyThoseAskedForAreListed) {
  const std::vector<std::string> later{replaced(kShift, "x + x", "x"), by_rows_};
  EXPECT_EQ(verdicts_of(run_stages(kShift, later, {.selection = {.stages = {"first"}}})), "source=pass ");
  EXPECT_EQ(verdicts_of(run_stages(kShift, later, {.selection = {.stages = {"pass2"}}})),
            "source=pass pass2=pass ");
}

TEST_F(LaterStages, TheSameProgramIsNotRunAgain) {
  const results::Case result = run(without_reference(kShift), "stages = ['k.fv']");
  EXPECT_EQ(verdicts_of(result), "source=unchecked k=pass ");
  EXPECT_EQ(result.stages.at(1).same_as, "source");
}

TEST_F(LaterStages, TheyMustTakeTheSameArguments) {
  EXPECT_THAT(run_stages(kShift, {replaced(kShift, "N = 8", "N = 9")}).input_error,
              HasSubstr("pass1.fv: its kernel takes"));
}

TEST_F(LaterStages, BlameFollowsAWrongValueBackToItsSender) {
  const std::string faulty =
      replaced(by_rows_, "x[row] + x[row]", "x[row] + x[row - (row == 2 and rank == 1)]");
  const results::Case result = run_stages(kShift, {by_rows_, faulty});
  ASSERT_TRUE(result.blame) << result.input_error;
  EXPECT_EQ(result.stages.at(2).findings.at(0).finding.sites.at(0).rank, 2);
  EXPECT_THAT(result.blame->site, ::testing::FieldsAre(1, path("pass2.fv"), 8, "row = 2", "", ""));
  EXPECT_EQ(result.blame->operation, "add");
}

TEST_F(LaterStages, BlamePassesOverNewPartialSums) {
  const std::string source = R"(kernel k(in x: f32[8, 64], out y: f32[8]) {
  total = sum(x, axis=1)
  y[:] = exp(total / 8)
})";
  const std::string split =
      replaced(source, "sum(x, axis=1)", "sum(x[:, 0:32], axis=1) + sum(x[:, 32:64], axis=1)");
  const results::Case result = run_stages(source, {replaced(split, "exp(", "exp2(")});
  ASSERT_TRUE(result.blame) << result.input_error;
  EXPECT_EQ(result.blame->operation, "exp2");
}

}  // namespace
}  // namespace flowverify::verify
