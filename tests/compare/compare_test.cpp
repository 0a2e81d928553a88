#include "compare/compare.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace flowverify::compare {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

Tensor row_of(const std::vector<double>& values, DType type = DType::kF64) {
  Tensor tensor = uninitialized_tensor(type, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i)
    store_double(tensor.view.data + i * size_of(type), type, values[i]);
  return tensor;
}

Difference differ(const std::vector<double>& got, const std::vector<double>& want, Tolerance tolerance,
                  Rule rule = Rule::kEveryElement, DType type = DType::kF64) {
  tolerance.rule = rule;
  return compare({row_of(got, type).view, row_of(want, type).view, tolerance});
}

TEST(Compare, TheBoundIsInclusiveAndRelativeToWhatIsWanted) {
  EXPECT_TRUE(differ({11}, {8}, {0.25, 1}).passes());
  EXPECT_FALSE(differ({11.001}, {8}, {0.25, 1}).passes());
  EXPECT_TRUE(differ({0}, {8}, {1, 0}).passes());
  EXPECT_FALSE(differ({8}, {0}, {1, 0}).passes());
}

TEST(Compare, NanMatchesOnlyNanAndAnInfinityOnlyItself) {
  const std::vector<double> values{kNan, kInf, -kInf, 1};
  for (const Rule rule : {Rule::kEveryElement, Rule::kPypto}) {
    for (size_t got = 0; got < values.size(); ++got) {
      for (size_t want = 0; want < values.size(); ++want) {
        // The second pair keeps equal values from being equal bits throughout.
        EXPECT_EQ(differ({values[got], 0.0}, {values[want], -0.0}, {1e9, 1e9}, rule).passes(), got == want);
      }
    }
  }
}

TEST(Compare, IntegersMustBeEqualUnderAnyToleranceAndRule) {
  std::vector<double> want(10'000, 1000);
  std::vector<double> got = want;
  got[7777] = 1001;
  for (const Rule rule : {Rule::kEveryElement, Rule::kPypto}) {
    const Difference difference = differ(got, want, {1, 100}, rule, DType::kI32);
    EXPECT_FALSE(difference.passes());
    EXPECT_EQ(difference.worst, 7777);
  }
}

TEST(Compare, TellsApartIntegersThatRoundToOneDouble) {
  const Tensor got = uninitialized_tensor(DType::kI64, {1});
  const Tensor want = uninitialized_tensor(DType::kI64, {1});
  store_int(got.view.data, DType::kI64, (int64_t{1} << 60) + 1);
  store_int(want.view.data, DType::kI64, int64_t{1} << 60);
  EXPECT_FALSE(compare({got.view, want.view}).passes());
  EXPECT_EQ(element_text(got.view, 0), "1152921504606846977");
}

TEST(Compare, TheWorstElementIsFurthestPastItsOwnTolerance) {
  const Difference difference = differ({1200, 3, 5}, {1000, 1, 5}, {0.1, 0});
  EXPECT_EQ(difference.failures, 2);
  EXPECT_EQ(difference.worst, 1);
}

TEST(Compare, PyptosRuleAllowsAFewWarningsAndNoFailure) {
  const auto with_errors = [](int count, double error, int size) {
    std::vector<double> got(size, 1);
    std::fill_n(got.begin(), count, 1 + error);
    return differ(got, std::vector<double>(size, 1), {1e-3, 1e-3}, Rule::kPypto);
  };
  EXPECT_TRUE(with_errors(5, 0.01, 100).passes());  // sqrt(100) / 2
  EXPECT_FALSE(with_errors(6, 0.01, 100).passes());
  EXPECT_TRUE(with_errors(3, 0.01, 3500).passes());  // 3500 * 0.001
  EXPECT_FALSE(with_errors(4, 0.01, 3500).passes());
  EXPECT_FALSE(with_errors(1, 0.3, 3500).passes());
}

TEST(Compare, StatisticsAreThoseOfAPlainLoop) {
  std::mt19937 random(1);
  std::vector<double> want(20'001), got, errors;
  for (double& value : want) value = static_cast<int>(random() % 201) - 100;
  got = want;
  for (size_t i = 5000; i < got.size(); i += 3) got[i] += errors.emplace_back(1 + random() % 1000);
  std::sort(errors.rbegin(), errors.rend());
  const auto mean_of_top = [&](int top) {
    return std::accumulate(errors.begin(), errors.begin() + top, 0.0) / top;
  };
  const auto zeros = std::count(want.begin(), want.end(), 0.0);
  const double sum = std::accumulate(want.begin(), want.end(), 0.0);

  const Difference difference = differ(got, want, {}, Rule::kEveryElement, DType::kF32);
  EXPECT_EQ(difference.failures, errors.size());
  EXPECT_DOUBLE_EQ(difference.absolute.mean, std::accumulate(errors.begin(), errors.end(), 0.0) / 20'001);
  EXPECT_DOUBLE_EQ(difference.absolute.mean_of_top_8, mean_of_top(8));
  EXPECT_DOUBLE_EQ(difference.absolute.mean_of_top_permille, mean_of_top(21));
  EXPECT_THAT(difference.want, ::testing::FieldsAre(-100, 100, sum / 20'001, ::testing::_, zeros, 0));
}

TEST(Compare, SummariesLeaveOutWhatIsNotFinite) {
  EXPECT_THAT(summarize(row_of({kNan, -4, 0, kInf, 1, 1, 1, 1, 7}).view),
              ::testing::FieldsAre(-4, 7, 1, 15.0 / 7, 1, 2));
}

TEST(Compare, AMapShowsTheWrongTile) {
  const Tensor want = zero_tensor(DType::kF32, {2, 64, 256});
  const Tensor got = clone(want.view);
  store_double(element_at(got.view, {1, 2, 255}), DType::kF32, 3);
  const ErrorMap map = map_errors({got.view, want.view, {0, 1}});
  std::vector<float> cells(size_t{64} * 128);
  cells[33 * 128 + 127] = 3;
  EXPECT_EQ(map.cells, cells);
}

}  // namespace
}  // namespace flowverify::compare
