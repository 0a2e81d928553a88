#include "cases/edited_input.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/error.h"
#include "cases/random.h"

namespace flowverify::cases {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Rows = std::vector<std::vector<double>>;

constexpr Distribution kScores{.a = -1, .b = 1};
constexpr Distribution kExpertIds{Distribution::Kind::kDistinct, 0, 8};

Rows edited_rows(const InputEdit& edit, const Distribution& distribution, DType type, const Dims& shape,
                 int rank = 0) {
  const Tensor tensor = random_tensor(type, shape, distribution, 5);
  apply_edit(edit, distribution, 5, rank, tensor.view);
  Rows rows(shape[0]);
  for (int64_t i = 0; i < tensor.view.count(); ++i)
    rows[i / shape[1]].push_back(load_double(tensor.view.data + i * size_of(type), type));
  return rows;
}

// The column of each row's best score.
std::vector<int64_t> winners(const std::string& text, int rank = 0) {
  std::vector<int64_t> columns;
  for (const std::vector<double>& row :
       edited_rows(parse_input_edit(text), kScores, DType::kF32, {40, 6}, rank))
    columns.push_back(std::ranges::max_element(row) - row.begin());
  return columns;
}

TEST(InputEdit, RoutesScores) {
  EXPECT_THAT(winners("x: hot 4"), Each(4));
  EXPECT_THAT(winners("x: cold 0..5"), Each(5));
  EXPECT_THAT(winners("x: downward 2"), Each(2));
  EXPECT_THAT(winners("x: upward 1 shift 2", 3), Each(1));
  EXPECT_THAT(winners("x: hot 1 shift 2", 2), Each(5));
  EXPECT_EQ(std::ranges::count(winners("x: only 3 rows 2..9"), 3), 7);
}

TEST(InputEdit, RoutesIdsWithoutRepeats) {
  const auto ids = [](const std::string& text) {
    return edited_rows(parse_input_edit(text), kExpertIds, DType::kI32, {20, 3});
  };
  EXPECT_THAT(ids("x: downward 1"), Each(ElementsAre(1, 0, 7)));
  EXPECT_THAT(ids("x: hot 6"), Each(::testing::Contains(6)));
  EXPECT_THAT(ids("x: cold 0..5"), Each(::testing::UnorderedElementsAre(5, 6, 7)));
}

// Random words are also the parser's fuzzing in every run of the tests.
TEST(InputEdit, WhatIsAcceptedReadsBackAndStaysInsideTheDistribution) {
  const std::vector<std::string> actions{"hot",      "cold", "only",   "upward",
                                         "downward", "fill", "redraw", "rows"};
  const std::vector<std::string> qualifiers{"rows", "columns", "ranks", "launches", "shift", "hot", ""};
  const std::vector<std::string> operands{
      "0", "1", "3", "-2", "0..2", "2..7", "1..", "0.5", "-0", "..", "9007199254740992", "1e999"};
  std::mt19937 random(1);
  const auto any_of = [&](const std::vector<std::string>& words) {
    return " " + words[random() % words.size()];
  };
  int applied = 0;
  for (int turn = 0; turn < 4000; ++turn) {
    std::string text = "x:" + any_of(actions);
    text += any_of(operands);
    for (auto more = random() % 3; more > 0; --more) text.append(any_of(qualifiers)).append(any_of(operands));
    InputEdit edit;
    try {
      edit = parse_input_edit(text);
    } catch (const InputError&) {
      continue;
    }
    ASSERT_EQ(to_text(parse_input_edit(to_text(edit))), to_text(edit));
    for (const Distribution& distribution : {kScores, kExpertIds, {Distribution::Kind::kIntegers, -3, 4}}) {
      if (objection_to(edit, domain_of(distribution, DType::kF32, {4, 7}), 4, 2)) continue;
      ++applied;
      for (const std::vector<double>& row : edited_rows(edit, distribution, DType::kF32, {4, 7}, 3)) {
        ASSERT_THAT(row, Each(::testing::AllOf(::testing::Ge(distribution.a), ::testing::Lt(distribution.b))))
            << text;
        const bool repeats = std::set(row.begin(), row.end()).size() < row.size();
        ASSERT_FALSE(distribution.kind == Distribution::Kind::kDistinct && repeats) << text;
      }
    }
  }
  EXPECT_GT(applied, 500);
}

TEST(InputEdit, SaysWhyItDoesNotFit) {
  const auto objection = [](const std::string& text, const Distribution& distribution) {
    return objection_to(parse_input_edit(text), domain_of(distribution, DType::kF32, {4, 3}), 2, 1)
        .value_or("");
  };
  EXPECT_THAT(objection("x: hot 3", kScores), HasSubstr("the choices are 0 to 2"));
  EXPECT_THAT(objection("x: fill 1", kScores), HasSubstr("values from -1 to 0.99"));
  EXPECT_THAT(objection("x: fill 1", kExpertIds), HasSubstr("may not repeat"));
  EXPECT_THAT(objection("x: hot 0 ranks 2", kScores), HasSubstr("the last rank is 1"));
}

}  // namespace
}  // namespace flowverify::cases
