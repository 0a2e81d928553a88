#include <gmock/gmock.h>

#include "flowverify/flowverify.h"
#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using results::Verdict;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Verdicts = InFolder;

std::string racy_shift() { return replaced(kShift, "put(", "async put("); }
std::string stuck_shift() { return replaced(kShift, ">= 1", ">= 2"); }

TEST_F(Verdicts, ASoundKernelPassesOnAnyNumberOfRanks) {
  for (const int ranks : {1, 2, 5}) {
    const results::Case result = run(kShift, "", {}, ranks);
    EXPECT_EQ(result.verdict, Verdict::kPass) << result.input_error;
    EXPECT_EQ(result.stages.at(0).comparisons.size(), ranks);
  }
}

TEST_F(Verdicts, AMismatchIsOneFindingThatNamesItsElementAndWriter) {
  const std::string program =
      replaced(kShift, "y[:] = inbox", "y[:] = inbox\n  if rank > 0 { y[2, 5] = 9 }\n  y[0] = inbox[0]");
  const results::Stage stage =
      run(program, "inputs.x = { distribution = 'constant', value = 1.5 }").stages.at(0);
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch", "same-inputs"));
  const Finding& finding = stage.findings[0].finding;
  EXPECT_EQ(finding.message, "y[2, 5] on rank 1 is 9, but the golden has 3");
  EXPECT_EQ(finding.sites.at(0).line, 11);
  EXPECT_THAT(finding.notes, Contains("also wrong on rank 2"));
  EXPECT_THAT(stage.rank_verdicts, ElementsAre(Verdict::kPass, Verdict::kFail, Verdict::kFail));
}

TEST_F(Verdicts, ADroppedTailIsSaidToHaveNoWriter) {
  const results::Stage stage = run(replaced(kShift, "y[:] = inbox", "y[0:3] = inbox[0:3]")).stages.at(0);
  ASSERT_THAT(kinds_in(stage), ElementsAre("mismatch"));
  EXPECT_THAT(stage.findings[0].finding.notes, Contains(HasSubstr("nothing writes this element")));
}

TEST_F(Verdicts, AnOutputWithNoGoldenIsUnchecked) {
  const std::string program = without_reference(kShift);
  EXPECT_EQ(run(program).verdict, Verdict::kUnchecked);
  EXPECT_THAT(run(program).stages.at(0).why_unchecked, HasSubstr("no golden for y"));
  EXPECT_EQ(run(program, "", {.selection = {.protocol_only = true}}).verdict, Verdict::kPass);
  EXPECT_EQ(run(replaced(kShift, "x + x", "x"), "protocol_only = true").verdict, Verdict::kFail);
}

TEST_F(Verdicts, OutputsOfAStuckRunAreNotCompared) {
  EXPECT_THAT(kinds_in(run(stuck_shift()).stages.at(0)), ElementsAre("deadlock"));
}

TEST_F(Verdicts, AnEndlessLoopIsUnchecked) {
  const results::Case result =
      run(replaced(kShift, "twice =", "while rank == 1 { fence }\n  twice ="), "", {.max_steps = 1000});
  EXPECT_EQ(result.verdict, Verdict::kUnchecked);
  EXPECT_THAT(kinds_in(result.stages.at(0)), ElementsAre("unsupported"));
}

TEST_F(Verdicts, AFaultyReferenceIsBadInput) {
  EXPECT_THAT(run(replaced(kShift, "(rank + ranks - 1) % ranks", "rank + 1")).input_error,
              HasSubstr("k.fv:13: the reference is faulty"));
}

TEST_F(Verdicts, LaunchesShareWindowsAndGetNewInputs) {
  const results::Case result = run(kShift, "launches = 2");
  EXPECT_THAT(kinds_in(result.stages.at(0)), Contains("race"));
  const auto& rows = result.stages[0].comparisons;
  EXPECT_NE(rows.at(0).want.statistics.mean, rows.at(1).want.statistics.mean);
}

TEST_F(Verdicts, AnExpectedFaultMustComeAndComeAlone) {
  EXPECT_EQ(run(racy_shift()).verdict, Verdict::kFail);
  const results::Case expected = run(racy_shift(), "expect = ['race']");
  EXPECT_EQ(expected.verdict, Verdict::kPass);
  EXPECT_EQ(expected.stages.at(0).verdict, Verdict::kFail);
  EXPECT_EQ(run(kShift, "expect = ['race']").verdict, Verdict::kFail);
  const std::string also_outside =
      replaced(racy_shift(), "y[:] = inbox", "y[:] = inbox\n  y[rank + 2] = inbox[0]");
  EXPECT_EQ(run(also_outside, "expect = ['race']").verdict, Verdict::kFail);
}

TEST_F(Verdicts, AWaiverPassesOnlyItsOwnFindingAndKeepsItListed) {
  const auto waiver = [](const std::string& kind, const std::string& at) {
    return "[[waiver]]\nreason = 'known'\nkind = '" + kind + "'\nat = '" + at + "'";
  };
  const results::Case waived = run(racy_shift(), waiver("race", "k.fv:7"));
  EXPECT_EQ(waived.verdict, Verdict::kPass);
  EXPECT_EQ(waived.stages.at(0).findings.at(0).reason, "known");
  EXPECT_EQ(run(racy_shift(), waiver("race", "k.fv:8")).verdict, Verdict::kFail);
  EXPECT_EQ(run(racy_shift(), waiver("race", ".fv")).verdict, Verdict::kFail);
  EXPECT_EQ(run(racy_shift(), waiver("mismatch", "k.fv")).verdict, Verdict::kFail);
  EXPECT_EQ(run(stuck_shift(), waiver("deadlock", "k.fv")).verdict, Verdict::kUnchecked);
}

// Each of the puts, from line 3 on, races with each of the reads that follow them.
std::string unrolled_race(int puts, int reads) {
  std::string text = "kernel k(in x: f32[4], out y: f32[4]) {\nwindow w: f32[4] = 0\n";
  for (int i = 0; i < puts; ++i) text += "put(x, w @ (rank + 1) % ranks)\n";
  for (int i = 0; i < reads; ++i) text += "v = w + 1\n";
  return text + "y[:] = x\n}\nreference { y[:] = x }";
}

std::string race_waivers(int first_line, int last_line) {
  std::string text;
  for (int line = first_line; line <= last_line; ++line)
    text += "[[waiver]]\nreason = 'known'\nkind = 'race'\nat = 'k.fv:" + std::to_string(line) + "'\n";
  return text;
}

TEST_F(Verdicts, AWaivedLineOfManyThatRaceHidesNoOtherPair) {
  const auto standings = [&](int puts, int reads, const std::string& waivers) {
    const results::Case result = run(unrolled_race(puts, reads), waivers, {}, 2);
    std::string text = result.verdict == Verdict::kPass ? "pass:" : "fail:";
    for (const results::Judged& judged : result.stages.at(0).findings)
      text += judged.standing == results::Judged::Standing::kWaived ? " waived" : " counts";
    return text;
  };
  EXPECT_EQ(standings(20, 20, ""), "fail: counts");
  EXPECT_EQ(standings(20, 20, race_waivers(3, 3)), "fail: waived counts");
  EXPECT_EQ(standings(20, 20, race_waivers(9, 9)), "fail: counts waived");
  EXPECT_EQ(standings(20, 20, "[[waiver]]\nreason = 'known'\nkind = 'race'\nat = 'k.fv'"), "pass: waived");
  EXPECT_EQ(standings(1, 40, race_waivers(3, 3)), "pass: waived");
  EXPECT_EQ(standings(40, 2, race_waivers(43, 44)), "pass: waived");
  EXPECT_EQ(standings(40, 2, race_waivers(43, 43)), "fail: waived counts");
  // Only lines 3 and 42 are left, and the search may have left out that pair.
  EXPECT_EQ(standings(20, 20, race_waivers(4, 41)), "fail: waived counts");
}

// The wait on line 6 is a site of the first step's race. The other steps have no wait at all.
TEST_F(Verdicts, AWaiverForARelaxedWaitHidesNoOtherPair) {
  std::string text = "kernel k(in x: f32[4], out y: f32[4]) {\nwindow w: f32[20] = 0\ncounter c\n";
  for (int step = 0; step < 20; ++step) {
    const std::string element = "w[" + std::to_string(step) + "]";
    text += "put(x[0], " + element + " @ 1 - rank)\n";
    if (step == 0) text += "signal(c @ 1 - rank, add 1)\nwait(c >= 1, relaxed)\n";
    text += "v = " + element + " + 1\n";
  }
  text += "y[:] = x\n}\nlaunches 1\nreference { y[:] = x }";
  const results::Case result = run(text, race_waivers(6, 6), {}, 2);
  EXPECT_EQ(result.verdict, Verdict::kFail);
  const std::vector<results::Judged>& findings = result.stages.at(0).findings;
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].standing, results::Judged::Standing::kWaived);
  EXPECT_EQ(findings[1].finding.sites.at(0).line, 8);
  EXPECT_EQ(run(text, race_waivers(6, 6) + race_waivers(8, 45), {}, 2).verdict, Verdict::kPass);
}

std::string mismatch_waiver(int line) {
  return "[[waiver]]\nreason = 'known'\nkind = 'mismatch'\nat = 'k.fv:" + std::to_string(line) + "'\n";
}

TEST_F(Verdicts, AWaivedMismatchHidesNoOtherLine) {
  for (const std::string when : {"true", "rank == 1", "launch == 1"}) {
    const std::string program =
        "launches 2\nkernel k(in x: f32[4], out y: f32[4]) {\n  y[:] = x\n  y[0] = 100\n  if " + when +
        " { y[3] = 5 }\n}\nreference { y[:] = x }";
    EXPECT_EQ(run(program, mismatch_waiver(4)).verdict, Verdict::kFail) << when;
    EXPECT_EQ(run(program, mismatch_waiver(4) + mismatch_waiver(5)).verdict, Verdict::kPass) << when;
  }
}

TEST_F(Verdicts, AMissedGoldenHidesNothingThatAPassBreaks) {
  const std::string source = replaced(kShift, "y[:] = inbox", "y[:] = inbox\n  y[0, 0] = 100");
  write("later.fv", replaced(source, "x + x", "x"));
  const results::Case result = run(source, "stages = ['later.fv']\n" + mismatch_waiver(11));
  EXPECT_EQ(result.first_bad_stage, "later");
  EXPECT_THAT(result.stages.at(1).findings.at(0).finding.message, HasSubstr("but stage source has"));
}

TEST_F(Verdicts, AnExpectedFaultExcusesNothingInAStageThatLacksIt) {
  write("later.fv", replaced(kShift, "x + x", "x"));
  EXPECT_EQ(run(racy_shift(), "stages = ['later.fv']\nexpect = ['race']").verdict, Verdict::kFail);
}

TEST_F(Verdicts, AnExpectedFaultDoesNotMakeAWaivedDeadlockPass) {
  EXPECT_EQ(run(replaced(stuck_shift(), "  wait(", "  seen = inbox + 1\n  wait("),
                "expect = ['race']\n[[waiver]]\nreason = 'known'\nkind = 'deadlock'")
                .verdict,
            Verdict::kUnchecked);
}

TEST_F(Verdicts, AStoppedRunCannotMissWhatItExpects) {
  EXPECT_EQ(run(racy_shift(), "expect = ['race']", {.max_steps = 3}).verdict, Verdict::kUnchecked);
}

TEST_F(Verdicts, AReferenceThatDoesNotEndIsNeverSkipped) {
  const Options options{.selection = {.protocol_only = true}, .max_steps = 1000};
  EXPECT_EQ(
      run(replaced(kShift, "reference {", "reference {\n  while rank == 1 { n = 1 }"), "", options).verdict,
      Verdict::kUnchecked);
  EXPECT_THAT(
      run(replaced(kShift, "reference {", "reference {\n  if rank == 1 { return }"), "", options).input_error,
      HasSubstr("not every rank of the group reaches this collective"));
}

TEST_F(Verdicts, SettingsThatWouldCheckLessThanTheySayAreRefused) {
  write("later.fv", replaced(kShift, "launches 1", "launches 2"));
  EXPECT_THAT(run(kShift, "stages = ['later.fv']").input_error, HasSubstr("it has 2 launches"));
  EXPECT_THAT(run(kShift, "inputs.x.distribution = 'integers'").input_error, HasSubstr("need a 'high'"));
  EXPECT_THAT(run(kShift, "[[waiver]]\nreason = 'r'\nkind = 'race'\nat = ':9'").input_error,
              HasSubstr("FILE:LINE"));
}

TEST_F(Verdicts, ChoosingByNameKeepsAFileThatCannotBeRead) {
  write("ring.fv", kShift);
  write("more.toml", "programm = 'ring.fv'");
  const std::string suite = write("suite.toml", "include = ['ring.fv', 'more.toml']");
  EXPECT_THAT(run_on(2, {.selection = {.paths = {suite}, .cases = {"ring*"}}}).cases.at(1).input_error,
              HasSubstr("programm"));
}

TEST_F(Verdicts, AWarningFailsOnlyIfAsked) {
  const std::string program = replaced(kShift, "add 1", "add 2");
  EXPECT_EQ(run(program).verdict, Verdict::kPass);
  EXPECT_EQ(run(program, "", {.warnings_as_errors = true}).verdict, Verdict::kFail);
}

TEST_F(Verdicts, TheNarrowestToleranceGivenHolds) {
  const std::string program = "tolerance rtol = 0, atol = 0.5\n" + replaced(kShift, "x + x", "x + x + 0.25");
  EXPECT_EQ(run(program).verdict, Verdict::kPass);
  EXPECT_EQ(run(program, "tolerance.atol = 0.1").verdict, Verdict::kFail);
  EXPECT_EQ(run(program, "tolerance.atol = 0.1\ntolerance.y.atol = 0.3").verdict, Verdict::kPass);
}

TEST_F(Verdicts, NamesThatTheProgramLacksAreRefused) {
  EXPECT_THAT(run(kShift, "params.n = 1").input_error, HasSubstr("no parameter"));
  EXPECT_THAT(run(kShift, "tolerance.z.atol = 1").input_error, HasSubstr("no argument"));
  EXPECT_THAT(run(kShift, "inputs.y.high = 1").input_error, HasSubstr("declare it 'inout'"));
  EXPECT_THAT(run(kShift, "inputs.x.high = 'M'").input_error, HasSubstr("no parameter"));
}

TEST_F(Verdicts, OneBadCaseDoesNotLoseTheOthers) {
  const results::Results results =
      run_on(3, {.selection = {.paths = {write("syntax.fv", "kernel ("), path("missing.fv"),
                                         write("many.fv", "require ranks == 5\n" + kShift),
                                         write("few.fv", "require ranks == 2\n" + kShift)}}});
  EXPECT_THAT(results.cases.at(0).input_error, HasSubstr("syntax.fv:1:"));
  EXPECT_THAT(results.cases.at(1).input_error, HasSubstr("No such file"));
  EXPECT_THAT(results.cases.at(2).input_error, HasSubstr("flowverify-dist -n 5 " + path("many.fv")));
  EXPECT_EQ(results.cases.at(3).verdict, Verdict::kPass);
  EXPECT_EQ(results.cases.at(3).ranks, 2);
  EXPECT_EQ(results.verdict, Verdict::kUnchecked);
}

TEST_F(Verdicts, ThePublicApiGivesFindingsWithTheirLines) {
  const api::Report report =
      api::verify_in_process(2, {.cases = {write("stuck.fv", stuck_shift())}, .results_file = path("r.h5")});
  EXPECT_EQ(report.verdict, api::Verdict::kFail);
  const api::Finding& finding = report.cases.at(0).findings.at(0);
  EXPECT_EQ(finding.kind, "deadlock");
  EXPECT_EQ(finding.sites.at(0).line, 9);
  EXPECT_TRUE(std::filesystem::exists(path("r.h5")));
}

}  // namespace
}  // namespace flowverify::verify
