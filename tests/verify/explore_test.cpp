#include <gmock/gmock.h>

#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using results::Verdict;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

using Search = InFolder;

// Each rank counts its tokens for each expert, and then does what the test says with `n`, the count of expert
// 0.
std::string counting(const std::string& body, const std::string& settings = "param T = 40") {
  return settings + R"(
kernel k(in logits: f32[T, 8], out y: f32[1]) {
  counter c
  best, expert = topk(logits, 1)
  n = i64(sum(i32(expert == 0)))
  y[:] = 1
  )" + body +
         R"(
}
reference { y[:] = 1 })";
}

Options exploring(int64_t runs) { return {.selection = {.explore = runs}}; }

TEST_F(Search, HasNothingToDoIfNoInputSteers) {
  const results::Exploration report = run(kShift).exploration;
  EXPECT_EQ(report.runs, 0);
  EXPECT_TRUE(report.every_input);
}

TEST_F(Search, ClaimsEveryInputOnlyForAProof) {
  EXPECT_FALSE(run(without_reference(kShift)).exploration.every_input);
  EXPECT_FALSE(run(counting("if n > 50 { barrier }"), "", exploring(0)).exploration.every_input);
  const results::Exploration constant =
      run(counting("if n > 50 { barrier }"), "inputs.logits = { distribution = 'constant' }").exploration;
  EXPECT_FALSE(constant.every_input);
  EXPECT_THAT(constant.summary, HasSubstr("logits may steer"));
}

TEST_F(Search, FindsAHotExpertAndShrinksTheRanks) {
  const results::Case result = run(counting("assert n < 30"), "", {}, 5);
  EXPECT_EQ(result.verdict, Verdict::kFail);
  EXPECT_EQ(result.ranks, 2);
  EXPECT_EQ(result.exploration.trigger, "all tokens go to expert 0");
  EXPECT_THAT(result.command, EndsWith("k.toml --trigger 'logits: hot 0'"));
}

TEST_F(Search, KeepsTheRanksThatACaseFixes) {
  EXPECT_EQ(run(counting("assert n < 30"), "ranks = 3").ranks, 3);
}

TEST_F(Search, DoesNotShrinkIntoAnotherFault) {
  const results::Case result = run(counting("assert n < 30 and ranks > 2"), "", {}, 4);
  EXPECT_EQ(result.ranks, 3);
  EXPECT_EQ(result.exploration.trigger, "all tokens go to expert 0");
}

TEST_F(Search, MakesNoMoreRunsThanAsked) {
  EXPECT_EQ(run(counting("assert n < 30"), "", exploring(0)).verdict, Verdict::kPass);
  EXPECT_EQ(run(counting("assert n < 50"), "explore = 7").exploration.runs, 7);
}

TEST_F(Search, SteersToOneCountAmongHundreds) {
  const results::Case result = run(counting("assert n != 437", "param T = 700"), "", {}, 2);
  EXPECT_EQ(result.verdict, Verdict::kFail);
  EXPECT_THAT(result.exploration.trigger, HasSubstr("0 to 436 go to expert 0"));
}

TEST_F(Search, SteersToOneLengthAndGivesTheLeastThatFails) {
  const auto trigger_of = [&](const std::string& test) {
    return run("input n: uniform(0, 100000)\nkernel k(in n: i32[1], out y: f32[1]) { y[:] = 1; assert " +
                   test + " }\nreference { y[:] = 1 }",
               "", {}, 1)
        .exploration.trigger;
  };
  EXPECT_THAT(trigger_of("n[0] != 31337"), HasSubstr("31337"));
  EXPECT_EQ(trigger_of("n[0] < 99990"), "every element of n is 99990");
}

TEST_F(Search, NeedsASizeAndARoutingTogether) {
  const results::Case result = run(counting("assert n <= 50", "param T = 4 in 1..200"), "", {}, 2);
  EXPECT_EQ(result.exploration.trigger, "T = 51, and all tokens go to expert 0");
  EXPECT_THAT(result.command, HasSubstr("--param T=51"));
}

TEST_F(Search, KeepsToRangesAndRequirementsAndGivenValues) {
  const std::string kernel =
      counting("assert T < 64 and T >= 8 and T % 4 == 0", "param T = 16 in 8..64\nrequire T % 4 == 0");
  const results::Case result = run(kernel, "explore = 40", {}, 2);
  EXPECT_EQ(result.verdict, Verdict::kPass);
  EXPECT_THAT(result.exploration.summary, HasSubstr("T from 8 to 60"));
  EXPECT_EQ(run(counting("assert T == 9", "param T = 16 in 8..64"), "params.T = 9").verdict, Verdict::kPass);
}

TEST_F(Search, ATriggerInACaseRunsByItself) {
  const results::Case result =
      run(counting("assert n != 7"), "trigger = 'logits: only 0 rows 0..7 ranks 1'\nexplore = 0");
  EXPECT_THAT(kinds_in(result.stages.at(0)), ElementsAre("assertion"));
  EXPECT_THAT(run(kShift, "trigger = 'z: hot 0'").input_error, HasSubstr("no input that has a distribution"));
}

TEST_F(Search, MeetsWhatACaseExpectsAndWaives) {
  EXPECT_EQ(run(counting("assert n < 30"), "expect = ['assertion']").verdict, Verdict::kPass);
  const results::Case waived =
      run(counting("assert n < 30"), "explore = 5\n[[waiver]]\nkind = 'assertion'\nreason = 'known'");
  EXPECT_EQ(waived.verdict, Verdict::kPass);
  EXPECT_EQ(waived.exploration.runs, 5);
}

TEST_F(Search, AnInputThatNeverEndsIsUnchecked) {
  const results::Case result =
      run(counting("while n > 30 { y[:] = 1 }"), "explore = 3", {.max_steps = 2000}, 2);
  EXPECT_EQ(result.verdict, Verdict::kUnchecked);
  EXPECT_EQ(result.exploration.trigger, "all tokens go to expert 0");
}

TEST_F(Search, ASizeThatNeverEndsIsUnchecked) {
  const results::Case result =
      run(counting("while T > 5 { y[:] = 1 }", "param T = 4 in 1..9"), "explore = 3", {.max_steps = 2000}, 2);
  EXPECT_EQ(result.verdict, Verdict::kUnchecked);
  EXPECT_EQ(result.exploration.trigger, "T = 6");
}

TEST_F(Search, GivesNoTriggerForWhatIsUncheckedAnyway) {
  const auto undecided = [&](const std::string& result) {
    return run(R"(param T = 4 in 1..9
      launches 1
      kernel k(in x: f32[T], out y: f32[T]) {
        order dataflow; counter c
        a = signal(c @ rank, add 1)
        b = wait(c >= 1, reset) after a
        d = signal(c @ rank, add 2) after b
        e = wait(c >= 2, reset) after d
        signal(c @ rank, add 1) after e
        wait(c == 1, reset) after b
        y[:] = )" + result +
                   "\n}\nreference { y[:] = x }",
               "explore = 9", {}, 1);
  };
  const results::Case only_that = undecided("x");
  EXPECT_EQ(only_that.verdict, Verdict::kUnchecked);
  EXPECT_EQ(only_that.exploration.trigger, "");
  EXPECT_EQ(undecided("x + T // 8").exploration.trigger, "T = 8");
}

TEST_F(Search, ASizeThatIsRefusedIsUnchecked) {
  const results::Case result =
      run(counting("z = zeros(f32[T]).reshape(2, T / 2)", "param T = 4 in 4..6"), "explore = 9");
  EXPECT_EQ(result.verdict, Verdict::kUnchecked);
  EXPECT_THAT(result.stages.at(0).why_unchecked, HasSubstr("refused with T = 5"));
}

TEST_F(Search, RefusesABadRange) {
  EXPECT_THAT(run(counting("", "param T = 4 in 4..4")).input_error,
              HasSubstr("k.fv:1:16: 4..4 holds no value"));
  EXPECT_THAT(run(counting("", "param T = 0.5 in 0..4")).input_error,
              HasSubstr("only an integer can have a range"));
}

TEST_F(Search, DropsWhatTheReferenceRefuses) {
  const results::Case result =
      run(replaced(counting("assert n < 30"), "reference {",
                   "reference {\n assert sum(i32(argmax(logits, axis=1) == 0)) < 30\n"),
          "explore = 40");
  EXPECT_EQ(result.verdict, Verdict::kPass);
  EXPECT_GT(result.exploration.dropped, 0);
}

TEST_F(Search, DropsWhatLeavesTheReferenceNoNumber) {
  const results::Case result = run(R"(kernel k(in x: f32[8], out y: f32[8]) {
  if sum(abs(x)) > 0 { y[:] = x / sum(abs(x)) }
}
reference { y[:] = x / sum(abs(x)) })",
                                   "explore = 40");
  EXPECT_EQ(result.verdict, Verdict::kPass);
  EXPECT_GT(result.exploration.dropped, 0);
}

// The kernel takes the last of equal scores, and the reference the first.
constexpr const char* kLastOfTies = R"(
kernel k(in logits: f32[30, 2], in w: f32[2, 8], out y: f32[30, 8]) {
  for t in 0..30 {
    if logits[t, 1] >= logits[t, 0] { y[t] = w[1] } else { y[t] = w[0] }
  }
}
reference { y[:] = take(w, argmax(logits, axis=1), axis=0) })";

TEST_F(Search, DropsAnotherWayOfBreakingTies) {
  const results::Case result = run(kLastOfTies);
  EXPECT_EQ(result.verdict, Verdict::kPass) << result.exploration.trigger;
  EXPECT_GT(result.exploration.dropped, 0);
}

TEST_F(Search, DropsTiesBehindASigmoid) {
  const results::Case result = run(R"(kernel k(in x: f32[24], out y: i32[1]) {
  scores = sigmoid(x)
  best = 0
  for i in 0..24 { if scores[i] >= scores[best] { best = i } }
  y[0] = best
}
reference { y[0] = argmax(sigmoid(x), axis=0) })",
                                   "explore = 30");
  EXPECT_EQ(result.verdict, Verdict::kPass) << result.exploration.trigger;
  EXPECT_GT(result.exploration.dropped, 0);
}

TEST_F(Search, ASizeAloneIsHeldToTheUsualTolerance) {
  const results::Case result = run(R"(param N = 100 in 1..4097
input x: uniform(1, 2)
kernel k(in x: f32[N], out y: f32[1]) { y[:] = sum(x[:N - 1 if N > 3000 else N]) }
reference { y[:] = sum(x) })",
                                   "explore = 5", {}, 1);
  EXPECT_EQ(result.exploration.trigger, "N = 3001");
}

TEST_F(Search, AHangCountsThoughAGoldenIsInfinite) {
  const std::string kernel = counting("y[:] = 1 / f32(n)\n if n == 0 { wait(c >= 1) }", "param T = 200");
  const results::Case result =
      run(replaced(kernel, "reference { y[:] = 1 }",
                   "reference { y[:] = 1 / f32(sum(i32(argmax(logits, axis=1) == 0))) }"));
  EXPECT_THAT(kinds_in(result.stages.at(0)), ElementsAre("deadlock"));
}

TEST_F(Search, ReachesALargeValueThatCostsNothing) {
  EXPECT_EQ(run(counting("if EPOCH >= 65536 { wait(c >= 1) }", "param T = 4\nparam EPOCH = 0 in 0..70000"))
                .exploration.trigger,
            "EPOCH = 65536");
}

TEST_F(Search, SpeaksOfExpertsOnlyWhereTheInputIsTheScores) {
  EXPECT_THAT(run(replaced(counting("assert n < 30"), "topk(logits", "topk(-logits")).exploration.trigger,
              ::testing::AllOf(HasSubstr("logits"), ::testing::Not(HasSubstr("expert"))));
}

TEST_F(Search, DropsTheRoundingOfEqualTerms) {
  const results::Case result = run(R"(kernel k(in x: f32[3000], out y: f32[1]) {
  total = zeros(f32[1])
  for i in 0..3000 { if x[i] != 0 { total += abs(x[i]) } }
  y[:] = total
}
reference { y[:] = f32(sum(f64(abs(x)))) })",
                                   "explore = 4\ninputs.x = { low = 0.1, high = 0.7 }", {}, 1);
  EXPECT_EQ(result.verdict, Verdict::kPass) << result.exploration.trigger;
  EXPECT_GT(result.exploration.dropped, 0);
}

TEST_F(Search, KeepsAZeroThatWasNeverWritten) {
  const results::Case result = run(R"(kernel k(in ids: i32[64], out y: i32[2]) {
  for e in 0..2 {
    n = sum(i32(ids == e))
    if n > 0 { y[e] = n }
  }
}
reference { for e in 0..2 { y[e] = sum(i32(ids == e)) } })",
                                   "inputs.ids = { high = 2 }");
  EXPECT_THAT(kinds_in(result.stages.at(0)), ElementsAre("mismatch"));
}

TEST_F(Search, BlamesTheStageThatOnlyATriggerBreaks) {
  write("tiled.fv", counting("if n > 30 { y[:] = 2 }"));
  const results::Case result = run(counting(""), "stages = ['tiled.fv']");
  EXPECT_EQ(result.first_bad_stage, "tiled");
}

TEST_F(Search, ListsOfRanksAndSeedsSweep) {
  const std::string path = write("k.fv", std::string("require ranks != 3\n") + kShift);
  const results::Results results =
      run_on(4, {.selection = {.paths = {path}, .ranks = {2, 3, 4}, .seeds = {7, 8}}});
  std::vector<std::string> names;
  names.reserve(results.cases.size());
  for (const results::Case& result : results.cases) names.push_back(result.name);
  EXPECT_THAT(names,
              ElementsAre("k-ranks=2-seed=7", "k-ranks=2-seed=8", "k-ranks=4-seed=7", "k-ranks=4-seed=8"));
  EXPECT_EQ(results.skipped.size(), 2);
  EXPECT_THAT(results.cases[1].command, ::testing::AllOf(HasSubstr("-n 2 "), EndsWith("--seed 8")));
}

}  // namespace
}  // namespace flowverify::verify
