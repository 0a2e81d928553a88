// The collectives of references take several routes, by their kind and size.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "interp/harness.h"

namespace flowverify::interp {
namespace {

// Element i of rank r's `x` is 10 * i + r.
Ran ran_reference(const std::string& shape_of_y, const std::string& body, int count, int ranks) {
  return Ran::reference(fmt::format("kernel k(out y: i32[{}]) {{ }}\n"
                                    "reference {{ x = i32(arange({})) * 10 + rank\n{} }}",
                                    shape_of_y, count, body),
                        ranks);
}

class Meetings : public testing::TestWithParam<int> {};
// The elements of a piece: one slice of few bytes, fewer slices than ranks, and an uneven slice for each.
INSTANTIATE_TEST_SUITE_P(Elements, Meetings, testing::Values(1, 7, 9001, 30011));

TEST_P(Meetings, AllReduceGivesEveryRankTheSum) {
  const int count = GetParam();
  const Ran ran = ran_reference(std::to_string(count), "y[:] = all_reduce(x, sum)", count, 5);
  std::vector<double> sums(count);
  for (int i = 0; i < count; ++i) sums[i] = 5 * 10 * i + (0 + 1 + 2 + 3 + 4);
  for (int rank = 0; rank < 5; ++rank) EXPECT_TRUE(ran.output(rank) == sums) << rank;
}

TEST_P(Meetings, AllGatherKeepsTheOrderOfRanksInAStridedResult) {
  const int count = GetParam();
  const Ran ran =
      ran_reference(fmt::format("3, {}, 2", count), "y[:] = 0\ny[:, :, 1] = all_gather(x)", count, 3);
  std::vector<double> rows;
  for (int peer = 0; peer < 3; ++peer) {
    for (int i = 0; i < count; ++i) rows.insert(rows.end(), {0, 10.0 * i + peer});
  }
  for (int rank = 0; rank < 3; ++rank) EXPECT_TRUE(ran.output(rank) == rows) << rank;
}

TEST_P(Meetings, ReduceScatterGivesEachRankItsRow) {
  const int count = GetParam();
  const Ran ran =
      ran_reference(std::to_string(count), fmt::format("y[:] = reduce_scatter(x.reshape(2, {}), sum)", count),
                    2 * count, 2);
  for (int rank = 0; rank < 2; ++rank) {
    std::vector<double> sums(count);
    for (int i = 0; i < count; ++i) sums[i] = 2 * 10 * (rank * count + i) + 1;
    EXPECT_TRUE(ran.output(rank) == sums) << rank;
  }
}

TEST(Meeting, FoldsInTheOrderOfRanks) {
  // In f32, (1e8 + 1) - 1e8 is 0, and the other orders give 1.
  const Ran ran = Ran::reference(R"(kernel k(out y: f32[20000]) { }
    reference {
      x = ones(f32[20000])
      if rank != 1 { x = x * (100000000 * (1 - rank)) }
      y[:] = all_reduce(x, sum)
    })",
                                 3);
  for (int rank = 0; rank < 3; ++rank) EXPECT_THAT(ran.output(rank), testing::Each(0));
}

}  // namespace
}  // namespace flowverify::interp
