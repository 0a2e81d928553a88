// Views, assembles, shared raw tensors and slots, on one rank.

#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const char* const kUpdate = R"("dassemble":true)";

Kernel from_x_to_y(const Graph& graph, const Dims& x, const Dims& y) {
  return {.arguments = {{"x", x}, {"y", y, 50}}, .stages = {{{"main", {graph}}}}};
}

TEST(Storage, ViewsOfViewsCopyNothing) {
  Graph g;
  const int rows = g.view(g.incast({4, 4}, 0), g.tensor({2, 4}), {2, 0});
  g.assemble(g.view(rows, g.tensor({1, 2}), {1, 1}), g.outcast({1, 3}, 1), {0, 1});
  const Kernel kernel = from_x_to_y(g, {4, 4}, {1, 3});
  EXPECT_THAT(kernel.run()["y"], ElementsAre(50, 13, 14));
  EXPECT_EQ(computes_in(kernel.program()), 1);
  EXPECT_EQ(kernel.program().arguments[0].role, ir::Argument::Role::kIn);
  EXPECT_EQ(kernel.program().arguments[1].role, ir::Argument::Role::kInOut);
}

TEST(Storage, TilesOfOneMoveAreReadAsOne) {
  Graph g(1);
  const int x = g.incast({2, 2}, 0);
  const int whole = g.tensor({2, 2});
  for (const int row : {0, 1}) {
    for (const int column : {0, 1}) {
      const int tile = g.tensor({1, 1}, {.raw = whole, .offset = {row, column}});
      g.view(g.view(x, tile, {row, column}, "SLICE"), whole, {row, column}, "CONTRACT");
    }
  }
  g.assemble(whole, g.outcast({2, 2}, 1), {0, 0});
  const Kernel kernel = from_x_to_y(g, {2, 2}, {2, 2});
  EXPECT_THAT(kernel.run()["y"], ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(computes_in(kernel.program()), 1);
}

TEST(Storage, OnlyTheValidExtentMoves) {
  Graph g;
  const Scalar start = symbol("i") * 2;
  const Scalar size = call("GetInputShapeDim", {symbol("ARG_x"), 0});
  const Scalars valid = {call("GetViewValidShapeDim", {size, start, 2})};
  const int tile = g.view(g.incast({-1}, 0, {.valid = {size}}), g.tensor({2}, {.valid = valid}), {start});
  g.assemble(g.adds(tile, g.tensor({2}), 10), g.outcast({4}, 1), {start});
  Kernel kernel = from_x_to_y(g, {3}, {4});
  kernel.control = loop("i", 2, run_body("main"));
  const Result result = kernel.run();
  EXPECT_THAT(result["y"], ElementsAre(10, 11, 12, 53));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

TEST(Storage, AnAssembledTensorIsCutToItsShapeUntilItHasAMemory) {
  const auto run = [](int memory) {
    Graph g;
    const int whole = g.assemble(g.incast({2}, 0), g.tensor({2}, {.valid = {4}, .memory = memory}), {0});
    g.assemble(whole, g.outcast({2}, 1), {0});
    return from_x_to_y(g, {2}, {2}).run();
  };
  EXPECT_THAT(run(23)["y"], ElementsAre(0, 1));
  EXPECT_THAT(run(23).kinds(), IsEmpty());
  EXPECT_THAT(run(0).kinds(), testing::Contains("out-of-bounds"));
}

TEST(Storage, ReadingPastWhatWasCopiedInIsReported) {
  Graph g(1);
  const int tile = g.copy_in(g.incast({4}, 0), g.tensor({4}, {.valid = {4}}), {0}, {3});
  g.copy_out(tile, g.outcast({4}, 1), {0});
  EXPECT_THAT(from_x_to_y(g, {4}, {4}).run().kinds(), ElementsAre("uninitialized-read"));
}

TEST(Storage, AViewThatLeavesItsTileIsReported) {
  Graph g;
  const int half = g.view(g.incast({8}, 0), g.tensor({4}), {0});
  g.assemble(g.view(half, g.tensor({2}), {3}), g.outcast({2}, 1), {0});
  EXPECT_THAT(from_x_to_y(g, {8}, {2}).run().kinds(), testing::Contains("out-of-bounds"));
}

TEST(Storage, TwoLiveTensorsInOneRawTensorClobberEachOther) {
  for (const bool shared : {false, true}) {
    Graph g(1);
    const int x = g.incast({2}, 0);
    const int a = g.adds(x, g.tensor({2}), 1);
    const int b = g.adds(x, g.tensor({2}, {.raw = shared ? a : -1}), 10);
    g.assemble(g.op("ADD", {a, b}, {g.tensor({2})}), g.outcast({2}, 1), {0});
    EXPECT_EQ(from_x_to_y(g, {2}, {2}).run()["y"], (shared ? Numbers{20, 22} : Numbers{11, 13}));
  }
}

TEST(Storage, AViewKeepsWhatAnArgumentHeldBeforeItWasUpdated) {
  Graph g;
  const int before = g.incast({4}, 0);
  const int after = g.outcast({4}, 0);
  const int low = g.tensor({2});
  const int high = g.tensor({2});
  g.assemble(low, after, {2});
  g.assemble(high, after, {0});
  g.view(before, low, {0});
  g.view(before, high, {2});
  EXPECT_THAT(from_x_to_y(g, {4}, {1}).run()["x"], ElementsAre(2, 3, 0, 1));
}

TEST(Storage, ATransposingLoadOfAViewCountsItsOffsetOnce) {
  Graph g(1);
  const int x = g.incast({2, 4}, 0);
  const int right = g.view(x, g.tensor({2, 2}, {.raw = x, .offset = {0, 2}}), {0, 2});
  const int turned = g.tensor({2, 2});
  g.op("TRANSPOSE_MOVEIN", {right}, {turned}, R"("op_attr_shape":[0,1])",
       R"(,"attr":[0,0,2,1,[0,0],1,[0,2],1,[0,2],1,[0,2],1,[0,2],1,[0,4],0])");
  g.copy_out(turned, g.outcast({2, 2}, 1), {0, 0});
  EXPECT_THAT(from_x_to_y(g, {2, 4}, {2, 2}).run()["y"], ElementsAre(2, 6, 3, 7));
}

TEST(Storage, TheLaterOfTwoOverlappingAssemblesWins) {
  Graph g;
  const int y = g.outcast({3}, 1);
  const int ones = g.tensor({3});
  g.assemble(ones, y, {0});
  g.assemble(g.fill(g.tensor({1}), 2), y, {1});
  g.fill(ones, 1);
  g.reverse_listing();
  EXPECT_THAT(from_x_to_y(g, {1}, {3}).run()["y"], ElementsAre(1, 2, 1));
}

TEST(Storage, AChainOfUpdatesKeepsTheRestOfItsTensor) {
  Graph g;
  int version = g.incast({4}, 1);
  for (const int at : {0, 2}) {
    const int old = g.view(version, g.tensor({1}), {at});
    version =
        g.op("ASSEMBLE_SSA", {g.fill(g.tensor({1}), at), old}, {at == 0 ? g.tensor({4}) : g.outcast({4}, 1)},
             "", R"(,"attr":[23,1,)" + std::to_string(at) + ",0,0]");
  }
  EXPECT_THAT(from_x_to_y(g, {1}, {4}).run()["y"], ElementsAre(0, 51, 2, 53));
}

TEST(Storage, AnAtomicCopyAdds) {
  Graph g(1);
  const int x = g.incast({2}, 0);
  const int y = g.outcast({2}, 1);
  g.copy_out(x, y, {0}, R"("op_attr_atomic_add":1)");
  g.copy_out(x, y, {0}, R"("op_attr_atomic_add":1)");
  EXPECT_THAT(from_x_to_y(g, {2}, {2}).run()["y"], ElementsAre(50, 53));
}

TEST(Storage, ASliceMayTranspose) {
  Graph g(1);
  const int turned =
      g.view(g.incast({2, 4}, 0), g.tensor({3, 2}), {0, 1}, "SLICE", R"("op_attr_l1_to_l0_transpose":true)");
  g.assemble(turned, g.outcast({3, 2}, 1), {0, 0});
  EXPECT_THAT(from_x_to_y(g, {2, 4}, {3, 2}).run()["y"], ElementsAre(1, 5, 2, 6, 3, 7));
}

TEST(Storage, AReshapePacksTheValidElements) {
  Graph g;
  const int part = g.view(g.incast({2, 3}, 0), g.tensor({2, 3}, {.valid = {2, 2}}), {0, 0});
  g.assemble(g.op("RESHAPE", {part}, {g.tensor({6}, {.valid = {4}})}), g.outcast({5}, 1), {0});
  EXPECT_THAT(from_x_to_y(g, {2, 3}, {5}).run()["y"], ElementsAre(0, 1, 3, 4, 54));
}

TEST(Storage, AReshapeFoldedIntoACopyWritesThroughSharedMemory) {
  Graph g(1);
  const int y = g.outcast({2, 2}, 1, {.memory = 15});
  const int flat = g.tensor({2}, {.raw_shape = {4}, .owner = y, .memory = 15});
  g.op("RESHAPE", {g.copy_out(g.incast({2}, 0), flat, {2})}, {y});
  EXPECT_THAT(from_x_to_y(g, {2}, {2, 2}).run()["y"], ElementsAre(50, 51, 0, 1));
}

TEST(Storage, AScalarIsReadFromAnOutcastThatIsListedLater) {
  Graph g;
  const int cell = g.outcast({1}, 9, {.type = 3});
  const Scalar start = call("GetTensorDataInt32Dim1", {0, 1, 0, 0, 0});
  g.assemble(g.view(g.incast({8}, 0), g.tensor({2}), {start}), g.outcast({2}, 1), {0});
  g.assemble(g.view(g.incast({2}, 2, {.type = 3}), g.tensor({1}, {.type = 3}), {1}), cell, {0});
  Kernel kernel = from_x_to_y(g, {8}, {2});
  kernel.arguments.push_back({"starts", {2}, 4, DType::kI32});
  EXPECT_THAT(kernel.run()["y"], ElementsAre(5, 6));
}

Graph copy_slot(const Shape& shape, int from, int to) {
  Graph g;
  g.assemble(g.incast(shape, from), g.outcast(shape, to), Scalars(shape.size(), 0));
  return g;
}

TEST(Slots, AnUpdateKeepsWhatEarlierCallsWroteInLaterStagesToo) {
  const auto step = [](const std::string& attributes) {
    Graph g;
    g.assemble(g.view(g.incast({2}, 0), g.tensor({1}), {symbol("i")}), g.outcast({2}, 9), {1 - symbol("i")},
               attributes);
    return g;
  };
  const Kernel kernel{
      .arguments = {{"x", {2}}, {"y", {2}, 50}},
      .stages = {{{"step", {step(kUpdate)}}, {"end", {copy_slot({2}, 9, 1)}}}, {{"step", {step("")}}}},
      .control = loop("i", 2, run_body("step")) + "," + run_body("end")};
  EXPECT_THAT(kernel.run(0)["y"], ElementsAre(1, 0));
  EXPECT_THAT(kernel.run(1)["y"], ElementsAre(1, 0));
}

TEST(Slots, AValueIsCarriedRoundALoop) {
  Graph step;
  step.assemble(step.adds(step.incast({2}, 9), step.tensor({2}), 10), step.outcast({2}, 9), {0});
  const Kernel kernel{
      .arguments = {{"x", {2}}, {"y", {2}, 50}},
      .stages = {{{"begin", {copy_slot({2}, 0, 9)}}, {"step", {step}}, {"end", {copy_slot({2}, 9, 1)}}}},
      .control = run_body("begin") + "," + loop("i", 3, run_body("step")) + "," + run_body("end")};
  const Result result = kernel.run();
  EXPECT_THAT(result["y"], ElementsAre(30, 31));
  EXPECT_THAT(result["x"], ElementsAre(0, 1));
}

TEST(Slots, AnArgumentReshapedInPlaceIsStillTheArgument) {
  Graph flatten;
  const int y = flatten.view(flatten.incast({2, 2}, 1), flatten.tensor({2, 2}), {0, 0});
  const int flat = flatten.op("RESHAPE", {y}, {flatten.tensor({4})}, R"("op_attr_isInplace":true)");
  flatten.assemble(flat, flatten.outcast({4}, 9), {0});
  Graph write;
  write.assemble(write.incast({2}, 0), write.outcast({4}, 9), {1}, kUpdate);
  const Kernel kernel{.arguments = {{"x", {2}}, {"y", {2, 2}, 50}},
                      .stages = {{{"flatten", {flatten}}, {"write", {write}}}},
                      .control = run_body("flatten") + "," + run_body("write")};
  EXPECT_THAT(kernel.run()["y"], ElementsAre(50, 0, 1, 53));
}

TEST(Slots, AnArgumentWithoutASlotTakesTheOneThatNothingWrites) {
  Kernel kernel = from_x_to_y(copy_slot({2}, 9, 1), {2}, {2});
  EXPECT_THAT(kernel.run().kinds(), ElementsAre("uninitialized-read"));
  kernel.arguments[0].more = R"("slots":[],)";
  EXPECT_THAT(kernel.run()["y"], ElementsAre(0, 1));
}

// Each of two iterations writes two elements of y, and they share the middle one. Another body then reads y,
// since the runtime does not order the only user of an argument.
Kernel overlapping_assembles(const std::string& attributes) {
  Graph g;
  const int tile = g.view(g.incast({4}, 0), g.tensor({2}), {symbol("i") * 2});
  g.assemble(g.adds(tile, g.tensor({2}), 10), g.outcast({3}, 1), {symbol("i")}, attributes);
  Kernel kernel = from_x_to_y(g, {4}, {3});
  Graph reader;
  reader.adds(reader.incast({3}, 1), reader.tensor({3}), 0);
  kernel.stages[0]["reader"] = {reader};
  kernel.control = loop("i", 2, run_body("main")) + "," + run_body("reader");
  return kernel;
}

TEST(Slots, AWriteFollowsEarlierBodiesThatWriteTheSameElements) {
  const Result result = overlapping_assembles(R"("dassemble":true,"parallel":false)").run();
  EXPECT_THAT(result.kinds(), IsEmpty());
  EXPECT_THAT(result["y"], ElementsAre(10, 12, 13));
}

TEST(Slots, UnlessBothAreParallel) {
  EXPECT_THAT(overlapping_assembles(R"("dassemble":true,"parallel":true)").run().kinds(),
              ElementsAre("race"));
}

TEST(Slots, TwoWritesInOneBodyNeedADependency) {
  Graph g;
  const int y = g.outcast({3}, 1);
  g.assemble(g.fill(g.tensor({2}), 1), y, {0});
  g.assemble(g.fill(g.tensor({2}), 2), y, {1});
  EXPECT_THAT(from_x_to_y(g, {4}, {3}).run().kinds(), ElementsAre("race"));
}

TEST(Slots, AnNzArgumentIsPaddedToWholeFractals) {
  Graph g;
  g.assemble(g.view(g.incast({16, 8}, 0), g.tensor({2, 2}), {1, 2}), g.outcast({16, 8}, 1), {0, 0});
  Kernel kernel = from_x_to_y(g, {2, 3}, {2, 3});
  kernel.arguments[0].more = kernel.arguments[1].more = R"("format":"nz",)";
  EXPECT_THAT(kernel.run()["y"], ElementsAre(5, 0, 52, 0, 0, 55));
}

TEST(Slots, AByteCarriesTwoFourBitElements) {
  Graph g;
  g.assemble(g.op("CAST", {g.incast({4}, 0, {.type = 22})}, {g.tensor({4})}), g.outcast({4}, 1), {0});
  Kernel kernel = from_x_to_y(g, {2}, {4});
  kernel.arguments[0] = {"x", {2}, 0x72, DType::kU8};
  EXPECT_THAT(kernel.run()["y"], ElementsAre(1, 6, 1.5, 6));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
