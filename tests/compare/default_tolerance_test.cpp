// Seeded properties of the default comparison. Sound results are made here by rounding doubles, as a device
// would, so they owe nothing to the interpreter.

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "compare/compare.h"

namespace flowverify::compare {
namespace {

using Values = std::vector<double>;

double rounded(double value, DType type, Rounding rounding = Rounding::kRint) {
  std::array<std::byte, sizeof(double)> element{};
  convert_element(reinterpret_cast<const std::byte*>(&value), DType::kF64, element.data(), type, {rounding});
  return load_double(element.data(), type);
}

Tensor tensor_of(const Values& values, DType type, const Dims& shape) {
  Tensor tensor = uninitialized_tensor(type, shape);
  for (size_t i = 0; i < values.size(); ++i)
    store_double(tensor.view.data + i * size_of(type), type, values[i]);
  return tensor;
}

Difference by_default(const Values& got, const Values& want, DType type, const Dims& shape,
                      const Bounds& given = {}) {
  return compare(
      {tensor_of(got, type, shape).view, tensor_of(want, type, shape).view, tolerance_for(type, given)});
}

Values normal_values(size_t count, std::mt19937& random, double deviation = 1) {
  Values values(count);
  for (double& value : values) {
    for (int i = 0; i < 12; ++i) value += deviation * (static_cast<double>(random()) * 0x1p-32 - 0.5);
  }
  return values;
}

Values each(Values values, const std::function<double(double)>& change) {
  for (double& value : values) value = change(value);
  return values;
}

TEST(DefaultTolerance, ASumThatCancelsPassesAndALostTermFailsAtAnyScale) {
  std::mt19937 random(1);
  for (const DType type : {DType::kBF16, DType::kF16, DType::kF32}) {
    for (const double scale : {1e-3, 1.0, 1e3}) {
      for (const Dims& shape : {Dims{2048}, Dims{16, 128}, Dims{512, 4}, Dims{2, 1024}}) {
        Values got(shape.product()), want = got, term;
        for (int rank = 0; rank < 8; ++rank) {
          term = normal_values(got.size(), random, scale);
          for (size_t i = 0; i < got.size(); ++i) {
            got[i] = rounded(got[i] + rounded(term[i], type), type);
            want[i] += term[i];
          }
        }
        SCOPED_TRACE(std::string(name_of(type)) + to_string(shape) + " at " + std::to_string(scale));
        EXPECT_TRUE(by_default(got, want, type, shape).passes());
        got[random() % got.size()] -= scale;
        EXPECT_EQ(by_default(got, want, type, shape).failures, 1);
      }
    }
  }
}

TEST(DefaultTolerance, AFactorThatARowSharesMayBeRounded) {
  std::mt19937 random(2);
  int alarms = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t rows = int64_t{1} << trial % 5;
    Values got, want;
    for (int64_t row = 0; row < rows; ++row) {
      const double factor = std::exp2(static_cast<double>(random()) * 0x1p-32);
      for (const double value : normal_values(1024 / rows, random)) {
        got.push_back(value * rounded(factor, DType::kBF16));
        want.push_back(value * factor);
      }
    }
    alarms += by_default(got, want, DType::kBF16, {rows, 1024 / rows}).passes() ? 0 : 1;
  }
  EXPECT_LE(alarms, 1);
}

TEST(DefaultTolerance, AConstantThatAllElementsShareMayBeRounded) {
  std::mt19937 random(6);
  int alarms = 0;
  for (const DType type : {DType::kBF16, DType::kF16}) {
    const Values inputs =
        each(normal_values(4096, random), [&](double value) { return rounded(value, type); });
    for (int thousandths = 500; thousandths < 1500; thousandths += 9) {
      const double exact = thousandths / 1000.0;
      const auto passes_with = [&](auto operation) {
        const auto with = [&](double constant) {
          return each(inputs, [&](double value) { return operation(value, constant); });
        };
        return by_default(with(rounded(exact, type)), with(exact), type, {32, 128}).passes();
      };
      alarms += (passes_with(std::multiplies<>()) ? 0 : 1) + (passes_with(std::plus<>()) ? 0 : 1);
    }
  }
  EXPECT_LE(alarms, 1);  // of 448; a few factors next to 1 err just as a truncation does
}

TEST(DefaultTolerance, AZeroThatAReluMadeMayBeMissedByARounding) {
  std::mt19937 random(7);
  const Values sums = normal_values(size_t{1} << 16, random);
  const Values noise = normal_values(sums.size(), random, 0x1p-9);
  for (const double bias : {0.0, -1.0, -2.0}) {
    Values got, want;
    for (size_t i = 0; i < sums.size(); ++i) {
      got.push_back(std::max(sums[i] + bias + noise[i], 0.0));
      want.push_back(std::max(sums[i] + bias, 0.0));
    }
    EXPECT_TRUE(by_default(got, want, DType::kBF16, {64, 1024}).passes()) << bias;
  }
}

TEST(DefaultTolerance, ErrorsOfOneStepFailIfTheyLeanAndPassIfTheyDoNot) {
  using enum Lean::Direction;
  std::mt19937 random(3);
  for (const DType type : {DType::kBF16, DType::kF16, DType::kE4M3, DType::kE5M2}) {
    for (const Dims& shape : {Dims{4096}, Dims{32, 128}}) {
      SCOPED_TRACE(std::string(name_of(type)) + to_string(shape));
      const Values want = normal_values(shape.product(), random, 8);
      const auto lean_of = [&](const std::function<double(double)>& change, const Bounds& given = {}) {
        const Difference difference = by_default(each(want, change), want, type, shape, given);
        EXPECT_TRUE(difference.elements_pass());
        return difference.lean ? std::optional(difference.lean->direction) : std::nullopt;
      };
      const auto cast = [&](Rounding rounding) {
        return [=](double value) { return rounded(value, type, rounding); };
      };
      EXPECT_EQ(lean_of(cast(Rounding::kTrunc)), kTowardZero);
      EXPECT_EQ(lean_of(cast(Rounding::kCeil)), kUp);
      EXPECT_EQ(lean_of(cast(Rounding::kFloor)), kDown);
      EXPECT_EQ(lean_of([&](double value) {
                  return value * (1 + (bits_of(type) == 8 ? 0.3 : 1.1) * epsilon_of(type));
                }),
                kFromZero);
      EXPECT_EQ(lean_of(cast(Rounding::kOdd)), std::nullopt);
      EXPECT_EQ(lean_of(cast(Rounding::kTrunc), {.rtol = 1.1 * epsilon_of(type)}), std::nullopt);
    }
  }
}

TEST(DefaultTolerance, TheOverallErrorIsInRoundingsOfTheType) {
  const Values want{3, 4, 0, 0};
  EXPECT_DOUBLE_EQ(by_default({3, 4, 0.03125, 0}, want, DType::kBF16, {4}).rms, 0.03125 / 5 * 256);
  EXPECT_DOUBLE_EQ(by_default({3, 4, 0.03125, 0}, want, DType::kF16, {4}).rms, 0.03125 / 5 * 2048);
  EXPECT_TRUE(by_default({3, 4, 0.03125, 0}, want, DType::kBF16, {4}, {.rms = 1.7}).passes());
  EXPECT_FALSE(by_default({3, 4, 0.03125, 0}, want, DType::kBF16, {4}, {.rms = 1.5}).passes());
  const auto huge = [](double value) { return value * 0x1p1000; };
  EXPECT_DOUBLE_EQ(by_default(each({3, 4, 5, 0}, huge), each(want, huge), DType::kF64, {4}).rms, 0x1p53);

  std::mt19937 random(4);
  const Values exact = normal_values(4096, random);
  const Difference once = compare({tensor_of(exact, DType::kBF16, {4096}).view,
                                   tensor_of(exact, DType::kF64, {4096}).view, tolerance_for(DType::kBF16)});
  EXPECT_TRUE(once.passes());
  EXPECT_NEAR(once.rms, 0.42, 0.02);
}

TEST(DefaultTolerance, ARowThatWhollyCancelsIsHeldToTheRestOfTheTensor) {
  std::mt19937 random(5);
  Values want = normal_values(size_t{16} * 64, random), got = want;
  std::ranges::copy(normal_values(64, random, 1e-7), want.begin());
  std::ranges::copy(normal_values(64, random, 1e-7), got.begin());
  EXPECT_TRUE(by_default(got, want, DType::kF32, {16, 64}).passes());
  got[3] = 1e-5;
  EXPECT_FALSE(by_default(got, want, DType::kF32, {16, 64}).passes());
}

}  // namespace
}  // namespace flowverify::compare
