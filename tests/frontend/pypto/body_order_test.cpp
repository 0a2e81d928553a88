// The order that PyPTO's runtime keeps between bodies.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kWindow = 7;
constexpr int kTokens = 8;
const std::string kSerial = R"("dassemble":true,"parallel":false)";

int on_own_window(Graph& g, const std::string& opcode, const std::vector<int>& inputs, int output) {
  const std::string mode = opcode == "SHMEM_PUT" ? R"(,"mode":"set")" : "";
  return g.op(opcode, inputs, {output}, fmt::format(R"("DIST_OP_ATTR":{{"group":0,"pe":[0,0]{}}})", mode));
}

// Iteration i puts row i of x into a window, and assembles the put's token into row i of a slot. Then
// `reader` runs.
Result after_two_puts(std::vector<Graph> reader) {
  Graph make;
  const int bound =
      make.op("BIND_TENSOR", {}, {make.tensor({2, 2})},
              fmt::format(R"("BIND_TENSOR":{{"expr":{}}})", call("BindTensor", {0, 0, 16, 0, 0}).json()));
  make.assemble(bound, make.outcast({2, 2}, kWindow), {0, 0});

  Graph send;
  const Scalars at{symbol("i"), 0};
  const int row = send.view(send.incast({2, 2}, 0), send.tensor({1, 2}), at);
  const int target = send.view(send.incast({2, 2}, kWindow), send.tensor({1, 2}), at);
  send.assemble(on_own_window(send, "SHMEM_PUT", {row, row, target}, send.tensor({1, 2})),
                send.outcast({2, 2}, kTokens), at, kSerial);
  return Kernel{.arguments = {{"x", {2, 2}}, {"y", {2, 2}}},
                .stages = {{{"make", {make}}, {"send", {send}}, {"read", std::move(reader)}}},
                .control = run_body("make") + "," + loop("i", 2, run_body("send")) + "," + run_body("read")}
      .run();
}

TEST(BodyOrder, AReaderFollowsOnlyTheUpdatesOfItsRegion) {
  for (const bool computes : {false, true}) {
    for (const int rows : {1, 2}) {
      Graph g;
      const int all = g.view(g.incast({2, 2}, kTokens), g.tensor({2, 2}), {0, 0});
      int token = g.view(all, g.tensor({rows, 2}), {0, 0});
      if (computes) token = g.adds(token, g.tensor({rows, 2}), 1);
      g.assemble(on_own_window(g, "SHMEM_GET", {token, g.incast({2, 2}, kWindow)}, g.tensor({2, 2})),
                 g.outcast({2, 2}, 1), {0, 0});
      EXPECT_EQ(after_two_puts({g}).kinds(),
                rows == 2 ? std::vector<std::string_view>() : std::vector<std::string_view>{"race"});
    }
  }
}

TEST(BodyOrder, AllOfALeafWaitsForEveryRegionThatItReads) {
  for (const int rows : {1, 2}) {
    // The get does not depend on the copy in.
    Graph leaf(3, "leaf");
    leaf.copy_in(leaf.incast({2, 2}, 0), leaf.tensor({rows, 2}), {0, 0}, {rows, 2});
    const int window = leaf.incast({2, 2}, 0);
    on_own_window(leaf, "SHMEM_GET", {window, window}, leaf.outcast({2, 2}, 0));
    Graph root(2);
    root.call_leaf("leaf", {root.incast({2, 2}, kTokens), root.incast({2, 2}, kWindow)},
                   {root.outcast({2, 2}, 1)});
    EXPECT_EQ(after_two_puts({leaf, root}).kinds(),
              rows == 2 ? std::vector<std::string_view>() : std::vector<std::string_view>{"race"});
  }
}

TEST(BodyOrder, ATokenThatIsMadeInASlotReadsAsZeros) {
  Graph g;
  const int window =
      g.op("BIND_TENSOR", {}, {g.tensor({2, 2})},
           fmt::format(R"("BIND_TENSOR":{{"expr":{}}})", call("BindTensor", {0, 0, 16, 0, 0}).json()));
  const int x = g.incast({2, 2}, 0);
  const int tokens = g.outcast({2, 2}, kTokens, {.raw = 100});
  g.assemble(on_own_window(g, "SHMEM_PUT", {x, x, window}, g.tensor({2, 2}, {.raw = 100})), tokens, {0, 0},
             kSerial);
  Graph reader;
  reader.assemble(reader.adds(reader.incast({2, 2}, kTokens), reader.tensor({2, 2}), 3),
                  reader.outcast({2, 2}, 1), {0, 0});
  const Result result = Kernel{.arguments = {{"x", {2, 2}}, {"y", {2, 2}}},
                               .stages = {{{"main", {g}}, {"read", {reader}}}},
                               .control = run_body("main") + "," + run_body("read")}
                            .run();
  EXPECT_THAT(result.kinds(), IsEmpty());
  EXPECT_THAT(result["y"], ElementsAre(3, 3, 3, 3));
}

// Fills one row of a slot. Without attributes, it replaces all of the slot.
Graph row_writer(int slot, const std::string& attributes) {
  Graph g;
  g.assemble(g.fill(g.tensor({attributes.empty() ? 2 : 1, 2}), 5), g.outcast({2, 2}, slot), {0, 0},
             attributes);
  return g;
}

Graph copier(int from, int to) {
  Graph g;
  g.assemble(g.adds(g.incast({2, 2}, from), g.tensor({2, 2}), 0), g.outcast({2, 2}, to), {0, 0});
  return g;
}

// Runs each body once, but the one called "twice" twice. Slots 0 and 1 are the arguments.
Result in_turn(const std::vector<std::pair<std::string, Graph>>& bodies) {
  Kernel kernel{.arguments = {{"x", {2, 2}}, {"y", {2, 2}}}, .stages = {Stage()}};
  std::vector<std::string> steps;
  for (const auto& [name, graph] : bodies) {
    kernel.stages[0][name] = {graph};
    steps.push_back(loop("i", name == "twice" ? 2 : 1, run_body(name)));
  }
  kernel.control = fmt::to_string(fmt::join(steps, ","));
  return kernel.run();
}

TEST(BodyOrder, TheIterationsOfAnArgumentsOnlyUserAreUnordered) {
  const Result alone = in_turn({{"twice", row_writer(0, kSerial)}});
  ASSERT_THAT(alone.kinds(), ElementsAre("race"));
  EXPECT_THAT(alone.findings[0].notes, Contains(HasSubstr("submit_before_loop")));
  EXPECT_THAT(in_turn({{"twice", row_writer(0, kSerial)}, {"read", copier(0, 1)}}).kinds(), IsEmpty());
  EXPECT_THAT(in_turn({{"twice", row_writer(kTokens, kSerial)}}).kinds(), IsEmpty());
}

TEST(BodyOrder, AnArgumentThatIsOnlyReplacedOrdersOnlyItsReaders) {
  EXPECT_THAT(in_turn({{"write", row_writer(0, "")}, {"read", copier(0, 1)}}).kinds(), IsEmpty());
  EXPECT_THAT(in_turn({{"read", copier(0, 1)}, {"write", row_writer(0, "")}}).kinds(), ElementsAre("race"));
  EXPECT_THAT(in_turn({{"twice", row_writer(0, "")}}).kinds(), ElementsAre("race"));
}

TEST(BodyOrder, AWriteToAnArgumentFollowsReadsOnlyIfTwoBodiesWriteIt) {
  const Graph writer = row_writer(0, kSerial);
  EXPECT_THAT(in_turn({{"read", copier(0, 1)}, {"write", writer}}).kinds(), ElementsAre("race"));
  EXPECT_THAT(in_turn({{"first", writer}, {"read", copier(0, 1)}, {"write", writer}}).kinds(), IsEmpty());
}

}  // namespace
}  // namespace flowverify::pypto::sketch
