// Roots that call leaves, and graphs that are well formed but wrong.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Kernel kernel_of(std::vector<Graph> functions) {
  return {.arguments = {{"x", {4}}, {"y", {4}, 50}}, .stages = {{{"main", std::move(functions)}}}};
}

// Parameters, after the number of the leaf: an address; then offset, shape, raw shape and valid shape of the
// input; then the output's offset.
Graph adding_leaf() {
  Graph leaf(3, "leaf");
  const int x = leaf.incast({4}, 0);
  const int tile = leaf.tensor({2}, {.raw_shape = {8}, .valid = {symbol("sym_2_dim_0")}});
  leaf.copy_in(x, tile, {call("COA_GET_PARAM_OFFSET", {1, 1, 0})},
               {call("COA_GET_PARAM_VALID_SHAPE", {1, 1, 0})});
  const int sum = leaf.adds(tile, leaf.tensor({2}, {.valid = {symbol("sym_2_dim_0")}}), 10);
  leaf.copy_out(sum, leaf.outcast({4}, 0), {call("COA_GET_PARAM", {6})});
  return leaf;
}

Graph root_calling(const std::string& hash, const std::vector<Scalars>& calls) {
  Graph root(2);
  const int x = root.incast({4}, 0);
  const int y = root.outcast({4}, 1);
  for (const Scalars& arguments : calls) root.call_leaf(hash, {x}, {y}, arguments);
  return root;
}

TEST(Leaves, EachCallHasItsOwnParameters) {
  const Result result =
      kernel_of({adding_leaf(), root_calling("leaf", {{0, 0, 2, 4, 2, 2}, {0, 3, 2, 4, 1, 0}})}).run();
  EXPECT_THAT(result["y"], ElementsAre(13, 51, 10, 11));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

TEST(Leaves, ALeafMayBeInAnotherBody) {
  Kernel kernel = kernel_of({root_calling("leaf", {{0, 0, 2, 4, 2, 0}})});
  kernel.stages[0].emplace("other", std::vector{adding_leaf(), Graph(2)});
  EXPECT_THAT(kernel.run()["y"], ElementsAre(10, 11, 52, 53));
}

TEST(Leaves, AScalarInAnOffsetIsReadFromTheLeafsOwnPort) {
  Graph leaf(3, "leaf");
  leaf.incast({1}, 0, {.type = 3});
  const int x = leaf.incast({4}, 0);
  const Scalar stale = call("GetTensorDataInt32Dim1", {5, 1, 0, 0, 0});
  const Scalar own = call("GetTensorDataInt32Dim1", {5, 0, 0, call("COA_GET_PARAM_ADDR", {0, 1}), 0});
  leaf.copy_out(leaf.view(x, leaf.tensor({2}, {.raw = x, .offset = {stale}}), {own}), leaf.outcast({4}, 0),
                {0});
  Graph root(2);
  root.call_leaf("leaf", {root.incast({1}, 2, {.type = 3}), root.incast({4}, 0)}, {root.outcast({4}, 1)});
  Kernel kernel = kernel_of({leaf, root});
  kernel.arguments.push_back({"start", {1}, 2, DType::kI32});
  EXPECT_THAT(kernel.run()["y"], ElementsAre(2, 3, 52, 53));
}

TEST(Leaves, ACopyWithinACoreKeepsTheOffsetOfTheAssembleThatItWas) {
  const auto filling = [](bool as_copy) {
    Graph g(1);
    const int half = g.view(g.incast({4}, 0), g.tensor({2}), {0});
    const int tile = g.tensor({4});
    if (as_copy) {
      g.op("UB_COPY_L1", {half}, {tile}, R"("op_attr_local_copy_local_mode":2)",
           R"(,"attr":[0,1,1,1,[0,0],1,[0,2],1,[0,2],0])");
    } else {
      g.assemble(half, tile, {2});
    }
    g.copy_out(g.view(tile, g.tensor({2}), {2}), g.outcast({4}, 1), {0});
    return g;
  };
  Kernel kernel = kernel_of({filling(false)});
  kernel.stages.push_back({{"main", {filling(true)}}});
  EXPECT_THAT(kernel.run(1)["y"], ElementsAre(0, 1, 52, 53));
  EXPECT_THAT(kernel_of({filling(true)}).run().kinds(), ElementsAre("unsupported"));
}

TEST(Leaves, AViewOfGlobalMemoryLiesWhereEachCallPutsIt) {
  // The arguments are the view's address, offset, shape, raw shape and valid shape, and then the output's
  // offset.
  const auto body = [](const Scalar& valid) {
    Graph leaf(3, "leaf");
    const int x = leaf.incast({4}, 0);
    const int view = leaf.view(x, leaf.tensor({2}, {.raw = x, .valid = {valid}, .memory = 15}), {0});
    const int tile = leaf.op("PERMUTE", {view}, {leaf.tensor({2})}, R"("perm":[0])");
    leaf.copy_out(tile, leaf.outcast({4}, 0), {call("COA_GET_PARAM", {6})});
    return std::vector{leaf, root_calling("leaf", {{0, 0, 2, 4, 2, 2}, {0, 2, 2, 4, 2, 0}})};
  };
  Kernel kernel = kernel_of(body(call("COA_GET_PARAM_VALID_SHAPE", {1, 1, 0})));
  kernel.stages.push_back({{"main", body(2)}});
  for (const size_t stage : {0, 1}) EXPECT_THAT(kernel.run(stage)["y"], ElementsAre(2, 3, 0, 1)) << stage;

  // Only the first of those forms ties the view to its arguments.
  kernel.passes = {{0, "SubgraphToFunction"}, {1, "InferParamIndex"}};
  EXPECT_THAT(kernel.run(1)["y"], ElementsAre(2, 3, 0, 1));
  kernel.stages[0] = kernel.stages[1];
  kernel.passes[0] = "InferDynShape";
  EXPECT_THAT(
      kernel.program(1).unsupported,
      ElementsAre(testing::Field(&ir::Unsupported::what,
                                 "each call of leaf may put a view of global memory in another place, which "
                                 "this stage does not show; record the stage SubgraphToFunction too")));
}

TEST(Leaves, ProvenanceNamesTheLeafAndItsRoot) {
  const ir::Program program =
      kernel_of({adding_leaf(), root_calling("leaf", {{0, 0, 2, 4, 2, 0}})}).program();
  ASSERT_EQ(program.provenance.origins.size(), program.statements.size());
  const auto& origins = program.provenance.origins;
  const auto adds =
      std::find_if(origins.begin(), origins.end(), [](const auto& each) { return each.opcode == "ADDS"; });
  ASSERT_NE(adds, origins.end());
  EXPECT_EQ(adds->id, 10002);
  EXPECT_EQ(adds->pipe, ir::Pipe::kVector);
  EXPECT_EQ(program.statements[adds - origins.begin()].where.line, 2);
  const auto& function = program.provenance.functions[adds->function];
  EXPECT_EQ(function.name, "leaf");
  EXPECT_EQ(program.provenance.functions[function.root].graph_type, "EXECUTE_GRAPH");
}

TEST(Leaves, ABadCallFailsTheStage) {
  EXPECT_THAT(kernel_of({adding_leaf(), root_calling("gone", {{}})}).run().kinds(),
              ElementsAre("uninitialized-read"));
  EXPECT_THAT(kernel_of({adding_leaf(), root_calling("leaf", {{0}})}).run().kinds(),
              Contains("out-of-bounds"));
}

// The vector part hands tensor 7 to the cube part, which is called first.
Kernel mix_kernel() {
  Graph vector(3, "main_leaf0_leaf1_9");
  const int x = vector.incast({4}, 0);
  vector.name_next(7);
  vector.adds(x, vector.tensor({4}), 10);

  Graph cube(3, "main_leaf0_leaf0_8");
  cube.name_next(7);
  const int passed = cube.tensor({4});
  const int seen = cube.view(passed, cube.tensor({4}, {.raw = passed}), {0});
  cube.copy_out(seen, cube.outcast({4}, 0), {0});

  Graph root(2);
  root.call_leaf("main_leaf0_leaf0_8", {}, {root.outcast({4}, 1)});
  root.call_leaf("main_leaf0_leaf1_9", {root.incast({4}, 0)}, {});
  return kernel_of({vector, cube, root});
}

TEST(MixLeaves, PartsExchangeTensors) {
  const Result result = mix_kernel().run();
  EXPECT_THAT(result["y"], ElementsAre(10, 11, 12, 13));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

TEST(WrongGraphs, ATensorThatNothingMakesIsUninitialized) {
  Graph g;
  g.assemble(g.tensor({4}), g.outcast({4}, 1), {0});
  EXPECT_THAT(kernel_of({g}).run().kinds(), ElementsAre("uninitialized-read"));
}

TEST(WrongGraphs, SoIsOneThatIsNotListed) {
  Graph g;
  g.assemble(99, g.outcast({4}, 1), {0});
  EXPECT_THAT(kernel_of({g}).run().kinds(), ElementsAre("uninitialized-read"));
}

TEST(WrongGraphs, ACycleIsADeadlock) {
  Graph g;
  const int a = g.tensor({4});
  g.adds(g.adds(a, g.tensor({4}), 1), a, 1);
  EXPECT_THAT(kernel_of({g}).run().kinds(), Contains("deadlock"));
}

TEST(WrongGraphs, OperandsThatDoNotFitFailTheStage) {
  Graph missing;
  missing.op("ADD", {missing.incast({4}, 0)}, {missing.outcast({4}, 1)});
  EXPECT_THAT(kernel_of({missing}).run().kinds(), ElementsAre("out-of-bounds"));

  Graph flat;
  flat.assemble(flat.incast({4}, 0), flat.outcast({4}, 1), {0, 0});
  EXPECT_THAT(kernel_of({flat}).run().kinds(), ElementsAre("out-of-bounds"));

  Graph shifted(1);
  const int x = shifted.incast({4}, 0);
  shifted.view(x, shifted.tensor({2}, {.raw = x, .offset = {2}}), {1});
  EXPECT_THAT(kernel_of({shifted}).run().kinds(), ElementsAre("out-of-bounds"));
}

TEST(Unsupported, WhatIsNotKnownIsNamed) {
  Graph g;
  const int x = g.incast({4}, 0);
  g.op("WARP_DRIVE", {x}, {g.tensor({4})});
  g.op("ABS", {x}, {g.tensor({4})}, R"("flavour":1,"IS_CUBE":false)");
  g.view(x, g.tensor({4}), {symbol("moon")});
  g.view(x, g.tensor({4}), {call("Tide", {})});
  g.view(x, g.tensor({4}, {.type = 9}), {0});
  const Result result = kernel_of({g}).run();
  const auto naming = [](const char* word) { return testing::Field(&Finding::message, HasSubstr(word)); };
  EXPECT_THAT(result.findings, ElementsAre(naming("WARP_DRIVE"), naming("flavour"), naming("moon"),
                                           naming("Tide"), naming("element type 9")));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
