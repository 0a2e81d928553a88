// The explorer itself, on small programs whose answers follow from the memory model.

#include "explorer.h"

#include <gtest/gtest.h>

namespace flowverify::judge {
namespace {

namespace by_hand {

using Kind = Op::Kind;

// Every access is of the same element. An op's number is its id, and its line in the answers.
Op numbered(int number, Op op) {
  op.id = op.line = number;
  return op;
}
Op put(int number, Number peer, Memory from = Memory::kFresh) {
  return numbered(number, {.kind = Kind::kPut, .peer = peer, .from = from});
}
Op get(int number, int peer, Memory to) {
  return numbered(number, {.kind = Kind::kGet, .peer = peer, .to = to});
}
Op read(int number, Memory from = Memory::kWindow) { return numbered(number, {.from = from}); }
Op write(int number, Memory to) { return numbered(number, {.kind = Kind::kClear, .to = to}); }
Op mail(int number, int peer, int value) {
  return numbered(number, {.kind = Kind::kMail, .peer = peer, .value = value});
}
Op load(int number) { return numbered(number, {.kind = Kind::kLoad}); }
Op add(Number peer, int counter = 0) {
  return {.kind = Kind::kAdd, .peer = peer, .index = counter, .value = 1};
}
Op wait(Number value, int counter = 0) {
  return {.kind = Kind::kWaitAtLeast, .index = counter, .value = value};
}
Op only(Kind kind) { return {.kind = kind}; }
Op fence() { return only(Kind::kFence); }
Op quiet() { return only(Kind::kQuiet); }
Op meet() { return only(Kind::kSync); }

Op async(Op op) {
  op.async = true;
  return op;
}
Op in_team(Op op) {
  op.team = true;
  return op;
}
Op after(int number, Op op) {
  op.after = {number};
  return op;
}
Op when(int id, int equals, const Block& body) {
  return {.kind = Kind::kIf, .value = variable(id), .equals = equals, .body = body};
}
Op agents(const std::vector<Block>& blocks, int id = 100) {
  Op parallel{.kind = Kind::kParallel, .value = static_cast<int>(blocks.size()), .id = id};
  for (int agent = 0; agent < std::ssize(blocks); ++agent)
    parallel.body.push_back(when(id, agent, blocks[agent]));
  return parallel;
}
Number each_launch() {
  Number number(1);
  number.per_launch = 1;
  return number;
}

Explored explored(const Protocol& protocol) {
  const std::optional<Explored> result = explore(protocol, 100'000);
  if (!result) throw std::length_error("too large to explore");
  return *result;
}

// Of a protocol that has no other fault.
LinePairs races(const Protocol& protocol) {
  const Faults faults = explored(protocol).faults;
  EXPECT_FALSE(faults.hangs);
  EXPECT_FALSE(faults.clashes);
  return faults.races;
}

// Rank 1 reads, as number 9, once it has had a signal from the sender.
LinePairs races_of_sender(const Block& sender) { return races({.ranks = {sender, {wait(1), read(9)}}}); }

LinePairs pair(int a, int b) { return {{a, b}}; }
LinePairs none() { return {}; }

TEST(Explorer, LetsASignalOvertakeAnAsyncPutUnlessItIsFenced) {
  EXPECT_EQ(races_of_sender({put(1, 1), add(1)}), none());
  EXPECT_EQ(races_of_sender({async(put(1, 1)), add(1)}), pair(1, 9));
  EXPECT_EQ(races_of_sender({async(put(1, 1)), fence(), add(1)}), none());
  EXPECT_EQ(races_of_sender({fence(), async(put(1, 1)), add(1)}), pair(1, 9));
}

TEST(Explorer, FencesNeitherASourceNorAGetNorAnotherRoute) {
  EXPECT_EQ(races({.ranks = {{async(put(1, 1, Memory::kBuffer)), fence(), write(2, Memory::kBuffer)}, {}}}),
            pair(1, 2));
  EXPECT_EQ(races({.ranks = {{async(get(1, 1, Memory::kBuffer)), fence(), put(2, 1)}, {}}}), pair(1, 2));
  EXPECT_EQ(races({.ranks = {{async(put(1, 1)), fence(), add(2)}, {wait(1), read(2)}, {wait(1), add(1)}}}),
            pair(1, 2));
}

TEST(Explorer, OrdersAgentsOnlyByTheirStartTheirEndAndSyncs) {
  const Memory buffer = Memory::kBuffer;
  EXPECT_EQ(races({.ranks = {{write(1, buffer), agents({{read(2, buffer)}, {read(3, buffer)}}),
                              write(4, buffer)}}}),
            none());
  EXPECT_EQ(races({.ranks = {{agents({{write(1, buffer)}, {read(2, buffer)}})}}}), pair(1, 2));
  EXPECT_EQ(races({.ranks = {{agents({{write(1, buffer), meet()}, {meet(), read(2, buffer)}})}}}), none());
  EXPECT_EQ(races({.ranks = {{agents({{wait(1), read(2, buffer)}, {write(1, buffer), add(0)}})}}}), none());
}

TEST(Explorer, MeetsOnlyTheAgentsOfTheInnermostParallel) {
  const Op inner = agents({{write(1, Memory::kBuffer), meet()}, {meet(), read(2, Memory::kBuffer)}}, 101);
  EXPECT_EQ(races({.ranks = {{agents({{inner}, {read(3, Memory::kBuffer)}})}}}), pair(1, 3));
  EXPECT_TRUE(explored({.ranks = {{agents({{inner}, {meet()}})}}}).faults.hangs);
}

TEST(Explorer, GivesEachOutermostAgentItsOwnScratch) {
  const std::vector<Block> writers{{write(1, Memory::kScratch)}, {write(2, Memory::kScratch)}};
  EXPECT_EQ(races({.ranks = {{agents(writers)}}}), none());
  EXPECT_EQ(races({.ranks = {{agents({{agents(writers, 101)}})}}}), pair(1, 2));
}

TEST(Explorer, LeavesTransfersInFlightAtASyncAndAtTheEndOfAParallel) {
  EXPECT_EQ(races_of_sender({agents({{async(put(1, 1)), meet()}, {meet(), add(1)}})}), pair(1, 9));
  EXPECT_EQ(races_of_sender({agents({{async(put(1, 1))}, {}}), add(1)}), pair(1, 9));
}

TEST(Explorer, CoversAnotherAgentsPutJustWhenItIsSurelyIssued) {
  const Op sent = async(put(1, 1));
  for (const Op& cover : {fence(), quiet()}) {
    EXPECT_EQ(races_of_sender({agents({{sent}, {cover, add(1)}})}), pair(1, 9));
    EXPECT_EQ(races_of_sender({agents({{sent, meet()}, {meet(), cover, add(1)}})}), none());
    EXPECT_EQ(races_of_sender({agents({{sent, add(0)}, {wait(1), cover, add(1)}})}), none());
    EXPECT_EQ(races_of_sender({agents({{add(0), sent}, {wait(1), cover, add(1)}})}), pair(1, 9));
    EXPECT_EQ(races_of_sender({agents({{sent, add(0)}, {add(0)}, {wait(1), cover, add(1)}})}), pair(1, 9));
    EXPECT_EQ(races_of_sender({agents({{sent, cover, add(0)}, {wait(1), add(1)}})}), none());
    EXPECT_EQ(races_of_sender({agents({{sent, add(0), cover}, {wait(1), add(1)}})}), pair(1, 9));
    // Either of two will do.
    EXPECT_EQ(races_of_sender({sent, agents({{cover, add(0)}, {cover, add(0)}, {wait(1), add(1)}})}), none());
  }
}

TEST(Explorer, IssuesThePartsOfASignalToAllInAnyOrder) {
  const auto clashes = [](const Block& sender, const Op& learn) {
    const Block peer{wait(1, 1), only(Kind::kZero)};
    return explored({.ranks = {{agents({sender, {learn, quiet(), add(1, 1)}})}, peer}}).faults.clashes;
  };
  EXPECT_TRUE(clashes({add(kEveryRank)}, wait(1)));
  EXPECT_FALSE(clashes({add(kEveryRank), meet()}, meet()));
}

TEST(Explorer, OrdersLocalTensorsInDataflowOnlyFromAWriteToALaterRead) {
  const Memory buffer = Memory::kBuffer;
  const auto in_dataflow = [](const Block& block) { return races({.dataflow = true, .ranks = {block}}); };
  EXPECT_EQ(in_dataflow({write(1, buffer), read(2, buffer)}), none());
  EXPECT_EQ(in_dataflow({read(1, buffer), write(2, buffer)}), pair(1, 2));
  EXPECT_EQ(in_dataflow({write(1, buffer), write(2, buffer), read(3, buffer)}), pair(1, 2));
  EXPECT_EQ(in_dataflow({read(1, buffer), after(1, write(2, buffer))}), none());
  EXPECT_EQ(in_dataflow({read(1, buffer), quiet(), write(2, buffer)}), none());
  EXPECT_EQ(in_dataflow({write(1, Memory::kWindow), read(2)}), pair(1, 2));
}

TEST(Explorer, KeepsTransfersInFlightIntoTheNextLaunch) {
  const Op sent = async(put(2, 1, Memory::kBuffer));
  EXPECT_EQ(races({.launches = 2, .ranks = {{write(1, Memory::kBuffer), sent}, {}}}), pair(2, 2));
  EXPECT_EQ(races({.launches = 2, .ranks = {{fence(), write(1, Memory::kBuffer), sent}, {}}}), none());
}

TEST(Explorer, KeepsSignalsInFlightIntoTheNextLaunchInBothOrders) {
  const Op zero = numbered(1, only(Kind::kZero));
  for (const bool dataflow : {false, true}) {
    EXPECT_TRUE(
        explored({.dataflow = dataflow, .launches = 2, .ranks = {{zero, after(1, add(0))}}}).faults.clashes);
    EXPECT_EQ(races({.dataflow = dataflow, .launches = 2, .ranks = {{quiet(), zero, after(1, add(0))}}}),
              none());
  }
}

TEST(Explorer, ReadsTheOutputsAsTheLaunchEnds) {
  EXPECT_EQ(races({.ranks = {{async(get(1, 1, Memory::kOutput))}, {}}}), pair(kEndOfLaunch, 1));
  EXPECT_EQ(races({.ranks = {{async(get(1, 1, Memory::kOutput)), quiet()}, {}}}), none());
  EXPECT_EQ(races({.launches = 2, .ranks = {{async(get(1, 1, Memory::kBuffer))}, {}}}), none());
  EXPECT_EQ(races({.dataflow = true, .ranks = {{get(1, 1, Memory::kOutput)}, {}}}), none());
}

TEST(Explorer, LetsOneLaunchsSignalReleaseAnothersWait) {
  const auto reading_after = [](Number value) {
    return races(
        {.launches = 2, .ranks = {{put(1, 1), add(1), wait(each_launch())}, {wait(value), read(2), add(0)}}});
  };
  EXPECT_EQ(reading_after(1), pair(1, 2));
  EXPECT_EQ(reading_after(each_launch()), none());
}

TEST(Explorer, AddressesAndMeetsWithinATeam) {
  const Op barrier = in_team(only(Kind::kBarrier));
  const auto in_teams = [](const std::vector<Block>& ranks) {
    return Protocol{.teams = {{2, 0}, {1}}, .ranks = ranks};
  };
  EXPECT_EQ(races(in_teams({{in_team(put(1, 0))}, {}, {in_team(read(2)), read(3)}})), pair(1, 2));
  EXPECT_EQ(races(in_teams(
                {{async(put(1, 1)), async(put(2, 2)), barrier}, {barrier, read(3)}, {barrier, read(4)}})),
            pair(1, 3));
  EXPECT_TRUE(explored(in_teams({{barrier}, {}, {only(Kind::kBarrier)}})).faults.hangs);
}

TEST(Explorer, FollowsReceivedValues) {
  const auto told = [](int value, const Op& op) {
    const Explored result =
        explored({.ranks = {{mail(1, 1, value), add(1), read(2)}, {wait(1), load(3), op}, {read(5)}}});
    EXPECT_FALSE(result.if_steered);
    return result.faults.races;
  };
  EXPECT_EQ(told(1, when(3, 1, {put(4, 0)})), pair(2, 4));
  EXPECT_EQ(told(2, when(3, 1, {put(4, 0)})), none());
  EXPECT_EQ(told(0, put(4, variable(3))), pair(2, 4));
  EXPECT_EQ(told(2, put(4, variable(kFirstMailSlot))), pair(4, 5));
  const Op loop{.kind = Kind::kFor, .value = variable(3), .body = {async(put(4, 1))}, .id = 100};
  EXPECT_EQ(told(1, loop), none());
  EXPECT_EQ(told(2, loop), pair(4, 4));
}

TEST(Explorer, TakesNoOrderFromABranchThatDoesNotRun) {
  const auto around = [](const Op& branch) {
    return races({.dataflow = true, .ranks = {{load(3), put(1, 1), branch, put(2, 1)}, {}}});
  };
  EXPECT_EQ(around(when(3, 0, {quiet()})), none());
  EXPECT_EQ(around(when(3, 1, {quiet()})), pair(1, 2));
}

TEST(Explorer, KnowsWhenARaceSteersControl) {
  const Explored result = explored({.ranks = {{put(1, 1), mail(2, 1, 1)}, {load(3), when(3, 1, {read(4)})}}});
  EXPECT_EQ(result.faults.races, pair(2, 3));
  EXPECT_EQ(result.if_steered.value_or(Faults{}).races, (LinePairs{{1, 4}, {2, 3}}));
}

TEST(Explorer, GivesUpAtItsLimit) {
  const Protocol protocol{.ranks = {{add(0), add(0), add(0), add(0)}}};
  EXPECT_EQ(explored(protocol).states, 16);
  EXPECT_FALSE(explore(protocol, 15));
}

}  // namespace by_hand
}  // namespace
}  // namespace flowverify::judge
