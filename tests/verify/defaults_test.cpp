// What a job says beyond the answers of tests/answers: later launches, ranks, sweeps and waivers.

#include <gmock/gmock.h>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using results::Verdict;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Defaults = InFolder;

// It is right for one launch alone, and does not say so.
const std::string kOnce = "param N = 8" + kShift.substr(kShift.find('\n'));

TEST_F(Defaults, ALaterLaunchIsTriedUnlessSomeoneSaysHowManyThereAre) {
  const results::Case tried = run(kOnce);
  EXPECT_EQ(tried.verdict, Verdict::kPass);
  ASSERT_THAT(kinds_in(tried.stages.at(0)), ElementsAre("relaunch"));
  const Finding& finding = tried.stages[0].findings[0].finding;
  EXPECT_THAT(finding.message, HasSubstr("(race)"));
  EXPECT_THAT(finding.sites.at(0).context, HasSubstr("launch = "));
  EXPECT_EQ(tried.stages[0].comparisons.size(), 3);  // one for each rank, of the one launch

  EXPECT_THAT(kinds_in(run(kShift).stages.at(0)), IsEmpty());
  EXPECT_THAT(kinds_in(run(kOnce, "launches = 1").stages.at(0)), IsEmpty());
  EXPECT_THAT(kinds_in(run(kOnce, "", {.selection = {.launches = 1}}).stages.at(0)), IsEmpty());
  EXPECT_EQ(run(kOnce, "", {.warnings_as_errors = true}).verdict, Verdict::kFail);

  const results::Case asked = run(kShift, "launches = 1", {.selection = {.launches = 3}});
  EXPECT_THAT(kinds_in(asked.stages.at(0)), Contains("race"));
  EXPECT_THAT(asked.command, HasSubstr("--launches 3"));
}

TEST_F(Defaults, ALaterStageCanBreakLaterLaunches) {
  const std::string safe =
      replaced(replaced(kOnce, ">= 1", ">= launch + 1"), "y[:] = inbox", "y[:] = inbox; barrier");
  write("later.fv", kOnce);
  const results::Case result = run(safe, "stages = ['later.fv']");
  EXPECT_THAT(kinds_in(result.stages.at(0)), IsEmpty());
  EXPECT_THAT(kinds_in(result.stages.at(1)), ElementsAre("relaunch"));
}

TEST_F(Defaults, AReferenceThatIsWrongOnlyLaterDoesNotRefuseTheCase) {
  const results::Case result = run(replaced(kOnce, "% ranks]\n}", "% ranks + 9 * launch]\n}"));
  EXPECT_EQ(result.verdict, Verdict::kPass);
  EXPECT_THAT(result.stages.at(0).findings.at(0).finding.message, HasSubstr("could not be tried"));
}

TEST_F(Defaults, ARecordingCanBeLaunchedAgain) {
  const Options options{.selection = {.paths = {FLOWVERIFY_SOURCE_DIR "/configs/recordings/ring_sum"},
                                      .stages = {"first"},
                                      .launches = 2}};
  const results::Stage stage = run_on(4, options).cases.at(0).stages.at(0);
  EXPECT_EQ(stage.verdict, Verdict::kPass);
  EXPECT_THAT(stage.comparisons, Contains(::testing::Field(&results::Comparison::launch, 1)));
}

TEST_F(Defaults, AnyFallInRanksIsSaid) {
  const results::Case even = run("require ranks % 2 == 0\n" + kShift);
  EXPECT_EQ(even.verdict, Verdict::kPass);
  EXPECT_THAT(even.notes, ElementsAre("it ran on 2 of 3 ranks, since the file requires ranks % 2 == 0"));
  EXPECT_THAT(run(kShift, "ranks = 2").notes, IsEmpty());
}

TEST_F(Defaults, AProtocolOnOneRankPassesOnlyIfThatWasAsked) {
  const std::string program = "require 7 % ranks == 0\n" + kShift;
  const results::Case fallen = run(program, "", {.selection = {.protocol_only = true}});
  EXPECT_EQ(fallen.verdict, Verdict::kUnchecked);
  EXPECT_THAT(fallen.stages.at(0).why_unchecked, HasSubstr("run it with -n 7"));
  EXPECT_THAT(fallen.command, HasSubstr("-n 3"));
  EXPECT_EQ(run(program, "", {.ranks_offered = 4}, 1).verdict, Verdict::kUnchecked);
  EXPECT_EQ(run(replaced(replaced(program, "  window", "  if ranks > 1 {\n  window"), "y[:] = inbox",
                         "y[:] = inbox } else { y[:] = x + x }"))
                .verdict,
            Verdict::kUnchecked);

  EXPECT_EQ(run(program, "", {}, 1).verdict, Verdict::kPass);
  EXPECT_EQ(run(program, "ranks = 1").verdict, Verdict::kPass);
  EXPECT_EQ(run("require ranks == 1\n" + kShift).verdict, Verdict::kPass);
  EXPECT_EQ(
      run("require 7 % ranks == 0\nkernel k(out y: f32[2]) { y[:] = 1 }\nreference { y[:] = 1 }").verdict,
      Verdict::kPass);
}

TEST_F(Defaults, ASweepSkipsWhatItsProgramExcludes) {
  write("k.fv", replaced(kShift, "kernel", "require N % ranks == 0\nkernel"));
  const std::string sweep = write("k.toml", "program = 'k.fv'\nranks = [2, 3]\nparams.N = [4, 6]");
  const results::Results results = run_on(3, {.selection = {.paths = {sweep}}});
  EXPECT_EQ(results.verdict, Verdict::kPass);
  EXPECT_EQ(results.cases.size(), 3);
  ASSERT_EQ(results.skipped.size(), 1);
  EXPECT_EQ(results.skipped[0].name, "k-ranks=3-N=4");
  EXPECT_THAT(results.skipped[0].reason, HasSubstr("requires N % ranks == 0"));

  EXPECT_THAT(
      run_on(3, {.selection = {.paths = {sweep}, .parameters = {{"N", int64_t{5}}}}}).cases.at(0).input_error,
      HasSubstr("no case of its sweep can run"));
  EXPECT_THAT(run_on(3, {.selection = {.paths = {write("one.toml", "program = 'k.fv'\nranks = 3")}}})
                  .cases.at(0)
                  .input_error,
              HasSubstr("does not hold on 3 ranks"));
}

TEST_F(Defaults, AWaiverThatMatchesNothingIsReported) {
  write("sound.fv", kShift);
  write("racy.fv", replaced(kShift, "put(", "async put("));
  const std::string suite = write("suite.toml", R"(include = ['sound.fv', 'racy.fv']
waiver = [
  {kind = 'race', at = 'racy.fv:7', reason = 'is used by one of the cases'},
  {kind = 'race', at = 'racy.fv:70', reason = 'names a line that has moved'},
  {kind = 'race', cases = 'renamed', reason = 'names a case that has gone'},
  {kind = 'race', cases = 'racy', reason = 'is not needed, but matches'},
])");
  const results::Results results = run_on(2, {.selection = {.paths = {suite}}});
  EXPECT_EQ(results.verdict, Verdict::kPass);
  EXPECT_THAT(results.warnings,
              ElementsAre(HasSubstr("suite.toml:4:3: this waiver matches no finding of kind race"),
                          HasSubstr("suite.toml:5:3: this waiver matches no case")));
  EXPECT_EQ(run_on(2, {.selection = {.paths = {suite}, .cases = {"racy"}}}).warnings.size(), 1);
}

TEST_F(Defaults, ProtocolOnlyNeedsNoGoldenThatCouldFail) {
  EXPECT_EQ(run(kShift, "tolerance.atol = 5").verdict, Verdict::kUnchecked);
  EXPECT_EQ(run(kShift, "tolerance.atol = 5\nprotocol_only = true").verdict, Verdict::kPass);
}

TEST_F(Defaults, PyptosRuleIsUncheckedOnValuesBelowItsTolerance) {
  EXPECT_EQ(run(kShift, "inputs.x.high = 1e-4", {.rule = compare::Rule::kPypto}).verdict,
            Verdict::kUnchecked);
  EXPECT_EQ(run(kShift, "inputs.x.high = 1e-4").verdict, Verdict::kPass);
}

TEST_F(Defaults, ALaterStageMustWriteWhatTheFirstWroteAndCouldFailToo) {
  const std::string source = "kernel k(in x: f32[8], out y: f32[8]) { y[0:4] = x[0:4]; y[4:8] = 0 }";
  write("later.fv", replaced(source, "; y[4:8] = 0", ""));
  write("alike.fv", source);
  EXPECT_THAT(run(source, "stages = ['later.fv']").stages.at(1).findings.at(0).finding.message,
              HasSubstr("y[4] on rank 0 is left unwritten, but stage source has 0"));
  EXPECT_EQ(run(source, "stages = ['alike.fv']").stages.at(1).verdict, Verdict::kPass);
  EXPECT_EQ(run(source, "stages = ['alike.fv']\ntolerance.atol = 5").stages.at(1).verdict,
            Verdict::kUnchecked);
}

TEST_F(Defaults, ANameThatLooksLikeAPatternPicksOnlyItsOwnCase) {
  write("k.fv", kShift);
  const std::string suite = write("suite.toml", "program = 'k.fv'\ncase = [{name = 'k*'}, {name = 'k1'}]");
  EXPECT_EQ(run_on(1, {.selection = {.paths = {suite}, .cases = {"k*"}}}).cases.size(), 1);
  EXPECT_EQ(run_on(1, {.selection = {.paths = {suite}, .cases = {"k?"}}}).cases.size(), 2);
}

}  // namespace
}  // namespace flowverify::verify
