#include "cases/random.h"

#include <gtest/gtest.h>

#include <set>

#include "compare/compare.h"

namespace flowverify::cases {
namespace {

using Shape = Distribution::Kind;

TEST(Random, DiffersBySeedArgumentRankAndLaunch) {
  const std::set<uint64_t> keys{random_key(0, "x", 0, 0), random_key(1, "x", 0, 0), random_key(0, "y", 0, 0),
                                random_key(0, "x", 1, 0), random_key(0, "x", 0, 1)};
  EXPECT_EQ(keys.size(), 5);
}

// A seed must mean the same on every host and in every release. These are SplitMix64's published first
// outputs from the state 0.
TEST(Random, IsSplitMix64) {
  const Tensor tensor = random_tensor(DType::kI64, {2}, {Shape::kIntegers, 0, 0x1p32}, 0);
  EXPECT_EQ(load_int(element_at(tensor.view, {0}), DType::kI64), 0xE220A839);
  EXPECT_EQ(load_int(element_at(tensor.view, {1}), DType::kI64), 0x6E789E6A);
}

TEST(Random, EveryTypeHasADefaultThatVariesAndIsFinite) {
  for (const DType type : all_dtypes()) {
    const Distribution distribution = default_distribution(type);
    EXPECT_EQ(objection_to(distribution, type, {5000}), std::nullopt) << name_of(type);
    const compare::Summary summary = compare::summarize(random_tensor(type, {5000}, distribution, 1).view);
    EXPECT_LT(summary.min, summary.max) << name_of(type);
    EXPECT_EQ(summary.non_finite, 0) << name_of(type);
  }
}

TEST(Random, DistributionsHaveTheirMoments) {
  const auto summary = [](DType type, Distribution distribution) {
    return compare::summarize(random_tensor(type, {100'000}, distribution, 2).view);
  };
  EXPECT_NEAR(summary(DType::kF32, {Shape::kNormal, 5, 2}).mean, 5, 0.03);
  EXPECT_NEAR(summary(DType::kF32, {Shape::kNormal, 0, 2}).mean_abs, 2 * 0.798, 0.03);
  EXPECT_NEAR(summary(DType::kBF16, {Shape::kUniform, 2, 4}).mean, 3, 0.01);
  EXPECT_EQ(summary(DType::kI32, {Shape::kUniform, -3, 4}).min, -3);
  EXPECT_EQ(summary(DType::kI32, {Shape::kUniform, -3, 4}).max, 3);
}

TEST(Random, DistinctRowsArePermutationsWhenTheyMustBe) {
  const Tensor tensor = random_tensor(DType::kI32, {1000, 5}, {Shape::kDistinct, 10, 15}, 3);
  std::set<std::vector<int64_t>> rows;
  for (int64_t row = 0; row < 1000; ++row) {
    std::vector<int64_t> values(5);
    for (int64_t i = 0; i < 5; ++i) values[i] = load_int(element_at(tensor.view, {row, i}), DType::kI32);
    EXPECT_EQ(std::set(values.begin(), values.end()), (std::set<int64_t>{10, 11, 12, 13, 14}));
    rows.insert(values);
  }
  EXPECT_EQ(rows.size(), 120);
}

TEST(Random, ObjectsToWhatCannotBeDrawn) {
  EXPECT_EQ(objection_to({Shape::kIntegers, 0, 300}, DType::kU8, {}), "u8 cannot hold 299");
  EXPECT_EQ(objection_to({Shape::kIntegers, 3, 3}, DType::kI32, {}), "no value is at least 3 and below 3");
  EXPECT_EQ(objection_to({Shape::kDistinct, 0, 4}, DType::kI32, {2, 5}),
            "a row of 5 cannot be distinct with only 4 values");
}

}  // namespace
}  // namespace flowverify::cases
