// Two arguments that are one memory.

#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The slots of x, of y, which is the same memory, and of z.
Kernel in_place(Stage bodies, std::string control, const Dims& shape_of_y = {4}) {
  return {
      .arguments = {{"x", {4}}, {.name = "y", .shape = shape_of_y, .more = R"("same_as":"x",)"}, {"z", {4}}},
      .stages = {std::move(bodies)},
      .control = std::move(control)};
}

// Adds 10 to two elements of a slot, and puts them into another.
Graph adding_pair(int from, const Scalar& source, int to, const Scalar& target) {
  Graph g;
  const int pair = g.view(g.incast({4}, from), g.tensor({2}), {source});
  g.assemble(g.adds(pair, g.tensor({2}), 10), g.outcast({4}, to), {target}, R"("dassemble":true)");
  return g;
}

std::string after_all_else(const std::string& steps) {
  return R"({"for":"once","begin":[0,0],"end":[0,1],"step":[0,1],"barrier":true,"body":[)" + steps + "]}";
}

TEST(SameAs, EachTileMayBeOverwrittenWithWhatIsComputedFromIt) {
  const Scalar tile = symbol("i") * 2;
  const Result result =
      in_place({{"main", {adding_pair(0, tile, 1, tile)}}}, loop("i", 2, run_body("main"))).run();
  EXPECT_THAT(result.kinds(), IsEmpty());
  EXPECT_THAT(result["x"], ElementsAre(10, 11, 12, 13));
  EXPECT_THAT(result["y"], ElementsAre(10, 11, 12, 13));
}

TEST(SameAs, OverwritingAnotherIterationsTileIsARace) {
  const Scalar tile = symbol("i") * 2;
  const Kernel kernel =
      in_place({{"main", {adding_pair(0, tile, 1, 2 - tile)}}}, loop("i", 2, run_body("main")));
  EXPECT_THAT(kernel.run().kinds(), ElementsAre("race"));
}

TEST(SameAs, ALaterBodyFollowsAWriteOnlyThroughTheSameName) {
  const auto reading = [](int slot, const std::string& control) {
    return in_place({{"write", {adding_pair(2, 0, 1, 0)}}, {"read", {adding_pair(slot, 0, 2, 2)}}},
                    run_body("write") + "," + control)
        .run();
  };
  EXPECT_THAT(reading(1, run_body("read")).kinds(), IsEmpty());
  EXPECT_THAT(reading(0, run_body("read")).kinds(), ElementsAre("race"));
  const Result ordered = reading(0, after_all_else(run_body("read")));
  EXPECT_THAT(ordered.kinds(), IsEmpty());
  EXPECT_THAT(ordered["z"], ElementsAre(0, 1, 20, 21));
}

TEST(SameAs, ThatHoldsAlsoIfTheRuntimeTracksBothNames) {
  const Stage bodies{{"x", {adding_pair(2, 0, 0, 0)}},
                     {"y", {adding_pair(2, 0, 1, 2)}},
                     {"x again", {adding_pair(0, 0, 0, 0)}},
                     {"y again", {adding_pair(1, 2, 1, 2)}},
                     {"across", {adding_pair(2, 0, 1, 0)}}};
  const std::string apart =
      run_body("x") + "," + run_body("y") + "," + run_body("x again") + "," + run_body("y again");
  Stage used = bodies;
  used.erase("across");
  const Result sound = in_place(used, apart).run();
  EXPECT_THAT(sound.kinds(), IsEmpty());
  EXPECT_THAT(sound["x"], ElementsAre(20, 21, 20, 21));
  EXPECT_THAT(in_place(bodies, apart + "," + run_body("across")).run().kinds(), testing::Contains("race"));
}

TEST(SameAs, ACopyKeepsTheValuesThatItWasMadeFrom) {
  Graph g(1);
  const int tile = g.copy_in(g.incast({4}, 0), g.tensor({4}, {.memory = 0}), {0}, {4});
  g.copy_out(g.adds(tile, g.tensor({4}), 10), g.outcast({4}, 1), {0});
  g.copy_out(g.adds(tile, g.tensor({4}), 20), g.outcast({4}, 2), {0});
  const Result result = in_place({{"main", {g}}}, run_body("main")).run();
  EXPECT_THAT(result.kinds(), IsEmpty());
  EXPECT_THAT(result["z"], ElementsAre(20, 21, 22, 23));
}

TEST(SameAs, TheNamesMayHaveOtherShapes) {
  const auto writing_row = [](const Scalar& row) {
    Graph g;
    const int pair = g.view(g.incast({4}, 0), g.tensor({2}), {symbol("i") * 2});
    const int sum = g.op("RESHAPE", {g.adds(pair, g.tensor({2}), 10)}, {g.tensor({1, 2})});
    g.assemble(sum, g.outcast({2, 2}, 1), {row, 0}, R"("dassemble":true)");
    return in_place({{"main", {g}}}, loop("i", 2, run_body("main")), {2, 2}).run();
  };
  const Result sound = writing_row(symbol("i"));
  EXPECT_THAT(sound.kinds(), IsEmpty());
  EXPECT_THAT(sound["x"], ElementsAre(10, 11, 12, 13));
  EXPECT_THAT(writing_row(1 - symbol("i")).kinds(), ElementsAre("race"));
}

TEST(SameAs, AnArgumentThatTheGraphPadsIsUnsupported) {
  Kernel kernel = in_place({{"main", {adding_pair(0, 0, 2, 0)}}}, run_body("main"), {2, 2});
  kernel.arguments[1].more += R"("format":"nz",)";
  EXPECT_THAT(
      kernel.program().unsupported,
      ElementsAre(testing::Field(&ir::Unsupported::what, HasSubstr("y shares its memory with another"))));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
