#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness.h"
#include "interp/recorder.h"

namespace flowverify::interp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each `clear(big)` is an effort of over 8,000 and takes little time. The allowance is 5,000,000, so 1,000
// of them are past it. Only rank 0 runs the code, which starts on line 2.
Ran with_big_window(const std::string& code, int64_t max_steps = limits::kDefaultSteps, int ranks = 2) {
  return {
      fmt::format("kernel k(in n: i32[1]) {{ window big: f32[2097152]; counter c; if rank == 0 {{\n{}\n}} }}",
                  code),
      ranks,
      {.max_steps = max_steps}};
}

TEST(LoopWatch, ALoopThatChangesNothingThatDecidesIsKnownToBeEndless) {
  for (const char* loop : {
           "i = 0; while i < 4 { clear(big) }",
           "i = 0; j = 0; while i < 4 { clear(big); j += 1 }",
           "i = 0; while i < 4 { clear(big); i += i64(n[0]) }",
           "i = 0; while true { clear(big); if i == 4 { break }; if i > 0 { i += 1 } }",
           "while n[0] == 0 { for j in 0..3 { clear(big) } }",
       }) {
    const Ran ran = with_big_window(loop);
    EXPECT_EQ(ran.ending(), Ending::kCutShort) << loop;
    EXPECT_THAT(ran.faults(0),
                ElementsAre(HasSubstr("unsupported:2: rank 0 was stopped in a loop without end")))
        << loop;
  }
}

TEST(LoopWatch, ALoopWithNoEndInSightIsStopped) {
  for (const char* loop : {
           "i = 0; while i != 3 { clear(big); i += 2 }",
           "i = 0; while i < 1000000000000 { clear(big); i += 1 }",
           "for i in 0..1000000000000 { clear(big) }",
           "i = 0; while i >= 0 { for j in 0..10 { clear(big) }; i += 1 }",
           "i = 0; while i >= 0 { parallel b in 0..2 { clear(big) }; i += 1 }",
           "parallel b in 0..4 { i = 0; while i >= 0 { clear(big); i += 1 } }",
           "while true { clear(big); signal(c @ 0, add 1); wait(c >= 1) }",
           "v = ones(f32[1]); while v[0] > 0 { clear(big); v[:] = v + 1 }",
       }) {
    const Ran ran = with_big_window(loop);
    EXPECT_THAT(ran.faults(0),
                ElementsAre(testing::AllOf(HasSubstr("unsupported:2:"), HasSubstr("no end in sight"))))
        << loop;
    EXPECT_LT(ran.traces[0].scopes.size(), 2500) << loop;
  }
}

TEST(LoopWatch, ALoopThatMakesProgressMayDoAnyAmountOfWork) {
  for (const char* loop : {
           "for i in 0..1000 { clear(big) }",
           "for i in 0..1000000000000 { clear(big); if i == 1000 { break } }",
           "i = 0; while i < 1000 { clear(big); i += 1 }",
           "i = 1000; while i != 0 { clear(big); i -= 1 }",
           "i = 0; done = 0; while done == 0 { clear(big); i += 1; if i >= 1000 { done = 1 } }",
           "while fetch_add(c @ 0, 1) < 100 { for j in 0..10 { clear(big) } }",
           "parallel b in 0..16 { i = 0; while i < 70 { clear(big); sync; i += 1 } }",
       }) {
    const Ran ran = with_big_window(loop);
    EXPECT_THAT(ran.faults(0), IsEmpty()) << loop;
    EXPECT_EQ(ran.ending(), Ending::kFinished) << loop;
  }
}

TEST(LoopWatch, ALoopWhoseProgressCannotBeSeenHasAnAllowance) {
  const auto counting_in_a_tensor = [](int iterations, int clears) {
    return fmt::format(
        "v = zeros(f32[1]); while v[0] < {} {{ for j in 0..{} {{ clear(big) }}; v[:] = v + 1 }}", iterations,
        clears);
  };
  EXPECT_EQ(with_big_window(counting_in_a_tensor(1000, 1)).ending(), Ending::kCutShort);
  EXPECT_EQ(with_big_window(counting_in_a_tensor(1000, 1), 2 * limits::kDefaultSteps).ending(),
            Ending::kFinished);
  // A few iterations are not held to it, and a loop that ends gives back what it took.
  EXPECT_EQ(with_big_window(counting_in_a_tensor(10, 100)).ending(), Ending::kFinished);
  EXPECT_EQ(with_big_window("for k in 0..3 { " + counting_in_a_tensor(400, 1) + " }").ending(),
            Ending::kFinished);
}

TEST(LoopWatch, AnAgentDoesNotPayForTheWorkOfOthers) {
  const Ran ran = with_big_window(R"(parallel b in 0..2 {
    if b == 0 {
      for i in 0..100 { for j in 0..10 { clear(big) }; sync }
    } else {
      v = zeros(f32[1])
      while v[0] < 100 { v[:] = v + 1; sync }
    }
  })");
  EXPECT_EQ(ran.ending(), Ending::kFinished);
}

TEST(LoopWatch, ALoopWithNoExitMayStillDeadlock) {
  const Ran ran =
      with_big_window("signal(c @ 0, add 300); i = 0; while true { clear(big); i += 1; wait(c >= i) }");
  EXPECT_EQ(ran.ending(), Ending::kStuck);
}

TEST(Steps, TheDefaultLimitHasRoomForAMillionExchanges) {
  const Ran ran(R"(kernel k(in x: f32[8]) {
    window w: f32[8]
    counter sent
    counter taken
    for i in 0..100 {
      put(x, w @ 1 - rank); signal(sent @ 1 - rank, add 1); wait(sent >= i + 1)
      v = w; signal(taken @ 1 - rank, add 1); wait(taken >= i + 1)
    }
  })",
                2, {.max_steps = limits::kDefaultSteps / 10'000});
  EXPECT_EQ(ran.ending(), Ending::kFinished);
}

TEST(Steps, MoreAgentsThanStepsAreNeverBegun) {
  const Ran ran("kernel k() { parallel b in 0..1000000000000 { n = b } }", 1);
  EXPECT_THAT(ran.faults(0), ElementsAre(HasSubstr("--max-steps")));
  EXPECT_EQ(ran.traces[0].scopes.size(), 1);
}

TEST(LoopWatch, ALoopWhoseProgressCannotBeSeenMayDoAsMuchArithmeticOnManyRanks) {
  for (const int ranks : {2, 64}) {
    const Ran ran =
        with_big_window("e = 1.0; while e > 0.01 { clear(big); e = e * 0.98 }", limits::kDefaultSteps, ranks);
    EXPECT_EQ(ran.ending(), Ending::kFinished) << ranks;
  }
}

TEST(Steps, ARoundCostsOnlyARankThatTakesAStepInIt) {
  const ir::Program program = fv::compile("kernel k() { }", "test.fv", {.ranks = 1}).kernel;
  Recorder busy(program, 0, limits::kDefaultSteps);
  Recorder idle(program, 0, limits::kDefaultSteps);
  for (int round = 0; round < 100; ++round) {
    busy.next_round();
    busy.spend(1);
    idle.next_round();
  }
  idle.spend(1);
  EXPECT_EQ(busy.spent().steps, 100);
  EXPECT_EQ(busy.spent().effort, 100 * idle.spent().effort);
  EXPECT_GT(idle.spent().effort, idle.spent().steps);
}

}  // namespace
}  // namespace flowverify::interp
