// What each share holds when the analysis is spread. The judges show that its findings are right.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "check/spread/division.h"
#include "harness.h"

namespace flowverify::check {
namespace {

using Step = Spread::Step;

Traced run_body(std::string_view body, int ranks) {
  return run_text(fmt::format("kernel k(in x: f32[4]) {{ {}\n}}", body), ranks);
}

// The analysis in so many shares, which must be that of the whole and come from `step`.
Spread spread_in(const Traced& run, int shares, Step step) {
  Spread spread = analyse_in_shares(run.program, run.traces, shares);
  EXPECT_EQ(to_text(spread.analysis), to_text(analyse_whole(run.program, run.traces)));
  EXPECT_EQ(spread.step, step);
  return spread;
}

// The reuse of `inbox` rests on a counter of the sender that all ranks signal, and the order of those signals
// on counters of third ranks.
TEST(Spread, ASliceOfAnAllToAllShrinksAsSharesAreAdded) {
  const Traced run =
      run_text("launches 3\n" + read_text(FLOWVERIFY_SOURCE_DIR "/configs/moe.fv", limits::kTextBytes), 16);
  const int64_t whole = spread_in(run, 1, Step::kWhole).most_bytes;
  const int64_t half = spread_in(run, 2, Step::kProof).most_bytes;
  EXPECT_LT(half, whole * 2 / 3);
  EXPECT_LT(spread_in(run, 16, Step::kProof).most_bytes, half / 2);
}

// A share has a few events of every rank. The quiet follows all the other signals too, and they must not
// stay.
TEST(Spread, WhatAShareHoldsOfAnAllToAllGrowsOnlyWithTheRanks) {
  const auto bytes_on = [](int ranks) {
    const Traced run = run_body(R"(window w: f32[2, ranks, 4]; window spare: f32[ranks, 4]; counter c[2]
      for i in 0..2 {
        barrier
        for peer in 0..ranks { async put(x, w[i, rank] @ peer) }
        fence
        for peer in 0..ranks { put(x, spare[rank] @ peer); put(x, spare[rank] @ peer) }
        signal(c[i] @ all, add 1); quiet; wait(c[i] >= ranks); y = w[i] + 1
      })",
                                ranks);
    return spread_in(run, ranks, Step::kProof).most_bytes;
  };
  EXPECT_LE(bytes_on(16), 2 * bytes_on(8));
}

TEST(Spread, ASliceOfBarriersDoesNotGrowWithTheRanks) {
  const auto bytes_on = [](int ranks) {
    const Traced run = run_body(R"(window w: f32[4]
      for i in 0..3 { put(x, w @ (rank + 1) % ranks); barrier; y = w + 1; barrier })",
                                ranks);
    return spread_in(run, ranks / 4, Step::kProof).most_bytes;
  };
  EXPECT_EQ(bytes_on(32), bytes_on(8));
}

// So many shares take several waves.
TEST(Spread, FindsTheOneRaceAmongManyShares) {
  for (const int hasty : {-1, 20, 33}) {
    const Traced run = run_body(fmt::format(R"(window w: f32[4] = 0; counter c
      put(x, w @ (rank + 1) % ranks); signal(c @ (rank + 1) % ranks, add 1)
      if rank == {} {{ y = w + 1 }}
      wait(c >= 1); z = w + 1)",
                                            hasty),
                                34);
    EXPECT_EQ(spread_in(run, 34, hasty < 0 ? Step::kProof : Step::kSkeleton).analysis.causes.empty(),
              hasty < 0);
  }
}

TEST(Spread, ProvesAtomicsAndPollsBySlices) {
  spread_in(run_body(R"(window w: f32[4]; counter filled; counter drained
      for i in 0..3 {
        while load(drained) < i {}
        put(x, w @ (rank + 1) % ranks); fetch_add(filled @ (rank + 1) % ranks, 1)
        while load(filled) <= i {}
        y = w + 1; fetch_add(drained @ (rank - 1) % ranks, 1)
      })",
                     4),
            4, Step::kProof);
  spread_in(run_body("window w: f32[4] = 1; put(x, w @ (rank + 1) % ranks); poll(w != 1); y = w + 1", 4), 4,
            Step::kProof);
}

TEST(Spread, ExplainsARaceWithoutTheAccessesOfOtherShares) {
  const Traced run = run_body(R"(window w: f32[50, 4] = 0; counter c
      for i in 0..50 { async put(x, w[i] @ (rank + 1) % ranks) }
      signal(c @ (rank + 1) % ranks, add 1); wait(c >= 1)
      for i in 0..50 { y = w[i] + 1 })",
                              8);
  const Spread spread = spread_in(run, 8, Step::kSkeleton);
  EXPECT_TRUE(has(findings_for(spread.analysis.causes), FindingKind::kRace));
  EXPECT_LT(spread.most_bytes, spread_in(run, 1, Step::kWhole).most_bytes / 3);
}

TEST(Spread, OrderThroughThirdRanksTakesTheSkeleton) {
  const Traced run = run_body(R"(window w: f32[4]; counter c
      if rank == 0 { put(x, w @ 3) } else { wait(c >= 1) }
      if rank < 3 { signal(c @ rank + 1, add 1) } else { y = w + 1 })",
                              4);
  EXPECT_TRUE(spread_in(run, 4, Step::kSkeleton).analysis.causes.empty());
}

// The owner of `drained` sees two signals that follow nothing, unless its slice says that only one follows
// the read.
TEST(Spread, LinksNoSignalThatAnotherCanStandInFor) {
  const Traced run = run_body(R"(window w: f32[4] = 0; counter drained
      if rank == 0 { wait(drained >= 1); put(x, w @ 1); wait(drained >= 2) }
      if rank == 1 { parallel b in 0..2 { if b == 0 { y = w + 1 }; signal(drained @ 0, add 1) } })",
                              2);
  EXPECT_TRUE(has(findings_for(spread_in(run, 2, Step::kSkeleton).analysis.causes), FindingKind::kRace));
}

// The second put lands on another share's memory, and yet is all that frees the source of the first.
TEST(Spread, KeepsAPutThatAFlushHoldsBack) {
  const Traced run = run_body(R"(window w: f32[2, 4]; counter issued; counter spare
      source = x + 1
      parallel b in 0..2 {
        if b == 0 { async put(source, w[0] @ 1 - rank); signal(issued @ rank, add 1) }
        if b == 1 { wait(issued >= 1); fence; put(x, w[1] @ 1 - rank); source[:] = 0 }
      }
      signal(spare @ rank, add 1); barrier; y = w + 1)",
                              2);
  EXPECT_FALSE(has_error(findings_for(spread_in(run, 2, Step::kSkeleton).analysis.causes)));
}

TEST(Division, GivesEachRankOneShareAndEachShareOneOfItsRanks) {
  for (int32_t ranks = 1; ranks < 20; ++ranks) {
    for (int32_t count = 1; count <= ranks; ++count) {
      const Shares shares{ranks, count};
      for (int32_t index = 0; index < count; ++index) {
        EXPECT_EQ(shares.of(shares.analyst(index)), index);
        for (int32_t rank = 0; rank < ranks; ++rank)
          ASSERT_EQ(shares[index].has(rank), shares.of(rank) == index);
      }
    }
  }
}

TEST(Division, FollowsTheSizeOfTheTraces) {
  const auto divided = [](int ranks, const Census& each) { return divide(std::vector(ranks, each)); };
  const Census usual{.records = 16'384, .skeleton = 4'096, .owners = 64, .is_clean = true};
  EXPECT_TRUE(is_small(usual, 4));
  EXPECT_EQ(divided(64, usual).for_proof.count, 16);
  EXPECT_EQ(divided(256, usual).for_proof.count, 64);
  EXPECT_EQ(divided(256, usual).for_findings.count, 4);
  Census with_barriers = usual;
  with_barriers.common = 4'096;
  EXPECT_EQ(divided(256, with_barriers).for_proof.count, 16);
  with_barriers.owners = 2;
  EXPECT_EQ(divided(256, with_barriers).for_proof.count, 64);
}

}  // namespace
}  // namespace flowverify::check
