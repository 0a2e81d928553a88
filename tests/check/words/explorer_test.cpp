// The explorer on programs whose answers are known.

#include "explorer.h"

#include <gtest/gtest.h>

#include "ops.h"

namespace flowverify::word_judge {
namespace {

// The kinds of fault, or "sound". The reduced search must agree with the full one.
std::string outcome(Program program) {
  write_out(program);
  const auto kinds_in = [](const Explored& explored) {
    std::string kinds;
    for (const auto& [kind, description] : explored.faults)
      kinds += (kinds.empty() ? "" : " ") + std::string(name_of(kind));
    return explored.is_sound() ? "sound" : kinds;
  };
  std::string kinds = kinds_in(explore(program));
  EXPECT_EQ(kinds, kinds_in(explore(program, {.reduce = false})));
  return kinds;
}

std::string outcome_of(std::vector<Block> ranks) { return outcome({.ranks = std::move(ranks)}); }

// The storage of these tests is on rank 0, unless its name says otherwise.
const Slice kFlag{Memory::kCounter, 0, 0};
const Slice kOther{Memory::kCounter, 1, 0};
const Slice kBothFlags{Memory::kCounter, 0, 0, 2};
const Slice kFlagOn1{Memory::kCounter, 0, 1};
const Slice kOtherOn1{Memory::kCounter, 1, 1};
const Slice kData{Memory::kWindow, 0, 0};
const Slice kLine{Memory::kPolled, 0, 0, 2};
const Slice kBufferOn1{Memory::kBuffer, 0, 1, 2};

Op at_device(Op op) { return scoped(Scope::kDevice, std::move(op)); }
Op until_raised(const Slice& word, int value = 1) { return spin(load(word), at_least(value)); }
Op assert_not(int id, int value) { return assert_that(variable(id), other_than(value)); }

// Rank 1 runs `send`, and rank 0 reads the data after `receive`.
std::string message(Block send, Block receive) {
  receive.push_back(read_from(kData));
  return outcome_of({receive, std::move(send)});
}

TEST(WordExplorer, AMessageNeedsAReleaseAndAnAcquire) {
  const Op data = put(1, kData);
  const Op raise = store(kFlag, 1);
  const Op await = until_raised(kFlag);
  EXPECT_EQ(message({data, raise}, {await}), "sound");
  EXPECT_EQ(message({data, relaxed(raise)}, {await}), "race");
  EXPECT_EQ(message({data, raise}, {relaxed(await)}), "race");
  EXPECT_EQ(message({data, memory_fence(), relaxed(raise)}, {relaxed(await), memory_fence()}), "sound");
  EXPECT_EQ(message({memory_fence(), data, relaxed(raise)}, {await}), "race");
  EXPECT_EQ(message({data, raise}, {memory_fence(), relaxed(await)}), "race");
  EXPECT_EQ(message({data, ordered(Order::kAcquire, fetch_add(kFlag, 1))}, {await}), "race");
}

TEST(WordExplorer, DeviceScopeOrdersOnlyOneRank) {
  const Op data = put(1, kData);
  const Op await = until_raised(kFlag);
  EXPECT_EQ(message({data, memory_fence(Scope::kDevice), relaxed(store(kFlag, 1))}, {await}), "race");
  EXPECT_EQ(message({data, store(kFlag, 1)}, {relaxed(await), memory_fence(Scope::kDevice)}), "race");
  EXPECT_EQ(
      outcome_of({{parallel({{data, at_device(store(kFlag, 1))}, {at_device(await), read_from(kData)}})}}),
      "sound");
  const Block passes_on{at_device(until_raised(kFlagOn1)), store(kFlag, 1)};
  EXPECT_EQ(message({parallel({{data, at_device(store(kFlagOn1, 1))}, passes_on})}, {await}), "sound");
}

TEST(WordExplorer, TwoRanksMayShareAWordAtDeviceScopeOnlyInOrder) {
  const Op narrow = at_device(fetch_add(kFlag, 1));
  EXPECT_EQ(outcome_of({{narrow}, {load(kFlag)}}), "race");
  EXPECT_EQ(outcome_of({{at_device(load(kFlag))}, {load(kFlag)}}), "sound");
  EXPECT_EQ(outcome_of({{narrow, barrier()}, {barrier(), load(kFlag)}}), "sound");
  EXPECT_EQ(outcome_of({{at_device(until_raised(kFlag))}, {store(kFlag, 1)}}), "race");
}

TEST(WordExplorer, AnUpdateContinuesAReleaseSequenceAndAStoreCutsIt) {
  const auto with = [](const Op& second) {
    return outcome_of({{until_raised(kFlag, 2), read_from(kData)},
                       {put(1, kData), store(kFlag, 1)},
                       {relaxed(until_raised(kFlag)), relaxed(second)}});
  };
  EXPECT_EQ(with(fetch_add(kFlag, 1)), "sound");
  EXPECT_EQ(with(signal_add(kFlag, 1)), "sound");
  EXPECT_EQ(with(exchange(kFlag, 2)), "sound");
  EXPECT_EQ(with(store(kFlag, 2)), "race");
}

TEST(WordExplorer, AnUpdateThatChangesNothingReleasesNothing) {
  for (const Op& update : {fetch_add(kFlag, 0), exchange(kFlag, 0), compare_exchange(kFlag, 5, 6)})
    EXPECT_EQ(message({put(1, kData), update, relaxed(fetch_add(kFlag, 1))}, {until_raised(kFlag)}), "race");
}

TEST(WordExplorer, AReadIsBeforeTheWritesThatFollowItsValue) {
  const Block overwrite{relaxed(until_raised(kFlag)), put(1, kData)};
  EXPECT_EQ(outcome_of({{read_from(kData), relaxed(store(kFlag, 1))}, overwrite}), "sound");
  EXPECT_EQ(outcome_of({{relaxed(store(kFlag, 1)), read_from(kData)}, overwrite}), "race");
}

TEST(WordExplorer, ALoadMayBeStaleButNeverGoesBack) {
  const auto second_word = [](Order order) {
    return outcome_of({{ordered(order, until_raised(kFlag)), keep(0, load(kOther)), assert_not(0, 0)},
                       {store(kOther, 1), store(kFlag, 1)}});
  };
  EXPECT_EQ(second_word(Order::kAcquire), "sound");
  EXPECT_EQ(second_word(Order::kRelaxed), "assertion");
  EXPECT_EQ(
      outcome_of({{relaxed(until_raised(kFlag)), keep(0, load(kFlag)), assert_not(0, 0)}, {store(kFlag, 1)}}),
      "sound");
}

TEST(WordExplorer, StoreBufferingLetsBothIn) {
  const auto enter = [](int id, const Slice& mine, const Op& look) {
    return Block{store(mine, 1), memory_fence(), keep(id, look),
                 branch(variable(id), equal_to(0), {put(1, kData)})};
  };
  EXPECT_EQ(outcome_of({enter(0, kFlag, load(kOther)), enter(1, kOther, load(kFlag))}), "race");
  EXPECT_EQ(outcome_of({enter(0, kFlag, fetch_add(kOther, 2)), enter(1, kOther, fetch_add(kFlag, 2))}),
            "race");
}

TEST(WordExplorer, AStoreCanComeUnderOneThatItDoesNotFollow) {
  const auto is_left_with_1 = [](const Op& await) {
    return outcome_of({{await, store(kOther, 2), barrier(), keep(0, load(kOther)), assert_not(0, 1)},
                       {store(kOther, 1), store(kFlag, 1), barrier()}});
  };
  EXPECT_EQ(is_left_with_1(relaxed(until_raised(kFlag))), "assertion");
  EXPECT_EQ(is_left_with_1(until_raised(kFlag)), "sound");
  EXPECT_EQ(is_left_with_1(relaxed(until_raised(kOther))), "sound");
}

TEST(WordExplorer, FencesAndQueuesCarryPutsWithAReleasingFlag) {
  const Op data = async(put(1, kData));
  const Op raise = signal_add(kFlag, 1);
  const Block await{wait_for(kFlag, at_least(1))};
  EXPECT_EQ(message({data, raise}, await), "race");
  EXPECT_EQ(message({data, memory_fence(), raise}, await), "race");
  EXPECT_EQ(message({data, fence(), raise}, await), "sound");
  EXPECT_EQ(message({data, fence(), store(kFlag, 1)}, await), "sound");
  EXPECT_EQ(message({data, fence(), memory_fence(), relaxed(raise)}, await), "race");
  EXPECT_EQ(message({data, quiet(), relaxed(raise)}, await), "sound");
  EXPECT_EQ(message({on_queue(0, data), on_queue(0, raise)}, await), "sound");
  EXPECT_EQ(message({on_queue(0, data), on_queue(1, raise)}, await), "race");
  EXPECT_EQ(message({data, fence(), signal_add(kFlagOn1, 1)}, {until_raised(kFlagOn1)}), "race");
}

TEST(WordExplorer, AQueueCarriesAnotherAgentsPutOnlyAfterAnAcquire) {
  const auto with = [](Order order) {
    return message({parallel({{on_queue(0, async(put(1, kData))), fetch_add(kFlagOn1, 1)},
                              {ordered(order, until_raised(kFlagOn1)), on_queue(0, signal_add(kFlag, 1))}})},
                   {until_raised(kFlag)});
  };
  EXPECT_EQ(with(Order::kAcquire), "sound");
  EXPECT_EQ(with(Order::kRelaxed), "race");
}

TEST(WordExplorer, AMemoryFenceReachesThroughASync) {
  const Op agents =
      parallel({{put(1, kData), memory_fence(), sync_agents()}, {sync_agents(), relaxed(store(kFlag, 1))}});
  EXPECT_EQ(message({agents}, {until_raised(kFlag)}), "sound");
  EXPECT_EQ(outcome_of({{parallel({{sync_agents()}, {}})}}), "deadlock");
}

TEST(WordExplorer, SignalsAndClearsMustBeOrderedUnlessTheyCommute) {
  EXPECT_EQ(outcome_of({{signal_add(kFlag, -1)}, {fetch_add(kFlag, 1)}}), "sound");
  EXPECT_EQ(outcome_of({{signal_set(kFlag, 1)}, {store(kFlag, 1)}}), "sound");
  EXPECT_EQ(outcome_of({{store(kFlag, 2)}, {exchange(kFlag, 1)}}), "sound");
  EXPECT_EQ(outcome_of({{signal_set(kFlag, 2)}, {store(kFlag, 1)}}), "ambiguous-wait");
  EXPECT_EQ(outcome_of({{clear(kFlag)}, {fetch_add(kFlag, 1)}}), "ambiguous-wait");
  EXPECT_EQ(outcome_of({{signal_set(kFlag, 1), signal_set(kFlag, 2)}}), "ambiguous-wait");
  EXPECT_EQ(outcome_of({{signal_set(kFlag, 1), fence(), signal_set(kFlag, 2)}}), "sound");
}

TEST(WordExplorer, TheEndOfALaunchIsAMemoryFenceAndNoQuiet) {
  const auto in_two_launches = [](Block first, Block second, Block other_rank) {
    return outcome(
        {.ranks = {{branch(by_launch(1), equal_to(0), std::move(first), std::move(second))}, other_rank},
         .launches = 2});
  };
  EXPECT_EQ(in_two_launches({signal_add(kFlag, 1)}, {clear(kFlag)}, {}), "ambiguous-wait");
  EXPECT_EQ(in_two_launches({put(1, kData)}, {relaxed(store(kFlag, 1))},
                            {until_raised(kFlag), get(kData, part_of(kBufferOn1, 0))}),
            "sound");
}

TEST(WordExplorer, AWaitMustNotBeAbleToFinishOnAValueThatASignalTakesAway) {
  const Block two_adds{signal_add(kFlag, 1), signal_add(kFlag, 1)};
  EXPECT_EQ(outcome_of({{wait_for(kFlag, equal_to(1))}, two_adds}), "ambiguous-wait deadlock");
  EXPECT_EQ(outcome_of({{spin(load(kFlag), equal_to(1))}, two_adds}), "deadlock");
  const auto after_wipe = [](Order order) {
    return outcome_of({{ordered(order, until_raised(kOther)), wait_for(kFlag, at_least(1))},
                       {store(kFlag, 1), signal_set(kFlag, 0), quiet(), store(kOther, 1), store(kFlag, 2)}});
  };
  EXPECT_EQ(after_wipe(Order::kAcquire), "sound");
  EXPECT_EQ(after_wipe(Order::kRelaxed), "ambiguous-wait");
}

TEST(WordExplorer, TakersShareWhatIsGiven) {
  const Block take{wait_for(kFlag, at_least(1), Finish::kTake)};
  EXPECT_EQ(outcome_of({{parallel({take, take})}, {signal_add(kFlag, 1), signal_add(kFlag, 1)}}), "sound");
  EXPECT_EQ(outcome_of({{parallel({take, take})}, {signal_add(kFlag, 1)}}), "deadlock");
}

TEST(WordExplorer, AWaitAnyCanGiveEachReadyCounter) {
  for (const int position : {0, 1}) {
    const Block serve{keep(0, wait_any(kBothFlags, at_least(1))), assert_not(0, position)};
    EXPECT_EQ(outcome_of({serve, {store(kFlag, 1), store(kOther, 1)}}), "assertion");
    EXPECT_EQ(outcome_of({serve, {store(part_of(kBothFlags, 1 - position), 1)}}), "sound");
  }
}

TEST(WordExplorer, ALockMustBeTakenInOneStepAndGivenBack) {
  const auto with = [](Block ops, const Op& unlock) {
    ops.insert(ops.end(), {put(1, kData), unlock});
    return outcome_of({ops, ops, ops});
  };
  const Op is_free = spin(load(kFlag), equal_to(0));
  const Op lock = spin(exchange(kFlag, 1), equal_to(0));
  EXPECT_EQ(with({lock}, store(kFlag, 0)), "sound");
  EXPECT_EQ(with({spin_both(is_free, lock)}, store(kFlag, 0)), "sound");
  EXPECT_EQ(with({lock}, relaxed(store(kFlag, 0))), "race");
  EXPECT_EQ(with({is_free, store(kFlag, 1)}, store(kFlag, 0)), "race");
  EXPECT_EQ(with({lock}, quiet()), "deadlock");
}

TEST(WordExplorer, ALoopOnTwoWordsEndsAsItsConditionSays) {
  const Op either = spin_either(until_raised(kFlag), until_raised(kOther));
  EXPECT_EQ(outcome_of({{either}, {store(kFlag, 1)}}), "sound");
  EXPECT_EQ(outcome_of({{either}, {store(kOther, 1)}}), "sound");
  EXPECT_EQ(outcome_of({{either}, {store(kFlag, 1), store(kFlag, 0)}}), "deadlock");
  EXPECT_EQ(outcome_of({{spin_both(until_raised(kFlag), until_raised(kOther))}, {store(kFlag, 1)}}),
            "deadlock");
}

TEST(WordExplorer, ExactlyOneWriteMayFinishAPoll) {
  const Block poll_line{poll_for(kLine, other_than(0)), read_from(kLine)};
  EXPECT_EQ(outcome_of({poll_line, {async(put(1, kLine))}}), "sound");
  EXPECT_EQ(outcome_of({poll_line, {put(1, part_of(kLine, 0))}}), "deadlock");
  EXPECT_EQ(outcome_of({{poll_line[0]}, {put(1, kLine), put(2, kLine)}}), "ambiguous-wait");
  EXPECT_EQ(outcome_of({{poll_for(kLine, equal_to(0))}, {put(1, kLine)}}), "ambiguous-wait");
  EXPECT_EQ(outcome_of({{poll_for(kLine, equal_to(2))}, {put(1, kLine), put(2, kLine)}}), "sound");
}

TEST(WordExplorer, APollVouchesOnlyForItsUnitsUnlessThereAreFences) {
  const Op poll_flag = poll_for(part_of(kLine, 1), other_than(0));
  const std::vector<Block> line{{poll_flag, read_from(kLine)}, {put(1, kLine)}};
  EXPECT_EQ(outcome({.ranks = line}), "race");
  EXPECT_EQ(outcome({.ranks = line, .atomic_pairs = true}), "sound");
  EXPECT_EQ(message({put(1, kData), memory_fence(), put(1, kLine)}, {poll_flag, memory_fence()}), "sound");
  EXPECT_EQ(message({put(1, kData), put(1, kLine)}, {poll_flag, memory_fence()}), "race");
  EXPECT_EQ(message({put(1, kData), memory_fence(), put(1, kLine)}, {poll_flag}), "race");
}

TEST(WordExplorer, APutsSourceIsFreeOnceAllItsElementsArePolled) {
  const auto after_polling = [](const Slice& elements) {
    return outcome_of({{poll_for(elements, other_than(0)), relaxed(store(kOtherOn1, 1))},
                       {assign(kBufferOn1, 1), async(put(kBufferOn1, kLine)),
                        relaxed(until_raised(kOtherOn1)), assign(part_of(kBufferOn1, 0), 2)}});
  };
  EXPECT_EQ(after_polling(kLine), "sound");
  EXPECT_EQ(after_polling(part_of(kLine, 0)), "race");
}

}  // namespace
}  // namespace flowverify::word_judge
