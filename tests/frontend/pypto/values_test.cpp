// What a graph computes where that depends on which passes have run.

#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kI8Type = 1;
constexpr int kI32Type = 3;
constexpr int kF16Type = 6;
constexpr int kBF16Type = 8;
constexpr int kAccumulatorMemory = 4;

// The same graph before a pass and after it.
Kernel around_pass(const std::string& pass, const Graph& graph, std::vector<Kernel::Argument> arguments) {
  return {.arguments = std::move(arguments), .stages = {{{"main", {graph}}}, {}}, .passes = {{1, pass}}};
}

// y = [[-1], [0]] @ [[2]], with these attributes on the product and on its copy out.
Kernel rectified_product(const std::string& on_product, const std::string& on_copy) {
  Graph g(1);
  const int product = g.op("A_MUL_B", {g.incast({2, 1}, 0), g.incast({1, 1}, 1)},
                           {g.tensor({2, 1}, {.memory = kAccumulatorMemory})}, on_product);
  g.copy_out(product, g.outcast({2, 1}, 2), {0, 0}, on_copy);
  return around_pass("PreGraphProcess", g, {{"a", {2, 1}, -1}, {"b", {1, 1}, 2}, {"y", {2, 1}}});
}

TEST(DeviceValues, AReluCountsOnlyAtTheCopyOutOnceItHasBeenHandedOn) {
  const std::string relu = R"("op_attr_relu_type":1)";
  EXPECT_THAT(rectified_product(relu, "").run(0)["y"], ElementsAre(0, 0));
  EXPECT_THAT(rectified_product(relu, "").run(1)["y"], ElementsAre(-2, 0));
  EXPECT_THAT(rectified_product(relu, relu).run(1)["y"], ElementsAre(0, 0));
}

TEST(DeviceValues, APassThatShouldHaveHandedItOnGivesANewProgram) {
  const Kernel kernel = rectified_product("", "");
  Importer importer = kernel.importer(kernel.texts());
  importer.advance_to(0);
  EXPECT_TRUE(importer.advance_to(1));
}

TEST(DeviceValues, TheCopyToBothVectorCoresTakesNoRelu) {
  Graph g(1);
  const int product = g.op("A_MUL_B", {g.incast({2, 1}, 0), g.incast({1, 1}, 1)},
                           {g.tensor({2, 1}, {.memory = kAccumulatorMemory})});
  const std::vector<int> halves{g.tensor({1, 1}), g.tensor({1, 1})};
  g.op("L0C_COPY_UB_DUAL_DST", {product}, halves, R"("op_attr_relu_type":1)");
  const int y = g.outcast({2, 1}, 2);
  for (const int half : {0, 1}) g.copy_out(halves[half], y, {half, 0});
  const Kernel kernel =
      around_pass("PreGraphProcess", g, {{"a", {2, 1}, -1}, {"b", {1, 1}, 2}, {"y", {2, 1}}});
  EXPECT_THAT(kernel.run(1)["y"], ElementsAre(-2, 0));
}

TEST(DeviceValues, ThePartsOfASplitSumStartFromTheirThirdOperandUntilAPassConnectsIt) {
  Graph g(1);
  const int a = g.incast({1, 1}, 0, {.type = kI8Type});
  const int y = g.outcast({1, 1}, 1, {.type = kI32Type});
  const auto accumulator = [&] { return g.tensor({1, 1}, {.type = kI32Type, .memory = kAccumulatorMemory}); };
  for (int part = 0; part < 2; ++part) {
    const int zeros = g.fill(g.tensor({1, 1}, {.type = kI32Type}), 0);
    const int first = g.op("A_MUL_B", {a, a, zeros}, {accumulator()}, R"("op_attr_gm_acc":true)");
    g.assemble(g.op("A_MULACC_B", {a, a, first}, {accumulator()}), y, {0, 0}, R"("op_attr_atomic_add":1)");
  }
  const Kernel kernel =
      around_pass("PreGraphProcess", g, {{"a", {1, 1}, 3, DType::kI8}, {"y", {1, 1}, 100, DType::kI32}});
  EXPECT_THAT(kernel.run(0)["y"], ElementsAre(36));
  EXPECT_THAT(kernel.run(0).kinds(), IsEmpty());
  EXPECT_THAT(kernel.run(1)["y"], ElementsAre(136));
}

// y = opcode(x + 1, 0) - x, where x + 1 is no number of the type.
Kernel cancelling_chain(const std::string& opcode, int graph_type, DType type, double x) {
  Graph g;
  const auto tensor = [&] { return g.tensor({1}, {.type = graph_type}); };
  const int input = g.incast({1}, 0, {.type = graph_type});
  const int middle =
      g.op(opcode, {g.adds(input, tensor(), 1)}, {tensor()}, R"("SCALAR":{"data_type":7,"value":0.0})");
  g.assemble(g.op("SUB", {middle, input}, {tensor()}), g.outcast({1}, 1, {.type = graph_type}), {0});
  return around_pass("AutoCast", g, {{"x", {1}, x, type}, {"y", {1}, 7, type}});
}

TEST(DeviceValues, AChainThatAutoCastWillWidenIsNotRoundedOnTheWay) {
  for (const Kernel& kernel : {cancelling_chain("ADDS", kBF16Type, DType::kBF16, 512),
                               cancelling_chain("ADDS", kF16Type, DType::kF16, 4096)}) {
    EXPECT_THAT(kernel.run(0)["y"], ElementsAre(1));
    EXPECT_THAT(kernel.run(1)["y"], ElementsAre(0));
  }
}

TEST(DeviceValues, AnOperationThatTheChipHasInSixteenBitsRounds) {
  EXPECT_THAT(cancelling_chain("MAXS", kF16Type, DType::kF16, 4096).run()["y"], ElementsAre(0));
  Kernel kernel = cancelling_chain("MAXS", kBF16Type, DType::kBF16, 512);
  EXPECT_THAT(kernel.run()["y"], ElementsAre(1));
  kernel.passes[1] = "MixSubgraphSplit";  // which only chip 3510 has
  EXPECT_THAT(kernel.run()["y"], ElementsAre(0));
}

TEST(DeviceValues, AnOutcastIsScratchOnlyIfNothingReadsIt) {
  Graph writer;
  for (const int slot : {0, 5, 6}) writer.fill(writer.outcast({1}, slot), 1);
  writer.adds(writer.fill(writer.outcast({1}, 7), 1), writer.tensor({1}), 1);
  Graph reader;
  reader.adds(reader.incast({1}, 6), reader.tensor({1}), 1);
  const Kernel kernel{.arguments = {{"y", {1}}},
                      .stages = {{{"writer", {writer}}, {"reader", {reader}}}},
                      .control = run_body("writer") + "," + run_body("reader")};
  const ir::Program program = kernel.program();
  std::vector<bool> is_scratch;
  for (const ir::Body::Output& output : program.bodies.at(0).outputs) is_scratch.push_back(output.is_scratch);
  EXPECT_THAT(is_scratch, ElementsAre(false, true, false, false));
}

// One operation on line 1. A result with another number makes it a new operation, as tiling does.
Stage stage_with(const std::string& opcode, double scalar = 1, int result = 50) {
  Graph g;
  const int x = g.incast({1}, 0);
  g.name_next(result);
  g.op(opcode, {x}, {g.tensor({1})}, R"("SCALAR":{"data_type":7,"value":)" + std::to_string(scalar) + "}");
  return {{"main", {g}}};
}

// The message of each stage's first mismatch, or "".
std::vector<std::string> changes_in(std::vector<Stage> stages) {
  const Kernel kernel{.arguments = {{"x", {1}}}, .stages = std::move(stages)};
  Importer importer = kernel.importer(kernel.texts());
  std::vector<std::string> messages;
  for (size_t stage = 0; stage < kernel.stages.size(); ++stage) {
    importer.advance_to(stage);
    const std::vector<Finding> findings = importer.inspect({});
    const auto found = std::ranges::find(findings, FindingKind::kMismatch, &Finding::kind);
    messages.push_back(found == findings.end() ? "" : found->message);
  }
  return messages;
}

TEST(ChangedArithmetic, IsReportedInJustTheStagesThatHaveIt) {
  const auto changed = HasSubstr("changed the opcode SUBS to ADDS");
  EXPECT_THAT(changes_in({stage_with("SUBS"), stage_with("ADDS"), {}, stage_with("SUBS")}),
              ElementsAre("", changed, changed, ""));
}

TEST(ChangedArithmetic, IncludesAScalar) {
  EXPECT_THAT(changes_in({stage_with("MAXS", -100), stage_with("MAXS", -50)}),
              ElementsAre("", HasSubstr("the scalar of MAXS from -100 to -50")));
}

TEST(ChangedArithmetic, IncludesATileThatItsLineCannotHaveGiven) {
  EXPECT_THAT(changes_in({stage_with("SUBS"), stage_with("ADDS", 1, 60), stage_with("SUBS", 1, 60)}),
              ElementsAre("", HasSubstr("ADDS on a line that was written with SUBS"), ""));
  EXPECT_THAT(changes_in({stage_with("CUM_SUM"), stage_with("ADD", 1, 60)}), ElementsAre("", ""));
}

}  // namespace
}  // namespace flowverify::pypto::sketch
