#include "verify/coverage.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "frontend/fv/compile.h"
#include "verify/harness.h"

namespace flowverify::verify {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A kernel whose body starts on line 4, after `functions`, which must have no line break.
std::string kernel_around(const std::string& body, const std::string& functions = "") {
  return "param N = 4\n" + functions + "\nkernel k() { counter c[2]\n" + body + "\n}\n";
}

results::Coverage coverage_over(const std::string& text, const std::vector<int64_t>& values_of_n = {4}) {
  results::Coverage merged;
  fabric::run_in_process(3, [&](fabric::Fabric& fabric) {
    CoverageTally tally;
    for (const int64_t n : values_of_n) {
      const ir::Program program = fv::compile(text, "k.fv", {.ranks = 3, .parameters = {{"N", n}}}).kernel;
      const interp::Arguments none;
      tally.add(program, interp::run(program, {&none, 1}, fabric));
    }
    results::Coverage own = tally.merge(fabric);
    if (fabric.rank() == 0) merged = std::move(own);
  });
  return merged;
}

std::map<int, int64_t> runs_by_line(const results::Coverage& coverage) {
  std::map<int, int64_t> runs;
  for (const results::Coverage::Line& line : coverage.lines) runs[line.line] = line.runs;
  return runs;
}

std::vector<int> lines_never_run(const results::Coverage& coverage) {
  std::vector<int> lines;
  for (const auto& [line, runs] : runs_by_line(coverage)) {
    if (runs == 0) lines.push_back(line);
  }
  return lines;
}

// Each is its line, and then for each way the times that it was gone and what it holds.
std::vector<std::string> branches_in(const results::Coverage& coverage) {
  std::vector<std::string> branches;
  branches.reserve(coverage.branches.size());
  for (const results::Coverage::Branch& branch : coverage.branches) {
    branches.push_back(fmt::format("{}: {}[{}] {}[{}]", branch.line, branch.taken.times, branch.taken.holds,
                                   branch.skipped.times, branch.skipped.holds));
  }
  return branches;
}

TEST(Coverage, SumsLinesAndWaysOverRanks) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(for i in 0..rank {
    signal(c[0] @ 0, add 1)
  }
  if rank == 0 {
    wait(c[0] >= 3)
  } else if rank > 7 {
    barrier()
  })"));
  EXPECT_EQ(runs_by_line(coverage),
            (std::map<int, int64_t>{{3, 3}, {4, 3}, {5, 3}, {7, 3}, {8, 1}, {9, 2}, {10, 0}}));
  EXPECT_THAT(branches_in(coverage),
              ElementsAre("4: 2[signal] 1[]", "7: 1[wait] 2[barrier]", "9: 0[barrier] 2[]"));
}

TEST(Coverage, ABlockedStatementIsReachedOnceAndWhatFollowsADeadlockNever) {
  const auto runs = runs_by_line(coverage_over(kernel_around("barrier()\nwait(c[0] >= 1)\nbarrier()")));
  EXPECT_EQ(runs, (std::map<int, int64_t>{{3, 3}, {4, 3}, {5, 3}, {6, 0}}));
}

TEST(Coverage, ABranchGuardsWhatItsJumpPassesOver) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(for i in 0..2 {
    barrier()
    if rank > 7 { continue }
    signal(c[0] @ rank, add 1)
    if rank > 8 { break }
  }
  if rank > 9 { return }
  wait(c[0] >= 2))"));
  EXPECT_THAT(branches_in(coverage),
              ElementsAre("6: 0[] 6[signal]", "8: 0[] 6[signal, barrier]", "10: 0[] 3[wait]"));
}

TEST(Coverage, TellsTheBranchesOfOneLineApart) {
  EXPECT_THAT(branches_in(coverage_over(kernel_around("if rank > 0 { if rank > 5 { quiet() } }"))),
              ElementsAre("4: 2[fence] 1[]", "4: 0[fence] 2[]"));
}

TEST(Coverage, RunsWithOtherParametersFillWhatConstantsLeftOut) {
  const std::string text = kernel_around(R"(if N > 64 {
    half = N // 2
    notify(c)
  }
  for i in 0..N % 4 {
    quiet()
  })",
                                         "fn notify(c) { signal(c[0] @ 0, add 1) }");
  const results::Coverage small = coverage_over(text);
  EXPECT_THAT(lines_never_run(small), ElementsAre(2, 5, 6, 9));
  for (const results::Coverage::Line& line : small.lines)
    EXPECT_EQ(line.left_out, line.runs == 0 && line.line != 9) << line.line;
  EXPECT_THAT(branches_in(small), ElementsAre("4: 0[signal] 3[]", "8: 0[fence] 3[]"));
  EXPECT_TRUE(small.branches.at(0).constant);

  const results::Coverage both = coverage_over(text, {4, 65});
  EXPECT_THAT(lines_never_run(both), IsEmpty());
  EXPECT_THAT(branches_in(both), ElementsAre("4: 3[signal] 3[]", "8: 3[fence] 3[]"));
}

TEST(Coverage, FoldedSourceInABlockThatNeverRanNeverRan) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(if rank > 7 {
    size = N * 2
    if N == 4 { quiet() }
    last = size
  })"));
  EXPECT_THAT(lines_never_run(coverage), ElementsAre(5, 6, 7));
  EXPECT_THAT(branches_in(coverage), ElementsAre("4: 0[fence] 3[]", "6: 0[fence] 0[]"));
}

TEST(Coverage, AssertionsSpinsAndUnusedFunctionsLeaveNoGap) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(assert rank < 3
  store(c[0] @ (rank + 1) % 3, 1)
  while load(c[0] @ rank) < 1 {
    memory_fence()
  }
  v = load(c[0] @ rank)
  while v < 1 {
    v = load(c[0] @ rank)
  }
  while true {
    if load(c[0] @ rank) == 1 { break }
  })",
                                                                 "fn unused() { barrier() }"));
  EXPECT_THAT(lines_never_run(coverage), IsEmpty());
  EXPECT_THAT(branches_in(coverage), IsEmpty());
  EXPECT_EQ(runs_by_line(coverage).at(6), 3);
}

// As in a recording whose compiler has copied the wait after the `if` into both of its sides.
TEST(Coverage, ABranchDoesNotGuardSourceThatIsOnBothSides) {
  const std::string text =
      kernel_around("if rank > 7 {\nsignal(c[0] @ 0, add 1)\nwait(c[0] >= 0)\n} else {\nwait(c[0] >= 0)\n}");
  for (const int32_t line_of_branch : {4, 0}) {
    ir::Program program = fv::compile(text, "k.fv", {}).kernel;
    for (ir::Statement& statement : program.statements) {
      if (std::holds_alternative<ir::Wait>(statement.action)) statement.where = {.line = 10};
      if (std::holds_alternative<ir::If>(statement.action)) statement.where.line = line_of_branch;
    }
    fabric::run_in_process(1, [&](fabric::Fabric& fabric) {
      CoverageTally tally;
      const interp::Arguments none;
      tally.add(program, interp::run(program, {&none, 1}, fabric));
      EXPECT_THAT(branches_in(tally.merge(fabric)),
                  ElementsAre(fmt::format("{}: 0[signal] 1[]", line_of_branch)));
    });
  }
}

TEST(Coverage, ASideThatOnlyNamesConstantsRunsWhenItIsTaken) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(if rank > 100 {
    peer = 0
  } else if rank == 0 {
    peer = 1
  } else {
    peer = 2
  }
  for i in 100..rank {
    a = 1
  }
  while rank > 100 {
    b = 1
  })"));
  EXPECT_EQ(runs_by_line(coverage),
            (std::map<int, int64_t>{
                {3, 3}, {4, 3}, {5, 0}, {6, 3}, {7, 1}, {9, 2}, {11, 3}, {12, 0}, {14, 3}, {15, 0}}));
  EXPECT_EQ(coverage.branches.at(0).taken.line, 5);
}

TEST(Coverage, AJumpPassesOverLinesThatLeaveNoStatement) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(for i in 0..2 {
    if rank < 2 { continue }
    a = 1
  }
  for i in 0..2 {
    if rank < 100 { break }
    a = 1
  }
  b = 1
  if rank < 100 { return }
  if N == 4 {
    b = 2
  })"));
  EXPECT_THAT(lines_never_run(coverage), ElementsAre(10, 14, 15));
  EXPECT_EQ(runs_by_line(coverage).at(6), 2);
  EXPECT_EQ(runs_by_line(coverage).at(12), 3);
  EXPECT_EQ(branches_in(coverage).back(), "14: 0[] 0[]");
}

TEST(Coverage, AFunctionThatLeavesNoStatementRunsWhenItIsCalled) {
  const auto runs_of_line_2 = [](const std::string& function, const std::string& body) {
    return runs_by_line(coverage_over(function + "\nkernel k() {\n" + body + "\n}\n")).at(2);
  };
  const std::string constant = "fn g(v) {\n return 4\n}";
  EXPECT_EQ(runs_of_line_2(constant, "if rank > 100 and g(rank) > 2 { barrier }"), 0);
  EXPECT_EQ(runs_of_line_2(constant, "a = rank == 0 or g(rank) > 2"), 2);
  EXPECT_EQ(runs_of_line_2(constant, "a = g(rank) if rank == 0 else 0"), 1);
  EXPECT_EQ(runs_of_line_2(constant, "while rank > g(rank) { barrier }"), 3);
  const std::string early = "fn h(v) { if v > 0 { return 1 }\n k = 3\n return k\n}";
  EXPECT_EQ(runs_of_line_2(early, "a = h(rank)\nb = h(0) if rank > 50 else 0"), 1);
}

TEST(Coverage, AHangStopsShortOfLinesThatLeaveNoStatement) {
  EXPECT_THAT(lines_never_run(coverage_over(kernel_around("wait(c[0] >= 1)\na = 1"))), ElementsAre(5));
}

TEST(Coverage, AStoreInASpinIsNoIdleWork) {
  const results::Coverage coverage = coverage_over(kernel_around(R"(window w: f32[1]
  signal(c[0] @ rank, add 1)
  while load(c[0] @ rank) < g() and rank < g() {
    if rank > 100 {
      w[0] = 99
    }
    idle = 1
  })",
                                                                 "fn g() { return 1 }"));
  EXPECT_THAT(lines_never_run(coverage), ElementsAre(8));
  EXPECT_THAT(branches_in(coverage), ElementsAre("7: 0[] 0[]"));
}

TEST(Coverage, ASyncIsNoBarrier) {
  const results::Coverage coverage =
      coverage_over(kernel_around("parallel b in 0..2 {\nif b == 7 { sync }\nif N == 7 { sync }\n}"));
  EXPECT_THAT(branches_in(coverage), ElementsAre("5: 0[sync] 6[]", "6: 0[sync] 6[]"));
}

using CoverageOfACase = InFolder;

TEST_F(CoverageOfACase, LeavesOutTheRunsThatTryHelp) {
  const results::Case result =
      run("launches 1\n" + kernel_around("wait(c[0] >= 1)\nsignal(c[0] @ (rank + 1) % ranks, add 1)"));
  EXPECT_EQ(runs_by_line(result.coverage), (std::map<int, int64_t>{{4, 3}, {5, 3}, {6, 0}}));
}

TEST_F(CoverageOfACase, LeavesOutTheReferenceAndTheRunsThatExplainAFailure) {
  const std::string kernel = "kernel k(in x: f32[4], out y: f32[4]) {\n y[:] = x * ";
  const std::string reference = "\n}\nreference {\n y[:] = x * 2.0\n}\n";
  write("later.fv", kernel + "3.0" + reference);
  const results::Case result = run(kernel + "2.0" + reference, "stages = ['later.fv']");
  ASSERT_EQ(result.first_bad_stage, "later");
  ASSERT_EQ(result.coverage.lines.size(), 2U);
  for (const results::Coverage::Line& line : result.coverage.lines) {
    EXPECT_EQ(line.line, 2);
    EXPECT_EQ(line.runs, 3) << line.file;
  }
}

}  // namespace
}  // namespace flowverify::verify
