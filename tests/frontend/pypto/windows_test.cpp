// Two ranks swap x through a window.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kDataSlot = 8;
constexpr int kSignalSlot = 9;

Graph window_maker(int bytes) {
  Graph g;
  const auto bind = [&](const Shape& shape, int type, int signals, int slot) {
    const std::string made = call("BindTensor", {0, signals, bytes, 2 * signals, 0}).json();
    const int window = g.op("BIND_TENSOR", {}, {g.tensor(shape, {.type = type})},
                            fmt::format(R"("BIND_TENSOR":{{"expr":{}}})", made));
    g.assemble(window, g.outcast(shape, slot, {.type = type}), Scalars(shape.size(), 0));
  };
  bind({2, 2}, 7, 0, kDataSlot);
  bind({2, 2, 2}, 3, 1, kSignalSlot);
  return g;
}

// The view of the signal window is all of it, in two tiles of one row.
struct Swap {
  Graph g;
  int x = g.incast({2, 2}, 0);
  int data = g.incast({2, 2}, kDataSlot);
  int signals = g.incast({2, 2, 2}, kSignalSlot, {.type = 3});
  Scalar me = call("GetHcclRankId", {0});

  int shmem(const std::string& opcode, const std::vector<int>& inputs, const std::string& notes,
            const std::string& more = "") {
    return g.op(opcode, inputs, {g.tensor({2, 2})},
                fmt::format(R"("DIST_OP_ATTR":{{"group":0,{}}}{})", notes, more));
  }
  int counters(int row = 0) { return g.view(signals, g.tensor({1, 2 - row, 2}, {.type = 3}), {0, row, 0}); }
  std::string owner(const Scalar& rank, bool tiled) const {
    return tiled ? fmt::format(R"(,"owner_rank":{{"expr":{}}})", rank.json()) : "";
  }

  int put(int window) {
    return shmem("SHMEM_PUT", {x, x, window}, fmt::format(R"("pe":{},"mode":"set")", (1 - me).json()));
  }
  int signal(int token, int view, bool tiled = false) {
    return shmem("SHMEM_SIGNAL", {token, view},
                 fmt::format(R"("pe":{},"mode":"add","value":1,"view":[2,2],"tile":[1,2])", (1 - me).json()),
                 owner(1 - me, tiled));
  }
  int wait(int view, bool tiled = false) {
    return shmem("SHMEM_WAIT_UNTIL", {x, view},
                 R"("cmp":"eq","value":1,"clear":true,"view":[2,2],"tile":[1,2])", owner(me, tiled));
  }
  void get(int token) {
    g.assemble(shmem("SHMEM_GET", {token, data}, fmt::format(R"("pe":{})", me.json())), g.outcast({2, 2}, 1),
               {0, 0});
  }
  Result run(int bytes = 16) const {
    return Kernel{.arguments = {{"x", {2, 2}}, {"y", {2, 2}}},
                  .stages = {{{"make", {window_maker(bytes)}}, {"main", {g}}}},
                  .control = run_body("make") + "," + run_body("main"),
                  .ranks = 2}
        .run();
  }
};

TEST(Windows, AnUntiledTransferHasTwoOffsetsWhateverItsDimensions) {
  Graph g;
  const Shape shape{1, 2, 2};
  const int window =
      g.op("BIND_TENSOR", {}, {g.tensor(shape)},
           fmt::format(R"("BIND_TENSOR":{{"expr":{}}})", call("BindTensor", {0, 0, 16, 0, 0}).json()));
  const int x = g.incast(shape, 0);
  const std::string notes = R"("DIST_OP_ATTR":{"group":0,"pe":[0,0])";
  const std::string list =
      fmt::format(R"(,"attr":[1,15,2,1,[0,0],1,[0,0],{0},{0},3,{0}])", "1,[0,1],1,[0,2],1,[0,2]");
  const int sent = g.op("SHMEM_PUT", {x, x, window}, {g.tensor(shape)}, notes + R"(,"mode":"set"})", list);
  g.assemble(g.op("SHMEM_GET", {sent, window}, {g.tensor(shape)}, notes + "}", list), g.outcast(shape, 1),
             {0, 0, 0});
  const Kernel kernel{.arguments = {{"x", {1, 2, 2}, 5}, {"y", {1, 2, 2}}}, .stages = {{{"main", {g}}}}};
  EXPECT_THAT(kernel.run()["y"], ElementsAre(5, 6, 7, 8));
}

TEST(Windows, OneThatIsBoundTooSmallIsOutOfBounds) {
  Swap swap;
  swap.put(swap.data);
  EXPECT_THAT(swap.run(16).kinds(), IsEmpty());
  EXPECT_THAT(swap.run(15).kinds(), Contains("out-of-bounds"));
}

TEST(Windows, AWaitThatIsListedFirstHoldsBackOnlyItsGet) {
  Swap swap;
  swap.get(swap.wait(swap.counters()));
  swap.signal(swap.put(swap.data), swap.counters());
  const Result result = swap.run();
  EXPECT_THAT(result.kinds(), IsEmpty());
  EXPECT_THAT(result.ranks[0].at("y"), ElementsAre(100, 101, 102, 103));
  EXPECT_THAT(result.ranks[1].at("y"), ElementsAre(0, 1, 2, 3));
}

TEST(Windows, OnlyDependenciesOrder) {
  Swap swap;
  swap.put(swap.data);
  swap.signal(swap.x, swap.counters());
  swap.get(swap.wait(swap.counters()));
  EXPECT_THAT(swap.run().kinds(), ElementsAre("race"));
}

TEST(Windows, ATokenStillOrdersThroughViewsAndNops) {
  Swap swap;
  Graph& g = swap.g;
  const int piece = g.view(swap.put(swap.data), g.tensor({1, 1}), {1, 1});
  swap.signal(g.op("NOP", {g.tensor({1, 1}), piece}, {g.tensor({1, 1})}), swap.counters());
  swap.get(swap.wait(swap.counters()));
  EXPECT_THAT(swap.run().kinds(), IsEmpty());
}

TEST(Windows, AWindowCutIntoTilesAndPutTogetherIsStillTheWindow) {
  for (const int shift : {0, 1}) {
    Swap swap;
    Graph& g = swap.g;
    const int again = g.tensor({2, 2});
    for (const int row : {1, 0}) {
      g.view(g.view(swap.data, g.tensor({1, 2}), {row * (1 - shift), 0}, "SLICE"), again, {row, 0},
             "CONTRACT");
    }
    swap.signal(swap.put(again), swap.counters());
    swap.get(swap.wait(swap.counters()));
    EXPECT_EQ(swap.run().findings.empty(), shift == 0);
  }
}

TEST(Windows, ATiledOperationHasOneOfItsViewsCounters) {
  for (const int row : {0, 1}) {
    Swap swap;
    swap.signal(swap.put(swap.data), swap.counters(1), true);
    swap.get(swap.wait(swap.counters(row), true));
    EXPECT_THAT(swap.run().kinds(),
                row == 1 ? testing::Matcher<std::vector<std::string_view>>(IsEmpty())
                         : testing::Matcher<std::vector<std::string_view>>(Contains("deadlock")));
  }
}

TEST(Windows, APutToSomethingElseFailsTheStage) {
  for (const bool to_signals : {false, true}) {
    Swap swap;
    swap.put(to_signals ? swap.signals : swap.x);
    EXPECT_THAT(swap.run().kinds(), ElementsAre("out-of-bounds"));
  }
}

}  // namespace
}  // namespace flowverify::pypto::sketch
