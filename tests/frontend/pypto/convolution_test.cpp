// What a convolution's tiles need beyond their rows in the table of opcodes.

#include <gmock/gmock.h>

#include "frontend/pypto/sketch.h"

namespace flowverify::pypto::sketch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kInL1 = 1;
constexpr int kInBiasTable = 12;

// A store of one line of two positions and one channel, to this offset of a [1, 1, 2, 2] tensor.
void store_line(Graph& g, int product, int result, int row) {
  g.op("L0C_COPY_OUT_CONV", {product}, {result},
       R"("COPY_OUT_MODE":3,"CUT_W":2,"REAL_CUT_W":2,"L0C_VALID_MN":[2,1])",
       R"(,"attr":[1,1,4,1,[0,0],1,[0,0],1,[0,)" + std::to_string(row) +
           R"(],1,[0,0],1,[0,1],1,[0,1],1,[0,2],1,[0,2],1,[0,1],1,[0,1],1,[0,2],1,[0,2],2,1,[0,2],1,[0,1]])");
}

Result stored_at(int first_row, int second_row) {
  Graph g;
  const int x = g.incast({4, 1}, 0);
  const int y = g.outcast({1, 1, 2, 2}, 1);
  store_line(g, g.view(x, g.tensor({2, 1}), {0, 0}), y, first_row);
  store_line(g, g.view(x, g.tensor({2, 1}), {2, 0}), y, second_row);
  return Kernel{.arguments = {{"x", {4, 1}}, {"y", {1, 1, 2, 2}, 50}}, .stages = {{{"main", {g}}}}}.run();
}

TEST(Convolution, StoresFillTheirResultBetweenThem) {
  const Result result = stored_at(1, 0);
  EXPECT_THAT(result["y"], ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

TEST(Convolution, AStorePastItsResultIsOutOfBounds) {
  EXPECT_THAT(stored_at(0, 2).kinds(), Contains("out-of-bounds"));
}

// With a tail in the width, the graph states two valid rows for two lines, which lie two rows apart.
TEST(Convolution, AProductKeepsTheRowsPastItsStatedExtent) {
  Graph g;
  const int product = g.op("A_MUL_B", {g.incast({4, 1}, 0), g.incast({1, 1}, 2)},
                           {g.tensor({4, 1}, {.valid = {2, 1}})}, R"("isConv":true)");
  g.op("L0C_COPY_OUT_CONV", {product}, {g.outcast({1, 1, 2, 1}, 1)},
       R"("COPY_OUT_MODE":3,"CUT_W":2,"REAL_CUT_W":1,"L0C_VALID_MN":[2,1])");
  const Result result = Kernel{
      .arguments = {{"x", {4, 1}, 1}, {"y", {1, 1, 2, 1}}, {"w", {1, 1}, 10}},
      .stages = {
          {{"main", {g}}}}}.run();
  EXPECT_THAT(result["y"], ElementsAre(10, 30));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

TEST(Convolution, TheBiasTableTakesAWholeTileFromItsStart) {
  Graph g;
  const int tile = g.view(g.incast({1, 4}, 0), g.tensor({1, 2}, {.memory = kInL1}), {0, 2});
  const int bias =
      g.op("VIEW", {tile}, {g.tensor({1, 2}, {.memory = kInBiasTable})}, "", R"(,"attr":[12,2,0,2,0,0])");
  const int sum = g.op("A_MUL_B", {g.fill(g.tensor({1, 1}), 10), g.fill(g.tensor({1, 2}), 1), bias},
                       {g.tensor({1, 2})}, R"("isConv":true,"op_attr_has_bias":true)");
  g.assemble(sum, g.outcast({1, 2}, 1), {0, 0});
  const Result result =
      Kernel{.arguments = {{"x", {1, 4}}, {"y", {1, 2}, 50}}, .stages = {{{"main", {g}}}}}.run();
  EXPECT_THAT(result["y"], ElementsAre(12, 13));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

// Two channels in two groups take a block each, and in one group they would share a block.
TEST(Convolution, AConversionTakesItsGroupsFromTheConvolutionBesideIt) {
  Graph g;
  const auto converted = [&](int from, int to, int from_format, int to_format) {
    return g.op("FAKE_TRANS", {from}, {to},
                R"("op_attr_fake_trans_in_format":)" + std::to_string(from_format) +
                    R"(,"op_attr_fake_trans_out_format":)" + std::to_string(to_format));
  };
  const int map = converted(g.incast({1, 2, 1, 1}, 0), g.tensor({1, 2, 1, 1, 8}), 0, 2);
  const int weights = converted(g.incast({2, 1, 1, 1}, 2), g.tensor({2, 1, 16, 8}), 0, 4);
  const int blocked = g.op("CONV2D", {map, weights}, {g.tensor({1, 2, 1, 1, 8})},
                           R"("op_attr_groups":2,"op_attr_strides":[1,1],"op_attr_dilations":[1,1],)"
                           R"("op_attr_paddings":[0,0,0,0],"op_attr_ori_fmap_shape":[1,2,1,1],)"
                           R"("op_attr_ori_weight_shape":[2,1,1,1],"op_attr_ori_res_shape":[1,2,1,1])");
  converted(blocked, g.outcast({1, 2, 1, 1}, 1), 2, 0);
  const Result result = Kernel{
      .arguments = {{"x", {1, 2, 1, 1}, 2}, {"y", {1, 2, 1, 1}}, {"w", {2, 1, 1, 1}, 10}},
      .stages = {
          {{"main", {g}}}}}.run();
  EXPECT_THAT(result["y"], ElementsAre(20, 33));
  EXPECT_THAT(result.kinds(), IsEmpty());
}

}  // namespace
}  // namespace flowverify::pypto::sketch
