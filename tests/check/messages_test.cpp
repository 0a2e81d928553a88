// What findings say. A kernel's first statement is on line 2.

#include <gmock/gmock.h>

#include "check/analysis.h"
#include "harness.h"

namespace flowverify::check {
namespace {

std::string report(int ranks, const std::string& body, const std::string& settings = "") {
  return "\n" + to_text(helped_findings("kernel k() {" + body + "\n}\n" + settings, ranks));
}

TEST(RaceMessage, NamesTheSignalThatCameTooEarly) {
  EXPECT_EQ(report(8, R"(
    window inbox: f32[ranks, 8, 512] = 0; counter arrived[ranks]
    for peer in 0..ranks {
      signal(arrived[rank] @ peer, add 1)
      put(zeros(f32[8, 512]), inbox[rank] @ peer)
    }
    for peer in 0..ranks {
      wait(arrived[peer] >= 1)
      total = inbox[peer] + 1
    })"),
            R"(
race: rank 0 may read inbox[1, 0:8, 0:512] while rank 1 is still writing it
  line 9, rank 0, peer = 1
  line 5, rank 1, peer = 0
  the wait on line 8 is released by rank 1's signal on line 4 (peer = 0), which does not follow the put
  help: move the signal on line 4 below the put on line 5
  the same on 55 more pairs of ranks
  1:`signal arrived[1] @ 0, add 1` releases 0:`wait arrived[1] >= 1`
  0:`wait arrived[1] >= 1` then 0:`read inbox[1, 0:8, 0:512]`
  1:`put inbox[1, 0:8, 0:512]` should precede 1:`signal arrived[1] @ 0, add 1`
)");
}

TEST(RaceMessage, AsksForAFence) {
  EXPECT_EQ(report(2, R"(
    window w: f32[4] = 0; counter c
    async put(zeros(f32[4]), w @ 1 - rank)
    signal(c @ 1 - rank, add 1)
    wait(c >= 1)
    x = w[1:3] + 1)"),
            R"(
race: rank 0 may read w[1:3] while rank 1 is still writing it
  line 6, rank 0
  line 3, rank 1
  the wait on line 5 is released by rank 1's signal on line 4, which does not follow the put
  help: the put is async, so put a `fence` before the signal on line 4
  the same on 1 more pair of ranks
  1:`signal c @ 0, add 1` releases 0:`wait c >= 1`
  0:`wait c >= 1` then 0:`read w[1:3]`
  1:`put w[0:4]` should precede 1:`signal c @ 0, add 1`
)");
}

TEST(RaceMessage, NamesBothAgents) {
  EXPECT_EQ(report(1, R"(
    t = zeros(f32[2])
    parallel b in 0..2 {
      if b == 0 { t[0] = 1 }
      if b == 1 { u = t + 1 }
    })"),
            R"(
race: rank 0 (agent b = 1) may read t[0] while rank 0 (agent b = 0) is still writing it
  line 5, rank 0, b = 1
  line 4, rank 0, b = 0
  the read on line 5 does not follow the write on line 4
  help: the write and the read are in different agents, so put a `sync` before the branch on line 5
  0:`write t[0]` should precede 0:`read t[0:2]`
)");
}

TEST(RaceMessage, BlamesAProxyThatCountsTooFew) {
  EXPECT_THAT(report(2, R"(
    window w: f32[2] = 0; counter issued; counter arrived
    parallel b in 0..3 {
      if b < 2 { async put(1, w[b] @ 1 - rank); signal(issued @ rank, add 1) }
      if b == 2 { wait(issued >= 1); fence; signal(arrived @ 1 - rank, add 1) }
    }
    wait(issued >= 2); wait(arrived >= 1); x = w + 1)"),
              testing::HasSubstr("but rank 1's wait on line 5 (b = 2) can finish without it"));
}

TEST(DeadlockMessage, NamesTheAgentThatMissedASync) {
  EXPECT_EQ(report(2, R"(
    counter c
    parallel b in 0..2 {
      if b == 0 { sync; signal(c @ 1 - rank, add 1) }
    }
    wait(c >= 1))"),
            R"(
deadlock: rank 0 (agent b = 0) waits for ever at a sync: agent b = 1 has ended without coming to it
  line 4, rank 0, b = 0
  line 3, rank 0, b = 1
  every agent of a `parallel` must come to a `sync` equally often, on every path
  help: move the sync on line 4 below the branch on line 4
  the same on 1 more rank
  0:`ends with no sync` blocks 0:`sync`
)");
}

TEST(DeadlockMessage, GivesEachWaitOnOneCounterItsOwnReason) {
  const std::string text = report(1, R"(
    order dataflow; counter c
    wait(c >= 5)
    first = wait(c >= 1)
    signal(c @ rank, add 1) after first)");
  EXPECT_THAT(text, testing::HasSubstr("for c >= 5: the counter stays at 0, and the rest is never sent"));
  EXPECT_THAT(text, testing::HasSubstr("for c >= 1: it would send the signal itself, but only later"));
}

TEST(DeadlockMessage, FollowsACycleThroughTheAgentsOfOneRank) {
  const std::string text = report(1, R"(
    counter turn[2]
    parallel b in 0..2 {
      wait(turn[b] >= 1)
      signal(turn[1 - b] @ rank, add 1)
    })");
  EXPECT_THAT(text, testing::HasSubstr("rank 0 (agent b = 0) waits for ever for turn[0] >= 1: the agents of "
                                       "its rank wait for each other"));
  EXPECT_THAT(text,
              testing::HasSubstr("rank 0's signal on line 5 (b = 1) comes only after its wait on line 4"));
}

TEST(RaceMessage, FollowsAChainThroughAThirdRank) {
  EXPECT_EQ(report(3, R"(
    window w: f32[4] = 0; counter c
    if rank == 0 { async put(zeros(f32[4]), w @ 2); fence; signal(c @ 1, add 1) }
    if rank == 1 { wait(c >= 1); signal(c @ 2, add 1) }
    if rank == 2 { wait(c >= 1); x = w + 1 })"),
            R"(
race: rank 2 may read w[0:4] while rank 0 is still writing it
  line 5, rank 2
  line 3, rank 0
  the wait on line 5 is released by rank 1's signal on line 4, which follows the wait on line 4
  rank 1's wait on line 4 is released by rank 0's signal on line 3, which does not follow the put
  help: the put is async, and a `fence` would not cover it, so put a `quiet` before the signal on line 3
  0:`signal c @ 1, add 1` releases 1:`wait c >= 1`
  1:`wait c >= 1` then 1:`signal c @ 2, add 1`
  1:`signal c @ 2, add 1` releases 2:`wait c >= 1`
  2:`wait c >= 1` then 2:`read w[0:4]`
  0:`put w[0:4]` should precede 0:`signal c @ 1, add 1`
)");
}

TEST(RaceMessage, NamesTheWaitThatComesTooLate) {
  EXPECT_EQ(report(2, R"(
    window w: f32[4] = 0; counter c
    barrier
    put(zeros(f32[4]), w @ 1 - rank)
    signal(c @ 1 - rank, add 1)
    x = w + 1
    wait(c >= 1))"),
            R"(
race: rank 0 may read w[0:4] while rank 1 is still writing it
  line 6, rank 0
  line 4, rank 1
  the signal on line 5 follows the put and releases rank 0's wait on line 7, but the read does not follow that
  help: move the wait on line 7 above line 6
  the same on 1 more pair of ranks
  1:`put w[0:4]` then 1:`signal c @ 0, add 1`
  1:`signal c @ 0, add 1` releases 0:`wait c >= 1`
  0:`wait c >= 1` should precede 0:`read w[0:4]`
)");
}

TEST(RaceMessage, NamesTheSignalThatCanStandIn) {
  EXPECT_EQ(report(3, R"(
    window w: f32[ranks] = 0; counter c
    if rank > 0 {
      put(zeros(f32[1]), w[rank:rank + 1] @ 0)
      signal(c @ 0, add 1)
    } else {
      for peer in 1..ranks {
        wait(c >= peer)
        x = w[peer:peer + 1] + 1
      }
    })"),
            R"(
race: rank 0 may read w[1] while rank 1 is still writing it
  line 9, rank 0, peer = 1
  line 4, rank 1
  rank 1's signal on line 5 follows the put, but rank 0's wait on line 8 (peer = 1) can finish without it
  `wait c >= 1` can be released by rank 2's signal on line 5 instead
  1:`put w[1]` then 1:`signal c @ 0, add 1`
  1:`signal c @ 0, add 1` should precede 0:`wait c >= 1`
  2:`signal c @ 0, add 1` releases 0:`wait c >= 1`
  0:`wait c >= 1` then 0:`read w[1]`
)");
}

TEST(RaceMessage, SaysThatAFlagWasNeverReset) {
  EXPECT_EQ(report(2, R"(
    window w: f32[2, 4] = 0; counter flag
    for round in 0..2 {
      put(zeros(f32[4]), w[round] @ 1 - rank)
      signal(flag @ 1 - rank, set 1)
      wait(flag >= 1)
      x = w[round] + 1
    })"),
            R"(
race: rank 0 may read w[1, 0:4] while rank 1 is still writing it
  line 7, rank 0, round = 1
  line 4, rank 1, round = 1
  rank 1's signal on line 5 (round = 1) follows the put, but rank 0's wait on line 6 (round = 1) can finish without it
  `wait flag >= 1` is released by an earlier iteration's signal, which the counter still holds: rank 1's signal on line 5 (round = 0)
  help: the counter keeps its value, so add `round` to the value in the wait on line 6; and add `round` to the value in the signal on line 5; and put a `fence` after the signal on line 5
  the same on 1 more pair of ranks
  1:`put w[1, 0:4]` then 1:`signal flag @ 0, set 1`
  1:`signal flag @ 0, set 1` should precede 0:`wait flag >= 1`
  1:`signal flag @ 0, set 1` releases 0:`wait flag >= 1`
  0:`wait flag >= 1` then 0:`read w[1, 0:4]`
)");
}

TEST(RaceMessage, SaysThatTheNextLaunchOverwrites) {
  EXPECT_EQ(report(2, R"(
    window w: f32[4] = 0; counter c
    put(zeros(f32[4]), w @ 1 - rank)
    signal(c @ 1 - rank, add 1)
    wait(c >= launch + 1)
    x = w + 1)",
                   "launches 2"),
            R"(
race: rank 1 may overwrite w[0:4] on rank 0 while rank 0 is still reading it
  line 3, rank 1, launch = 1
  line 6, rank 0
  the wait on line 5 is released by rank 0's signal on line 4, which does not follow the read
  help: put a `barrier` before the put on line 3
  the same on 1 more pair of ranks
  0:`signal c @ 1, add 1` releases 1:`wait c >= 1`
  1:`wait c >= 1` then 1:`put w[0:4]`
  0:`read w[0:4]` should precede 0:`signal c @ 1, add 1`
)");
}

TEST(RaceMessage, GivesTheSharedElementsOfStridedBoxes) {
  EXPECT_EQ(report(2, R"(
    window w: f32[30] = 0
    if rank == 0 { clear(w[0:30:2]) }
    if rank == 1 { x = get(w[1:30:3] @ 0) })"),
            R"(
race: rank 1 may read w[4:29:6] on rank 0 while rank 0 is still writing it
  line 4, rank 1
  line 3, rank 0
  rank 1 waits for no signal from rank 0 before the get on line 4
  help: put a `barrier` before the branch on line 4
  0:`clear w[0:29:2]` should precede 1:`get w[1:29:3]`
)");
}

TEST(RaceMessage, AsksForAQuietBeforeALocalBufferIsUsed) {
  EXPECT_EQ(report(2, R"(
    window w: f32[4] = 0; got = zeros(f32[4])
    async get(w @ 1 - rank, got)
    fence
    x = got + 1)"),
            R"(
race: rank 0 may read got[0:4] while its own get is still writing it
  line 5, rank 0
  line 3, rank 0
  the read on line 5 does not follow the get on line 3
  help: the get is async, and a `fence` would not cover it, so put a `quiet` before line 5
  the same on 1 more rank
  0:`get got[0:4]` should precede 0:`read got[0:4]`
)");
}

TEST(AmbiguousWaitMessage, NamesTheSignalThatSkipsTheValue) {
  EXPECT_EQ(report(2, R"(
    counter c
    for k in 1..3 {
      signal(c @ 1 - rank, set k); fence
      wait(c == k)
    })"),
            R"(
ambiguous-wait: rank 0 may wait for ever for c == 1: the signal on line 4 can take the counter past that value
  line 5, rank 0, k = 1
  line 4, rank 1, k = 2
  rank 1's signal on line 4 (k = 2) does not follow rank 0's wait on line 5 (k = 1)
  help: use `>=` in the wait on line 5
  the same on 1 more rank
  0:`wait c == 1` should precede 1:`signal c @ 0, set 2`
)");
}

TEST(AmbiguousWaitMessage, TakesThePlaceOfTheDeadlockThatItCauses) {
  EXPECT_EQ(report(2, R"(
    counter c
    for k in 0..2 {
      if rank == 0 { signal(c @ 1, add 1) }
      if rank == 1 { wait(c >= 1, reset) }
    }
    barrier)"),
            R"(
ambiguous-wait: the reset on line 5 may erase a signal from rank 0 to c on rank 1
  line 5, rank 1, k = 0
  line 4, rank 0, k = 1
  nothing orders rank 0's signal on line 4 (k = 1) and rank 1's wait on line 5 (k = 0): if the signal lands first, the counter is then set to 0
  help: put a `barrier` before the branch on line 4
  1:`wait c >= 1, reset` should precede 0:`signal c @ 1, add 1`
)");
}

TEST(AmbiguousWaitMessage, NamesTheClearAndTheWaitAtStake) {
  EXPECT_EQ(report(2, R"(
    counter flag
    signal(flag @ 1 - rank, set 1)
    clear(flag)
    wait(flag >= 1))"),
            R"(
ambiguous-wait: the clear on line 4 may erase a signal from rank 1 to flag on rank 0
  line 4, rank 0
  line 3, rank 1
  line 5, rank 0
  nothing orders rank 1's signal on line 3 and rank 0's clear on line 4: if the signal lands first, the counter is then set to 0
  rank 0's wait on line 5 needs flag >= 1
  the same on 1 more rank
  0:`clear flag` should precede 1:`signal flag @ 0, set 1`
)");
}

TEST(AmbiguousWaitMessage, AdmitsWhatDependsOnTheOrderOfAdds) {
  EXPECT_THAT(report(1, R"(
    order dataflow; counter c
    a = signal(c @ 0, add 1)
    b = wait(c >= 1, reset) after a
    d = signal(c @ 0, add 2) after b
    e = wait(c >= 2, reset) after d
    wait(c == 1) after b)"),
              testing::HasSubstr("cannot tell whether"));
}

TEST(DeadlockMessage, DoesNotBlameARankForItsRole) {
  EXPECT_THAT(report(2, R"(
    counter c
    if rank == 1 { signal(c @ 0, add 1) }
    if rank == 0 { wait(c >= 2) })"),
              testing::HasSubstr("the counter stays at 1, and the rest is never sent"));
}

TEST(DeadlockMessage, GivesTheCycle) {
  EXPECT_EQ(report(3, R"(
    counter c
    wait(c >= 1)
    signal(c @ (rank + 1) % ranks, add 1))"),
            R"(
deadlock: rank 0 waits for ever for c >= 1: ranks 0-2 wait for each other
  line 3, rank 0
  line 4, rank 2
  line 3, rank 2
  line 4, rank 1
  line 3, rank 1
  line 4, rank 0
  rank 0's wait on line 3 has c = 0 and needs 1; rank 2's signal on line 4 comes only after its wait on line 3
  rank 2's wait on line 3 has c = 0 and needs 1; rank 1's signal on line 4 comes only after its wait on line 3
  rank 1's wait on line 3 has c = 0 and needs 1; rank 0's signal on line 4 comes only after its wait on line 3
  help: move the signal on line 4 above the wait on line 3
  2:`signal (not reached)` blocks 0:`wait c >= 1 (has 0)`
  2:`wait c >= 1 (has 0)` then 2:`signal (not reached)`
  1:`signal (not reached)` blocks 2:`wait c >= 1 (has 0)`
  1:`wait c >= 1 (has 0)` then 1:`signal (not reached)`
  0:`signal (not reached)` blocks 1:`wait c >= 1 (has 0)`
  0:`wait c >= 1 (has 0)` then 0:`signal (not reached)`
)");
}

TEST(DeadlockMessage, GivesTheCycleInDataflowOrder) {
  EXPECT_EQ(report(2, R"(
    order dataflow; counter c
    t = wait(c >= 1)
    signal(c @ 1 - rank, add 1) after t)"),
            R"(
deadlock: rank 0 waits for ever for c >= 1: ranks 0, 1 wait for each other
  line 3, rank 0
  line 4, rank 1
  line 3, rank 1
  line 4, rank 0
  rank 0's wait on line 3 has c = 0 and needs 1; rank 1's signal on line 4 comes only after its wait on line 3
  rank 1's wait on line 3 has c = 0 and needs 1; rank 0's signal on line 4 comes only after its wait on line 3
  1:`signal c @ 0, add 1` blocks 0:`wait c >= 1 (has 0)`
  1:`wait c >= 1 (has 0)` then 1:`signal c @ 0, add 1`
  0:`signal c @ 1, add 1` blocks 1:`wait c >= 1 (has 0)`
  0:`wait c >= 1 (has 0)` then 0:`signal c @ 1, add 1`
)");
}

TEST(DeadlockMessage, NamesTheSilentRankAndItsBranch) {
  EXPECT_EQ(report(4, R"(
    counter arrived; tokens = zeros(i32[1]); tokens[0] = rank - 2
    for peer in 0..ranks {
      if tokens[0] != 0 {
        signal(arrived @ peer, add 1)
      }
    }
    wait(arrived >= ranks))"),
            R"(
deadlock: rank 0 waits for ever for arrived >= 4: rank 2 skips the signal on line 5
  line 8, rank 0
  line 4, rank 2, peer = 0
  line 5, rank 2, peer = 0
  rank 0's wait on line 8 has arrived = 3 and needs 4
  it has had signals from ranks 0, 1, 3
  rank 2 does not reach the signal on line 5, since the condition of the branch at line 4 is false (peer = 0)
  help: the signal is needed on every path, so move the signal on line 5 below the branch on line 4
  also stuck: rank 1's wait on line 8 has arrived = 3 and needs 4
  also stuck: rank 2's wait on line 8 has arrived = 3 and needs 4
  also stuck: rank 3's wait on line 8 has arrived = 3 and needs 4
  3:`signal arrived @ 0, add 1` releases 0:`wait arrived >= 4 (has 3)`
  1:`signal arrived @ 0, add 1` releases 0:`wait arrived >= 4 (has 3)`
  0:`signal arrived @ 0, add 1` releases 0:`wait arrived >= 4 (has 3)`
  2:`signal (skipped)` blocks 0:`wait arrived >= 4 (has 3)`
)");
}

TEST(DeadlockMessage, NamesTheRankThatReturnsBeforeABarrier) {
  EXPECT_EQ(report(3, R"(
    if rank == 1 {
      return
    }
    barrier)"),
            R"(
deadlock: rank 0 waits for ever at a barrier: rank 1 skips the barrier on line 5
  line 5, rank 0
  line 2, rank 1
  line 5, rank 1
  rank 0's barrier on line 5 has 2 of 3 ranks
  ranks 0, 2 came to it
  rank 1 does not reach the barrier on line 5, since it takes the `return` on line 3
  help: the barrier is needed on every path, so move the barrier on line 5 above the branch on line 2
  also stuck: rank 2's barrier on line 5 has 2 of 3 ranks
  2:`enter barrier` releases 0:`leave barrier (has 2)`
  0:`enter barrier` releases 0:`leave barrier (has 2)`
  1:`barrier (skipped)` blocks 0:`leave barrier (has 2)`
)");
}

TEST(DeadlockMessage, SaysWhoSignalledWhenTheCountIsTooHigh) {
  EXPECT_EQ(report(4, R"(
    counter c[2, 3]
    signal(c[1, 2] @ 0, add 1)
    if rank == 0 { wait(c[1, 2] >= ranks + 1) }
    barrier)"),
            R"(
deadlock: rank 0 waits for ever for c[1, 2] >= 5: the counter stays at 4, and the rest is never sent
  line 4, rank 0
  line 5, rank 1
  rank 0's wait on line 4 has c[1, 2] = 4 and needs 5
  it has had signals from ranks 0-3
  also stuck: rank 1's barrier on line 5 has 3 of 4 ranks
  also stuck: rank 2's barrier on line 5 has 3 of 4 ranks
  also stuck: rank 3's barrier on line 5 has 3 of 4 ranks
  3:`signal c[1, 2] @ 0, add 1` releases 0:`wait c[1, 2] >= 5 (has 4)`
  2:`signal c[1, 2] @ 0, add 1` releases 0:`wait c[1, 2] >= 5 (has 4)`
  1:`signal c[1, 2] @ 0, add 1` releases 0:`wait c[1, 2] >= 5 (has 4)`
  0:`signal c[1, 2] @ 0, add 1` releases 0:`wait c[1, 2] >= 5 (has 4)`
  0:`the value (never comes)` blocks 0:`wait c[1, 2] >= 5 (has 4)`
)");
}

TEST(DeadlockMessage, NamesTheSignalThatWentToTheWrongRank) {
  EXPECT_THAT(
      report(3, R"(
    counter ready
    if rank == 0 { signal(ready @ 2, add 1) }
    if rank == 1 { wait(ready >= 1) })"),
      testing::AllOf(
          testing::HasSubstr("for ready >= 1: rank 0's signal on line 3 goes to ready on rank 2 instead"),
          testing::HasSubstr("0:`signal ready @ 2, add 1` should precede 1:`wait ready >= 1 (has 0)`")));
}

TEST(DeadlockMessage, NamesTheSignalThatWentToTheWrongArray) {
  EXPECT_THAT(
      report(2, R"(
    counter start[2]; counter end[2]
    signal(start[rank] @ 1 - rank, add 1)
    wait(start[1 - rank] >= 1)
    signal(start[rank] @ 1 - rank, add 1)
    wait(end[1 - rank] >= 1))"),
      testing::HasSubstr(
          "rank 1's signal on line 5 goes to start[1], which gets to 2 though no wait asks for more than 1"));
}

TEST(DeadlockMessage, PrefersAStraySignalToTheCycleThatFollowsFromIt) {
  EXPECT_THAT(report(3, R"(
    counter flag[ranks]
    for round in 1..4 {
      signal(flag[(rank + 1) % ranks] @ (rank + 1) % ranks, add 1)
      wait(flag[(rank + ranks - 1) % ranks] >= round)
    })"),
              testing::HasSubstr("for flag[2] >= 1: rank 2's signal on line 4 goes to flag[0] instead"));
}

TEST(DeadlockMessage, DoesNotCallASignalStrayWhoseWaitLiesAhead) {
  const std::string text = report(2, R"(
    counter flag[2]
    signal(flag[1] @ 1 - rank, add 1)
    for i in 0..2 { wait(flag[i] >= 1) }
    signal(flag[0] @ 1 - rank, add 1))");
  EXPECT_THAT(text, testing::HasSubstr("wait for each other"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("goes to")));
}

TEST(DeadlockMessage, DoesNotBlameSignalsThatSoundKernelsLeaveOver) {
  for (const char* body : {
           R"(
    counter ready; counter credit
    signal(ready @ (rank + 1) % ranks, add 1)
    signal(credit @ (rank - 1) % ranks, add 1)
    if launch > 0 { wait(credit >= launch) }
    wait(ready >= 2))",
           R"(
    counter flag[ranks]
    for p in 0..ranks - rank % 2 { signal(flag[rank] @ ranks - 1 - p, add 1) }
    for p in 0..ranks { if p != rank { wait(flag[p] >= 1) } })",
           R"(
    counter flag[ranks]
    signal(flag[rank] @ all, add 1)
    wait(flag[(rank + 1) % ranks] >= 2))",
           R"(
    counter free[2]
    signal(free[(launch + 1) % 2] @ (rank - 1) % ranks, add 1)
    wait(free[launch % 2] >= launch / 2 + 1))"}) {
    EXPECT_THAT(report(3, body), testing::AllOf(testing::HasSubstr("and the rest is never sent"),
                                                testing::Not(testing::ContainsRegex(" go(es)? to "))));
  }
}

TEST(DeadlockMessage, DoesNotBlameCreditForAFarLaunch) {
  EXPECT_THAT(report(2, R"(
    counter free[8]
    signal(free[(launch + 7) % 8] @ 1 - rank, add 1)
    wait(free[launch % 8] >= launch / 8 + 1))"),
              testing::AllOf(testing::HasSubstr("and the rest is never sent"),
                             testing::HasSubstr("goes to free[7], which no wait has asked for")));
}

TEST(DeadlockMessage, ListsTheRanksWhoseSignalsAreEquallySuspect) {
  const auto ring = [](const std::string& peer_of_1, const std::string& value) {
    return report(3, "counter c\nsignal(c @ (rank + 1) % ranks * (rank != 1) + " + peer_of_1 +
                         " * (rank == 1), add 1)\nwait(c >= " + value + ")");
  };
  const auto lists = [](const std::string& note) {
    return testing::AllOf(testing::HasSubstr(note), testing::Not(testing::HasSubstr("instead")));
  };
  EXPECT_THAT(ring("0", "1"),
              lists("signals from ranks 1, 2 go to c on rank 0, which gets to 2 though no wait asks"));
  EXPECT_THAT(ring("1", "1"), lists("signals from ranks 0, 1 go to c on rank 1"));
  EXPECT_THAT(ring("0", "launch + 1"), lists("though no wait of this launch asks for more than 1"));
}

TEST(DeadlockMessage, NamesAStraySignalWithinOneRank) {
  EXPECT_THAT(report(2, R"(
    counter done[2]
    signal(done[1] @ rank, add 1)
    wait(done[0] >= 1))"),
              testing::HasSubstr("rank 0's signal on line 3 goes to done[1] instead"));
}

TEST(RaceMessage, OffersNoBarrierThatOtherDataWouldSkip) {
  const auto around = [](const std::string& before, const std::string& after) {
    return report(3, "window w: f32[4] = 0; window x: f32[4] = 0\n" + before +
                         "\nput(x, w @ (rank + 1) % ranks)\nt = w * 1\n" + after);
  };
  const auto offers = testing::HasSubstr("put a `barrier`");
  const auto refrains = testing::AllOf(testing::HasSubstr("race:"), testing::Not(offers));
  EXPECT_THAT(around("if x[0] > 0.9 { return }", ""), refrains);
  EXPECT_THAT(around("for i in 0..2 { if x[i] > 0.9 { break }; if i == 5 { return } }", ""), refrains);
  EXPECT_THAT(around("for i in 0..1 {\nif x[0] > 0.9 { continue }", "}"), refrains);
  EXPECT_THAT(around("for i in 0..2 {", "barrier\nif x[0] > 0.9 { break }\n}"), refrains);
  EXPECT_THAT(around("for i in 0..2 { if x[i] > 0.9 { break } }", ""), offers);
  EXPECT_THAT(around("for i in 0..2 {", "barrier\nif x[0] > 0.9 { continue }\n}"), offers);
  EXPECT_THAT(around("if rank > 7 { return }", ""), offers);
  EXPECT_THAT(around("", "if x[0] > 0.9 { return }"), offers);
}

TEST(RaceMessage, DoesNotMoveASignalWhereOtherDataWouldSkipIt) {
  const auto with = [](const std::string& test) {
    return report(
        2, "window w: f32[4] = 0; window x: f32[4] = 0; counter c\nsignal(c @ 1 - rank, add 1)\nif " + test +
               " { return }\nput(x, w @ 1 - rank)\nwait(c >= 1)\nt = w * 1");
  };
  EXPECT_THAT(with("rank > 7"), testing::HasSubstr("move the signal on line 2 below"));
  EXPECT_THAT(with("x[0] > 0.9"),
              testing::AllOf(testing::HasSubstr("race:"), testing::Not(testing::HasSubstr("help:"))));
}

TEST(RaceMessage, SaysWhichStatementOfALineItMeans) {
  const auto with = [](const std::string& lines) {
    return report(2,
                  "window w: f32[4] = 0; window x: f32[4] = 0; counter c; counter d\np = 1 - rank\n" + lines);
  };
  EXPECT_THAT(
      with("signal(d @ p, add 1); async put(x, w @ p); signal(c @ p, add 1)\nwait(c >= 1)\nt = w * 1"),
      testing::HasSubstr("put a `fence` before the second signal on line 3"));
  EXPECT_THAT(with("signal(c @ p, add 1); put(x, w @ p); signal(d @ p, add 1)\nwait(c >= 1)\nt = w * 1"),
              testing::HasSubstr("move the first signal on line 3 below the put on line 3"));
  EXPECT_THAT(with("put(x, w @ p); t = w * 1"), testing::HasSubstr("before the second statement on line 3"));
}

TEST(DeadlockMessage, DoesNotOfferToSignalBeforeTheDataIsSent) {
  const std::string text = report(2, R"(
    window w: f32[4] = 0; counter c
    wait(c >= 1)
    x = w + 1
    put(x, w @ 1 - rank)
    signal(c @ 1 - rank, add 1))");
  EXPECT_THAT(text, testing::HasSubstr("wait for each other"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("help:")));
}

TEST(RaceMessage, NamesTheEarlierIterationWhoseCountReleasesTheWait) {
  const std::string text = report(2, R"(
    window w: f32[4, 4] = 0; counter c
    for step in 1..4 {
      put(zeros(f32[4]), w[step] @ 1 - rank)
      signal(c @ 1 - rank, add 2)
      wait(c >= 2)
      x = w[step] + 1
    })");
  EXPECT_THAT(text, testing::HasSubstr("is released by an earlier iteration's signal, which the counter "
                                       "still holds: rank 1's signal on line 5 (step = 1)"));
  EXPECT_THAT(text, testing::HasSubstr("add `2 * step - 2` to the value in the wait on line 6"));
}

TEST(RaceMessage, CallsAStatementThatAlsoWritesAReadWhereItsReadRaces) {
  const std::string text = report(2, R"(
    window w: f32[4] = 0; window spare: f32[4] = 0; counter flag
    put(1, w @ 1 - rank)
    store(flag @ 1 - rank, 1)
    while load(flag @ rank, relaxed) == 0 { }
    spare[:] = w + 1
    barrier
    x = get(spare @ 1 - rank))");
  EXPECT_THAT(text, testing::HasSubstr("between that and the read on line 6"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("write")));
}

TEST(Calls, MakeTwoCausesOfOneLineAndAreNamedAsFarAsTheyDiffer) {
  const std::string text = report(2, R"(
    window a: f32[4] = 0; window b: f32[4] = 0; counter c[2]
    exchange_with_peer(a, c[0:1])
    exchange_with_peer(b, c[1:2]))",
                                  R"(fn announce(flag) {
      signal(flag @ 1 - rank, add 1)
    }
    fn exchange_with_peer(w, flag) {
      async put(zeros(f32[4]), w @ 1 - rank)
      announce(flag)
      wait(flag >= 1)
      x = w + 1
    })");
  for (const char* call : {"3", "4"}) {
    EXPECT_THAT(text, testing::HasSubstr(std::string("line 13, rank 0\n    called from test.fv:") + call));
    EXPECT_THAT(text, testing::HasSubstr(std::string("signal on line 7 (called from line 11 from line ") +
                                         call + ")"));
  }
  EXPECT_THAT(text, testing::HasSubstr("put a `fence` before the signal on line 7"));
}

TEST(LeftoverMessage, GivesBothValues) {
  EXPECT_EQ(report(3, R"(
    counter c
    signal(c @ all, add 1)
    wait(c >= 2))"),
            R"(
leftover-signal: c on rank 0 ends at 3, but no wait asks for more than 2
  line 3, rank 2
  line 4, rank 0
  a later launch on the same windows would take the surplus for new signals
  the same on 2 more ranks
)");
}

TEST(Faults, AreOneFindingForAllRanksAndIterations) {
  EXPECT_EQ(report(4, R"(
    window w: f32[4] = 0
    for i in 0..3 { x = get(w[rank + i:rank + i + 3] @ 0) })"),
            R"(
out-of-bounds: w[2:5] lies outside its shape [4]
  line 3, rank 0, i = 2
  the same on 3 more ranks
)");
}

TEST(Consequences, AreNotedOnceAndOnlyAfterARaceOrAnAmbiguousWait) {
  std::vector<Finding> findings{{.kind = FindingKind::kMismatch}, {.kind = FindingKind::kOutOfBounds}};
  note_consequences(findings);
  EXPECT_THAT(findings[0].notes, testing::IsEmpty());

  findings.push_back({.kind = FindingKind::kRace});
  note_consequences(findings);
  note_consequences(findings);
  EXPECT_THAT(findings[0].notes, testing::ElementsAre(testing::EndsWith("may merely follow from the race")));
  EXPECT_THAT(findings[2].notes, testing::IsEmpty());
}

}  // namespace
}  // namespace flowverify::check
