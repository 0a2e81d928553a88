// The manifest's producer chooses the rules of a release. Its rules for windows are in
// device_windows_test.cpp.

#include "frontend/pypto/read/release.h"

#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

constexpr const char* kFromPyPI = "pypto 0.2.0";
constexpr const char* kFromSource = "pypto 0.2.1";

TEST(Release, OnlyTheOlderProducerLeavesThePresets) {
  EXPECT_FALSE(release_of(kFromPyPI).dumps_addresses);
  for (const char* other : {kFromSource, "pypto 0.2.01", "another compiler", ""})
    EXPECT_TRUE(release_of(other).dumps_addresses) << other;
}

// Two bodies fill the same slot, and a third copies it to the argument y.
Kernel filling_twice(const char* producer, int slot) {
  const auto filler = [&](double value) {
    Graph g;
    g.assemble(g.fill(g.tensor({4}), value), g.outcast({4}, slot), {0}, R"("dassemble":true)");
    return g;
  };
  Graph reader;
  reader.adds(reader.incast({4}, slot), reader.outcast({4}, 1), 0);
  return {.arguments = {{"x", {4}}, {"y", {4}}},
          .stages = {{{"first", {filler(1)}}, {"second", {filler(2)}}, {"reader", {reader}}}},
          .control = run_body("first") + "," + run_body("second") + "," + run_body("reader"),
          .producer = producer};
}

TEST(Release, TheOlderRuntimeOrdersNoTwoWrites) {
  constexpr int kArgument = 0;
  constexpr int kLocal = 5;
  for (const int slot : {kArgument, kLocal}) {
    EXPECT_THAT(filling_twice(kFromSource, slot).run().kinds(), testing::IsEmpty());
    EXPECT_THAT(filling_twice(kFromPyPI, slot).run().kinds(), testing::ElementsAre("race"));
  }
}

TEST(Release, ATensorThatALoopMayDeclareIsTakenToBeNewInEachIteration) {
  Kernel kernel = filling_twice(kFromPyPI, 5);
  kernel.control = loop("i", 2, run_body("first") + "," + run_body("second") + "," + run_body("reader"));
  const Result result = kernel.run();
  ASSERT_THAT(result.kinds(), testing::ElementsAre("race"));
  EXPECT_THAT(result.findings[0].notes, testing::Contains(testing::HasSubstr("the argument y")));
}

TEST(Release, TheOlderCompilerRoundsEachSumOfF16) {
  constexpr int kF16 = 6;
  Graph g;
  const int raised = g.adds(g.incast({1}, 0, {.type = kF16}), g.tensor({1}, {.type = kF16}), 1024);
  g.adds(raised, g.outcast({1}, 1, {.type = kF16}), -1024);
  const auto result_of = [&](const char* producer) {
    return Kernel{.arguments = {{"x", {1}, 0.25, DType::kF16}, {"y", {1}, 0, DType::kF16}},
                  .stages = {{{"main", {g}}}},
                  .producer = producer}
        .run()["y"][0];
  };
  EXPECT_EQ(result_of(kFromSource), 0.25);
  EXPECT_EQ(result_of(kFromPyPI), 0);
}

}  // namespace
}  // namespace flowverify::pypto::sketch
