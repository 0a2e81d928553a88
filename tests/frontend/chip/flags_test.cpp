#include <gmock/gmock.h>

#include "frontend/chip/leaf_sketch.h"

namespace flowverify::pypto::chip::sketch {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum PipeKind;

constexpr std::string_view kSynced = "InsertSync";

// A load, and an addition of what it loads with `between` in between.
template <class Between>
Sketch load_then_add(Between between) {
  Sketch leaf;
  const Magic x = leaf.load(0);
  between(leaf);
  leaf.op("ADDS", {x}, {leaf.tile(kTileBytes)});
  return leaf;
}

TEST(Flags, AMissingOneIsARaceThatNamesEverything) {
  EXPECT_THAT(check({load_then_add([](Sketch& leaf) { leaf.flag(kMte2, kV); })}, kSynced), IsEmpty());
  const Sketch racy = load_then_add([](Sketch&) {});
  EXPECT_THAT(check({racy}, "CopyOutResolve"), IsEmpty());

  const Findings findings = check({racy}, kSynced);
  ASSERT_THAT(kinds_of(findings), ElementsAre("race"));
  EXPECT_EQ(
      text_of(findings),
      "ADDS#2 on AIV0 V may read bytes 0:2048 of UB while COPY_IN#1 on AIV0 MTE2 is still writing there\n"
      "missing: a flag from MTE2 to V, set and waited for after COPY_IN#1 and before ADDS#2\n"
      "in main_leaf0_1\n");
  EXPECT_EQ(findings[0].sites[0].line, 2);
  EXPECT_EQ(findings[0].sites[1].line, 1);
  EXPECT_EQ(findings[0].sites[1].file, "kernel.py");
}

TEST(Flags, OrderPassesThroughAThirdPipe) {
  const Sketch leaf = load_then_add([](Sketch& own) {
    own.flag(kMte2, kMte3);
    own.flag(kMte3, kV);
  });
  EXPECT_THAT(check({leaf}, kSynced), IsEmpty());
}

TEST(Flags, AWaitWithNoSetHangs) {
  const Findings findings = check({load_then_add([](Sketch& leaf) { leaf.wait(kMte2, kV); })}, kSynced);
  ASSERT_THAT(kinds_of(findings), ElementsAre("deadlock"));
  EXPECT_THAT(findings[0].message, HasSubstr("waits for ever for flag 1 from MTE2 to V"));
  EXPECT_EQ(findings[0].sites[0].line, 3);
}

TEST(Flags, ASetWithNoWaitHarmsTheNextLeaf) {
  const Sketch leaf = load_then_add([](Sketch& own) {
    own.flag(kMte2, kV);
    own.set(kMte2, kV, 2);
  });
  EXPECT_THAT(kinds_of(check({leaf}, kSynced)), ElementsAre("leftover-signal", "race"));
}

TEST(Flags, OneThatIsSetCannotBeSetAgain) {
  const Sketch leaf = load_then_add([](Sketch& own) {
    own.set(kMte2, kV);
    own.flag(kMte2, kV);
    own.wait(kMte2, kV);
  });
  EXPECT_THAT(kinds_of(check({leaf}, kSynced)), ElementsAre("deadlock"));
}

TEST(Flags, ThereAreEightIds) {
  EXPECT_THAT(check({load_then_add([](Sketch& leaf) { leaf.flag(kMte2, kV, 7); })}, kSynced), IsEmpty());
  EXPECT_THAT(text_of(check({load_then_add([](Sketch& leaf) { leaf.flag(kMte2, kV, 8); })}, kSynced)),
              HasSubstr("the chip does not have"));
}

TEST(Flags, TheScalarPipeCannotWaitForASetThatItHasYetToIssue) {
  Sketch leaf;
  leaf.wait(kV, kS);
  leaf.set(kV, kS);
  EXPECT_THAT(kinds_of(check({leaf}, kSynced)), ElementsAre("deadlock"));
}

TEST(Flags, APutThatConvertsUsesTheFirstId) {
  const auto with_put = [](int64_t id, int64_t window_type) {
    return load_then_add([&](Sketch& leaf) {
      leaf.set(kMte2, kV, id);
      const Magic window = leaf.incast();
      leaf.raw(window).type = window_type;
      leaf.op("SHMEM_PUT", {leaf.incast(), leaf.incast(), window},
              {leaf.outcast(), leaf.tile(2 * kTileBytes)});
      leaf.wait(kMte2, kV, id);
    });
  };
  constexpr int64_t kF16 = 6;
  constexpr int64_t kF32 = 7;
  EXPECT_THAT(check({with_put(1, kF32)}, kSynced), IsEmpty());
  EXPECT_THAT(check({with_put(2, kF16)}, kSynced), IsEmpty());
  EXPECT_THAT(text_of(check({with_put(1, kF16)}, kSynced)),
              HasSubstr("uses flag 1 from MTE2 to V for itself"));
  EXPECT_THAT(kinds_of(check({with_put(0, kF32)}, kSynced)), ElementsAre("race"));
}

TEST(Barriers, OnlyTheOlderChipNeedsThemOnAVectorCore) {
  const auto chain = [](auto between) {
    Sketch leaf;
    const Magic x = leaf.op("VEC_DUP", {}, {leaf.tile(0)});
    between(leaf);
    leaf.op("EXP", {x}, {leaf.tile(kTileBytes)});
    return leaf;
  };
  const Sketch bare = chain([](Sketch&) {});
  EXPECT_THAT(text_of(check({bare}, kSynced, 2201)), HasSubstr("missing: a barrier on V"));
  EXPECT_THAT(check({bare}, kSynced, 3510), IsEmpty());
  EXPECT_THAT(check({chain([](Sketch& leaf) { leaf.barrier(kV); })}, kSynced), IsEmpty());
  EXPECT_THAT(check({chain([](Sketch& leaf) { leaf.barrier(kAll); })}, kSynced), IsEmpty());
  EXPECT_THAT(kinds_of(check({chain([](Sketch& leaf) { leaf.barrier(kMte2); })}, kSynced)),
              ElementsAre("race"));
  EXPECT_THAT(kinds_of(check({chain([](Sketch& leaf) { leaf.flag(kV, kMte3); })}, kSynced)),
              ElementsAre("race"));
}

TEST(Tokens, ASignalWaitsForTheStoreThatItAnnouncesThroughANop) {
  const auto announced = [](bool with_flag) {
    Sketch leaf;
    const Magic x = leaf.load(0);
    leaf.flag(kMte2, kMte3);
    const Magic both = leaf.op("NOP", {leaf.store(x), leaf.incast()}, {leaf.global()});
    if (with_flag) leaf.flag(kMte3, kS);
    leaf.op("SHMEM_SIGNAL", {both, leaf.incast()}, {leaf.outcast(), leaf.tile(kTileBytes)});
    return leaf;
  };
  EXPECT_THAT(check({announced(true)}, kSynced), IsEmpty());
  EXPECT_THAT(text_of(check({announced(false)}, kSynced)),
              AllOf(HasSubstr("token"), HasSubstr("a flag from MTE3 to S")));
}

// A vector core fills a tile of L1, and the cube core reads it.
struct Handover {
  explicit Handover(Core sender = Core::kVector0) {
    vector.core = sender;
    cube.core = Core::kCube;
    const Magic x = vector.op("VEC_DUP", {}, {vector.tile(0)});
    vector.flag(kV, kMte3);
    passed = vector.op("UB_COPY_L1", {x}, {vector.tile(0, MemoryKind::kL1)});
    cube.adopt(vector, passed);
  }
  Findings finish() {
    cube.op("L1_TO_L0A", {passed}, {cube.tile(0, MemoryKind::kLeftOperand)});
    return check({cube, vector}, "MixSubgraphSplit", 3510);
  }
  Findings with_flag(int64_t set_id, int64_t wait_id, PipeKind waiter = kMte1) {
    vector.sync("CV_SYNC_SRC", {vector.core, kMte3}, {Core::kCube, waiter}, set_id);
    cube.sync("CV_SYNC_DST", {vector.core, kMte3}, {Core::kCube, waiter}, wait_id);
    return finish();
  }

  Sketch cube{"main_leaf0_leaf0_8"};
  Sketch vector{"main_leaf0_leaf1_9"};
  Magic passed = 0;
};

TEST(MixLeaves, TheirPartsAreCheckedTogether) {
  EXPECT_THAT(Handover().with_flag(3, 3), IsEmpty());
  EXPECT_THAT(Handover(Core::kVector1).with_flag(19, 19), IsEmpty());
  EXPECT_THAT(text_of(Handover().finish()),
              HasSubstr("missing: a cross-core flag from AIV0 MTE3 to AIC MTE1"));
  EXPECT_THAT(kinds_of(Handover().with_flag(3, 3, kMte2)), ElementsAre("race"));
  EXPECT_THAT(kinds_of(Handover().with_flag(3, 4)), ElementsAre("deadlock"));
  EXPECT_THAT(kinds_of(Handover(Core::kVector1).with_flag(3, 3)), ElementsAre("deadlock"));
}

TEST(MixLeaves, AllThreeCoresCanMeet) {
  const auto meet = [](Sketch& part, Core core) {
    const Pipe scalar{core, kS};
    const Pipe last{core, core == Core::kCube ? kFix : kMte3};
    part.core = core;
    part.barrier(kAll);
    if (core != Core::kCube) part.sync("WAIT_FLAG_DEV", scalar, scalar, 7);
    part.sync("FFTS_CROSS_CORE_SYNC", last, last, 7);
    if (core == Core::kCube) part.sync("WAIT_FLAG_DEV", scalar, scalar, 7);
    part.barrier(kAll);
  };
  Handover mix;
  Sketch idle("main_leaf0_leaf2_10");
  meet(mix.vector, Core::kVector0);
  meet(mix.cube, Core::kCube);
  meet(idle, Core::kVector1);
  EXPECT_THAT(kinds_of(mix.finish()), Contains("deadlock"));
  EXPECT_THAT(check({mix.cube, mix.vector, idle}, "MixSubgraphSplit", 3510), IsEmpty());
}

TEST(MixLeaves, EachVectorCoreHasItsOwnUb) {
  const auto delivered_to = [](int64_t target) {
    Sketch cube("main_leaf0_leaf0_8");
    Sketch vector("main_leaf0_leaf1_9");
    vector.core = Core::kVector1;
    const Magic x = cube.op("L0C_COPY_UB", {cube.tile(0, MemoryKind::kAccumulator)}, {cube.tile(0)});
    cube.last().issue.target_vector_core = target;
    cube.sync("CV_SYNC_SRC", {Core::kCube, kFix}, {Core::kVector1, kV}, 16);
    vector.sync("CV_SYNC_DST", {Core::kCube, kV}, {Core::kVector1, kV}, 16);
    vector.adopt(cube, x);
    vector.op("EXP", {x}, {vector.tile(kTileBytes)});
    return check({cube, vector}, "MixSubgraphSplit", 3510);
  };
  EXPECT_THAT(delivered_to(1), IsEmpty());
  EXPECT_THAT(text_of(delivered_to(0)), AllOf(HasSubstr("of UB on AIV1, but"), HasSubstr("of UB on AIV0")));
}

TEST(MixLeaves, OneCopyFillsBothUbsAtOneAddress) {
  const auto splitting = [](int64_t second_address, Core second_reader) {
    Sketch leaf;
    const Magic second = leaf.tile(second_address);
    leaf.op("L0C_COPY_UB_DUAL_DST", {leaf.tile(0, MemoryKind::kAccumulator)}, {leaf.tile(0), second});
    leaf.core = second_reader;
    leaf.store(second);
    return text_of(check({leaf}, "OoOSchedule", 3510));
  };
  EXPECT_EQ(splitting(0, Core::kVector1), "");
  EXPECT_THAT(splitting(kTileBytes, Core::kVector1), HasSubstr("writes to one address in both UBs"));
  EXPECT_THAT(splitting(0, Core::kVector0), HasSubstr("wrote it to bytes 0:2048 of UB on AIV1"));
}

TEST(MixLeaves, OnceSplitAFunctionRunsOnOneCore) {
  Sketch leaf;
  leaf.load(0);
  leaf.op("COPY_IN", {leaf.incast()}, {leaf.tile(0, MemoryKind::kL1)});
  EXPECT_THAT(check({leaf}, "TuneSyncForVF", 3510), IsEmpty());
  EXPECT_THAT(kinds_of(check({leaf}, "MixSubgraphSplit", 3510)), ElementsAre("placement"));
}

}  // namespace
}  // namespace flowverify::pypto::chip::sketch
