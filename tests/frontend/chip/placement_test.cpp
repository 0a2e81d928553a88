#include <gmock/gmock.h>

#include "frontend/chip/leaf_sketch.h"

namespace flowverify::pypto::chip::sketch {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kScheduled = "OoOSchedule";
constexpr std::string_view kMerged = "SrcDstBufferMerge";

Sketch loading_to(int64_t address) {
  Sketch leaf;
  leaf.load(address);
  return leaf;
}

TEST(Addresses, LieInsideTheMemoryOfTheChip) {
  constexpr int64_t kOlderUb = int64_t{192} * 1024;
  EXPECT_THAT(check({loading_to(kOlderUb - kTileBytes)}, kScheduled), IsEmpty());
  EXPECT_THAT(text_of(check({loading_to(kOlderUb - 32)}, kScheduled)),
              HasSubstr("past the end of that memory, which has 196608 bytes on chip 2201"));
  EXPECT_THAT(check({loading_to(kOlderUb - 32)}, kScheduled, 3510), IsEmpty());
  EXPECT_THAT(text_of(check({loading_to(-32)}, kScheduled)), HasSubstr("before the start"));
  EXPECT_THAT(check({loading_to(kOlderUb)}, "AddAlloc"),
              testing::Each(testing::Field(&Finding::message, HasSubstr("nothing allocates"))));
}

TEST(Addresses, AreAlignedAndLargeEnough) {
  EXPECT_THAT(text_of(check({loading_to(16)}, kScheduled)), HasSubstr("multiple of 32"));
  Sketch leaf;
  leaf.tensor(leaf.load(0)).residence.bytes.end -= 32;
  EXPECT_THAT(text_of(check({leaf}, kScheduled)), HasSubstr("but it needs 2048 bytes"));
}

TEST(Addresses, AreKeptByARenaming) {
  for (const int64_t address : {0, 64}) {
    Sketch leaf;
    leaf.store(leaf.op("RESHAPE", {leaf.load(0)}, {leaf.tile(address)}));
    EXPECT_EQ(check({leaf}, kScheduled).size(), address == 0 ? 0 : 1);
  }
}

TEST(Chips, AnUnknownOneIsUnchecked) {
  EXPECT_THAT(kinds_of(check({loading_to(0)}, kScheduled, 9999)), ElementsAre("unsupported"));
  EXPECT_THAT(check({loading_to(0)}, "InferParamIndex", 9999), IsEmpty());
}

TEST(Chips, TheManifestOrElseThePassesTellWhich) {
  Recording recording{.stages = {{"tensor_graph"}, {"InsertSync"}}};
  EXPECT_EQ(chip_of(recording)->architecture, 2201);
  recording.stages.push_back({"MixSubgraphSplit"});
  EXPECT_EQ(chip_of(recording)->architecture, 3510);
  recording.chip = {3003, {{"UB", 4096}}};
  EXPECT_EQ(chip_of(recording)->sizes.at(kUb), 4096);
  EXPECT_EQ(chip_of(recording)->sizes.at(MemoryKind::kL1), 1 << 20);
}

TEST(Lifetimes, ATileIsNotOverwrittenBeforeItsLastRead) {
  const auto reloading = [](bool early) {
    Sketch leaf;
    const Magic x = leaf.load(0);
    if (early) leaf.load(1024);
    leaf.store(x);
    if (!early) leaf.load(1024);
    return check({leaf}, kScheduled);
  };
  EXPECT_THAT(reloading(false), IsEmpty());
  EXPECT_THAT(kinds_of(reloading(true)), ElementsAre("placement"));
  EXPECT_THAT(text_of(reloading(true)),
              AllOf(HasSubstr("COPY_IN#2 on AIV0 MTE2 writes"),
                    HasSubstr("bytes 1024:2048 of UB, which COPY_OUT#3 on AIV0 MTE3 has yet to read")));
}

TEST(Lifetimes, PartsOfOneRawTensorAreApart) {
  for (const int64_t second_row : {4, 3}) {
    Sketch leaf;
    const Magic whole = leaf.tile(0);
    const Magic top = leaf.op("COPY_IN", {leaf.incast()}, {leaf.part_of(whole, 0, 4)});
    leaf.op("COPY_IN", {leaf.incast()}, {leaf.part_of(whole, second_row, 4)});
    leaf.store(top);
    EXPECT_EQ(check({leaf}, kScheduled).empty(), second_row == 4);
  }
}

TEST(Lifetimes, AReaderIsIssuedAfterItsMaker) {
  Sketch leaf;
  leaf.store(leaf.load(0));
  std::swap(leaf.function.operations[0], leaf.function.operations[1]);
  EXPECT_THAT(check({leaf}, kMerged), IsEmpty());
  EXPECT_THAT(text_of(check({leaf}, kScheduled)),
              HasSubstr("COPY_OUT#2 on AIV0 MTE3 is issued before COPY_IN#1"));
}

TEST(Spills, EachKeepsItsPlaceInTheStackUntilItIsReloaded) {
  const auto spilling_second_to = [](int64_t address) {
    Sketch leaf;
    const Magic first = leaf.op("COPY_OUT", {leaf.load(0)}, {leaf.tile(0, MemoryKind::kGlobal)});
    leaf.op("COPY_OUT", {leaf.load(0)}, {leaf.tile(address, MemoryKind::kGlobal)});
    leaf.op("COPY_IN", {first}, {leaf.tile(0)});
    return check({leaf}, kScheduled);
  };
  EXPECT_THAT(spilling_second_to(kTileBytes), IsEmpty());
  EXPECT_THAT(text_of(spilling_second_to(kTileBytes - 4)), HasSubstr("bytes 2044:2048 of the core's stack"));
}

TEST(Spills, WhatTheCallPassesIsNotInTheStack) {
  Sketch leaf;
  leaf.tensor(leaf.store(leaf.load(0))).residence.bytes = {0, kTileBytes};
  EXPECT_THAT(text_of(check({leaf}, kScheduled)), HasSubstr("but it is one that the call passes"));
}

TEST(LastUse, AWrongMarkIsAnErrorOnlyWhereTheChipObeysIt) {
  const auto marking = [](size_t reader, int64_t architecture) {
    Sketch leaf;
    const Magic x = leaf.load(0);
    leaf.op("EXP", {x}, {leaf.tile(kTileBytes)});
    leaf.op("ABS", {x}, {leaf.tile(2 * kTileBytes)});
    leaf.function.operations[reader].issue.last_use = {0, 1};
    return kinds_of(check({leaf}, kScheduled, architecture));
  };
  EXPECT_THAT(marking(2, 3510), IsEmpty());
  EXPECT_THAT(marking(1, 3510), ElementsAre("placement"));
  EXPECT_THAT(marking(1, 2201), ElementsAre("wrong-hint"));
}

// What is said of one operation whose output is at `address`, while its input is at 0.
template <class Change>
std::string in_place(const std::string& opcode, int64_t address, Change change) {
  Sketch leaf;
  const Magic x = leaf.load(0);
  change(leaf, x, leaf.op(opcode, {x}, {leaf.tile(address)}));
  return text_of(check({leaf}, kScheduled));
}

TEST(InPlace, IsAllowedOnlyElementOnElement) {
  const auto as_it_is = [](Sketch&, Magic, Magic) {};
  EXPECT_EQ(in_place("EXP", 0, as_it_is), "");
  EXPECT_THAT(in_place("EXP", 32, as_it_is), HasSubstr("do not start at the same byte"));
  EXPECT_THAT(in_place("CAST", 0, [](Sketch& leaf, Magic x, Magic) { leaf.raw(x).type = 6; }),
              HasSubstr("differ in width"));
  const auto narrower = [](Sketch& leaf, Magic x, Magic y) {
    leaf.tensor(x).shape = leaf.tensor(y).shape = leaf.raw(x).shape = {8, 32};
  };
  EXPECT_THAT(in_place("EXP", 0, narrower), HasSubstr("rows are not equally far apart"));
  const auto one_row = [](Sketch& leaf, Magic x, Magic) { leaf.tensor(x).shape = {1, 64}; };
  EXPECT_THAT(in_place("ADD", 0, one_row), HasSubstr("shapes differ"));
  EXPECT_EQ(in_place("EXPAND", 0, one_row), "");
  EXPECT_THAT(in_place("EXPAND", 0,
                       [](Sketch& leaf, Magic x, Magic) {
                         leaf.tensor(x).shape = {1, 1};
                       }),
              HasSubstr("shapes differ"));
  EXPECT_EQ(in_place("EXPAND", 0, [](Sketch& leaf, Magic x, Magic) { leaf.tensor(x).shape = {8, 8}; }), "");
}

TEST(InPlace, IsBannedForSomeOpcodesAndSomeOperations) {
  for (const char* opcode : {"ROWSUM_SINGLE", "PAIRMAX", "CUM_SUM", "DIVS", "TRANSPOSE_VNCHWCONV"})
    EXPECT_THAT(in_place(opcode, 0, [](Sketch&, Magic, Magic) {}), HasSubstr("cannot work in place"))
        << opcode;
  EXPECT_THAT(in_place("EXP", 0, [](Sketch& leaf, Magic, Magic) { leaf.last().issue.bans_in_place = true; }),
              HasSubstr("cannot work in place"));
}

TEST(InPlace, ATemporaryNeedsBytesOfItsOwn) {
  const auto with_temporary_at = [](int64_t address) {
    return in_place("SIGN", kTileBytes,
                    [=](Sketch& leaf, Magic, Magic) { leaf.last().outputs.push_back(leaf.tile(address)); });
  };
  EXPECT_EQ(with_temporary_at(2 * kTileBytes), "");
  EXPECT_THAT(with_temporary_at(0), HasSubstr("only its first output"));
  EXPECT_THAT(with_temporary_at(kTileBytes), HasSubstr("each output needs bytes of its own"));
}

TEST(InPlace, IsDemandedOfAnUpdate) {
  const auto demand = [](Sketch& leaf, Magic, Magic) { leaf.last().issue.demands_in_place = true; };
  EXPECT_EQ(in_place("AXPY", 0, demand), "");
  EXPECT_THAT(in_place("AXPY", kTileBytes, demand), HasSubstr("can only update"));

  Sketch leaf;
  const Magic sum = leaf.tile(0, MemoryKind::kAccumulator);
  leaf.op("A_MULACC_B",
          {leaf.tile(0, MemoryKind::kLeftOperand), leaf.tile(0, MemoryKind::kRightOperand), sum},
          {leaf.part_of(sum, 0, 8)});
  EXPECT_THAT(check({leaf}, "PreGraphProcess"), IsEmpty());
  leaf.last().outputs = {leaf.tile(kTileBytes, MemoryKind::kAccumulator)};
  EXPECT_THAT(kinds_of(check({leaf}, "PreGraphProcess")), ElementsAre("placement"));
  EXPECT_THAT(kinds_of(check({leaf}, kScheduled)), ElementsAre("placement"));
}

TEST(Buffers, AreSharedOnlyWhereEveryScheduleKeepsThemApart) {
  const auto merging = [](bool with_other_reader) {
    Sketch leaf;
    const Magic x = leaf.load(0);
    if (with_other_reader) leaf.store(x);
    const Magic y = leaf.op("EXP", {x}, {leaf.tile(0)});
    leaf.tensor(y).residence.buffer = leaf.tensor(x).residence.buffer;
    leaf.store(y);
    return check({leaf}, kMerged);
  };
  EXPECT_THAT(merging(false), IsEmpty());
  EXPECT_THAT(text_of(merging(true)), HasSubstr("neither depends on the other"));
}

TEST(Buffers, AreAllocatedOnceAndOnlyUntilRemoveAlloc) {
  Sketch leaf;
  const Magic x = leaf.load(0);
  EXPECT_THAT(text_of(check({leaf}, "AddAlloc")), HasSubstr("nothing allocates"));
  leaf.op("UB_ALLOC", {}, {x});
  EXPECT_THAT(check({leaf}, "AddAlloc"), IsEmpty());
  EXPECT_THAT(text_of(check({leaf}, "RemoveAlloc")), HasSubstr("UB_ALLOC#2 is still in the leaf"));
  leaf.op("UB_ALLOC", {}, {x});
  EXPECT_THAT(text_of(check({leaf}, "AddAlloc")), HasSubstr("more than once"));
}

TEST(Faults, ThatRepeatOnTheSameLinesAreOneFinding) {
  const Findings findings = check({loading_to(16), loading_to(48), loading_to(80)}, kScheduled);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].notes, Contains("the same at 2 more instructions"));
}

}  // namespace
}  // namespace flowverify::pypto::chip::sketch
