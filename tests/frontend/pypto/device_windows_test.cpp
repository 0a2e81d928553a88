// What windows hold, and which of their elements the device's signals, waits and clears reach.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each of two ranks has a data window of 4 x 2, and a signal window with `counters` in each of its rows.
struct OwnWindows {
  explicit OwnWindows(int counters = 1, int bytes = 32, int signal_bytes = 512)
      : rows(std::max(counters, 4)),
        data(bind({4, 2}, 7, {0, 0, bytes, 0, 0})),
        signals(bind({2, rows, 2}, 3, {0, 1, signal_bytes, counters, 1})) {}

  int bind(const Shape& shape, int type, const Scalars& arguments) {
    return g.op("BIND_TENSOR", {}, {g.tensor(shape, {.type = type})},
                fmt::format(R"("BIND_TENSOR":{{"expr":{}}})", call("BindTensor", arguments).json()));
  }
  int shmem(const std::string& opcode, const std::vector<int>& inputs, const std::string& notes) {
    return g.op(opcode, inputs, {g.tensor({4, 2})}, fmt::format(R"("DIST_OP_ATTR":{{"group":0,{}}})", notes));
  }
  int put(int token, const std::string& mode, const Scalar& peer) {
    return shmem("SHMEM_PUT", {token, x, data}, fmt::format(R"("pe":{},"mode":"{}")", peer.json(), mode));
  }
  int clear_data(int token, const Scalar& row, int column) {
    return shmem("SHMEM_SET", {token, g.view(data, g.tensor({1, 1}), {row, column})}, R"("target":"data")");
  }
  int clear_signals(int token) { return shmem("SHMEM_SET", {token, signals}, R"("target":"signal")"); }
  // The view is a whole row of the signal window, in that many tiles.
  int on_counters(const std::string& opcode, int token, int row, int tiles, const std::string& notes) {
    return shmem(opcode, {token, g.view(signals, g.tensor({1, rows, 2}, {.type = 3}), {row, 0, 0})},
                 fmt::format(R"("value":1,"view":[{},2],"tile":[{},2],{})", rows, rows / tiles, notes));
  }
  int signal(int token, int row = 0, int tiles = 1) {
    return on_counters("SHMEM_SIGNAL", token, row, tiles,
                       fmt::format(R"("pe":{},"mode":"add")", (1 - me).json()));
  }
  int wait(bool resets, int row = 0, int tiles = 1) {
    return on_counters("SHMEM_WAIT_UNTIL", x, row, tiles, fmt::format(R"("cmp":"eq","clear":{})", resets));
  }
  void get(int token) {
    g.assemble(shmem("SHMEM_GET", {token, data}, fmt::format(R"("pe":{})", me.json())), g.outcast({4, 2}, 1),
               {0, 0});
  }
  Result run(const frontend::Settings& settings = {}) const {
    return Kernel{.arguments = {{"x", {4, 2}, 1}, {"y", {4, 2}}},
                  .stages = {{{"main", {g}}}},
                  .ranks = 2,
                  .settings = settings,
                  .producer = producer}
        .run();
  }

  std::string producer = "pypto 0.2.1";
  Graph g;
  int x = g.incast({4, 2}, 0);
  Scalar me = call("GetHcclRankId", {0});
  int rows;
  int data;
  int signals;
};

TEST(DeviceWindows, DataStartsUnwrittenUnlessTheHostZeroesIt) {
  OwnWindows k;
  k.get(k.put(k.x, "add", k.me));
  const Result unwritten = k.run();
  ASSERT_THAT(unwritten.kinds(), ElementsAre("uninitialized-read"));
  EXPECT_THAT(unwritten.findings[0].notes, Contains(HasSubstr("shmem_clear_data")));
  EXPECT_THAT(k.run({.windows = frontend::Windows::kZeroed}).kinds(), IsEmpty());
}

TEST(DeviceWindows, TheHostZeroesDataBeforeEachLaunch) {
  OwnWindows k;
  k.get(k.put(k.x, "add", k.me));
  EXPECT_EQ(k.run({.launches = 3, .windows = frontend::Windows::kZeroed})["y"][0], 1);
  EXPECT_EQ(k.run({.launches = 3, .windows = frontend::Windows::kZeroedOnce})["y"][0], 3);
}

TEST(DeviceWindows, AFastRanksNextLaunchDisturbsNoSlowRank) {
  OwnWindows k;
  k.signal(k.put(k.x, "set", 1 - k.me));
  k.get(k.wait(true));
  EXPECT_THAT(k.run({.launches = 3}).kinds(), IsEmpty());
}

TEST(DeviceWindows, ACounterLeftAboveZeroIsAWarningAndSpoilsTheNextLaunch) {
  OwnWindows k;
  k.signal(k.put(k.x, "set", 1 - k.me));
  k.get(k.wait(false));
  EXPECT_THAT(k.run().kinds(), ElementsAre("leftover-signal"));
  EXPECT_THAT(k.run({.launches = 2}).kinds(), Contains("ambiguous-wait"));
}

TEST(DeviceWindows, AClearOfDataIsAsLongAsTheWindow) {
  OwnWindows k;
  k.get(k.clear_data(k.put(k.x, "set", k.me), 0, 0));
  const Result result = k.run();
  EXPECT_THAT(result.kinds(), IsEmpty());
  EXPECT_THAT(result["y"], Each(0));
}

TEST(DeviceWindows, AClearAtAnOffsetRunsPastTheWindowsEnd) {
  // Rank 0 clears from element 1 on, and rank 1 from element 3.
  for (const int spare : {2, 3}) {
    OwnWindows k(1, 32 + 4 * spare);
    k.get(k.clear_data(k.put(k.x, "set", k.me), k.me, 1));
    const Result result = k.run();
    EXPECT_EQ(result.kinds(),
              spare == 3 ? std::vector<std::string_view>() : std::vector<std::string_view>{"out-of-bounds"});
    EXPECT_THAT(result.ranks[0].at("y"), ElementsAre(1, 0, 0, 0, 0, 0, 0, 0));
    EXPECT_THAT(result.ranks[1].at("y"), ElementsAre(101, 102, 103, 0, 0, 0, 0, 0));
  }
}

TEST(DeviceWindows, EachOperationHasItsOwnLengthOfARow) {
  // The signal's two tiles in row 1 are counters 2 and 3, and the wait's one tile is counter 1.
  for (const int row : {0, 1}) {
    OwnWindows k(2);
    k.signal(k.x, row, 2);
    k.wait(true, row, 1);
    EXPECT_THAT(k.run().kinds(), ElementsAre(row == 0 ? "leftover-signal" : "deadlock"));
  }
  OwnWindows alike(4);
  alike.signal(alike.x, 1, 2);
  alike.wait(true, 1, 2);
  EXPECT_THAT(alike.run().kinds(), IsEmpty());
}

TEST(DeviceWindows, AClearOfSignalsReachesAnEighthOfThemInWholeBlocks) {
  const auto leftovers = [](int counters, int tiles) {
    OwnWindows k(counters);
    k.signal(k.x, 0, tiles);
    k.clear_signals(k.wait(false, 0, tiles));
    return k.run().kinds();
  };
  EXPECT_THAT(leftovers(32, 1), ElementsAre("leftover-signal"));
  EXPECT_THAT(leftovers(64, 16), IsEmpty());
  EXPECT_THAT(leftovers(64, 32), ElementsAre("leftover-signal"));
}

constexpr const char* kWithoutRing = "pypto 0.2.0";

TEST(OlderDeviceWindows, AFastRanksNextLaunchDisturbsASlowRankUnlessTheHostStepsIn) {
  OwnWindows k;
  k.producer = kWithoutRing;
  k.signal(k.put(k.x, "set", 1 - k.me));
  k.get(k.wait(true));
  EXPECT_THAT(k.run().kinds(), IsEmpty());
  EXPECT_THAT(k.run({.launches = 2}).kinds(), Contains("race"));
  EXPECT_THAT(k.run({.launches = 2, .windows = frontend::Windows::kZeroed}).kinds(), IsEmpty());
}

TEST(OlderDeviceWindows, AClearOfSignalsReachesAllWholeBlocksOfSixteen) {
  const auto leftovers = [](int counters, int row) {
    OwnWindows k(counters, 32, 1024);
    k.producer = kWithoutRing;
    k.signal(k.x, row, counters);
    k.clear_signals(k.wait(false, row, counters));
    return k.run().kinds();
  };
  EXPECT_THAT(leftovers(4, 0), Contains("leftover-signal"));
  EXPECT_THAT(leftovers(8, 1), IsEmpty());
  EXPECT_THAT(leftovers(12, 0), IsEmpty());
  EXPECT_THAT(leftovers(12, 1), Contains("leftover-signal"));
}

TEST(OlderDeviceWindows, CountersMayLieInThePaddingButNotBeyondIt) {
  // The window is bound for one counter in each of its two rows, and these are counters 4 to 7.
  for (const int counters_in_memory : {7, 8}) {
    OwnWindows k(1, 32, 32 * counters_in_memory);
    k.producer = kWithoutRing;
    k.signal(k.x, 1, 4);
    k.wait(true, 1, 4);
    if (counters_in_memory == 8) {
      EXPECT_THAT(k.run().kinds(), IsEmpty());
    } else {
      EXPECT_THAT(k.run().kinds(), Contains("out-of-bounds"));
    }
  }
}

}  // namespace
}  // namespace flowverify::pypto::sketch
