#include "compare/history/journal.h"

#include <gtest/gtest.h>

#include "compare/history/terms.h"
#include "frontend/fv/compile.h"

namespace flowverify::compare {
namespace {

// One rank adds x to y ten times.
class JournalTest : public ::testing::Test {
 protected:
  void run(Journal& journal) const {
    fabric::run_in_process(1, [&](fabric::Fabric& fabric) {
      const std::vector<interp::Arguments> launches{{inputs_[0][0], zero_tensor(DType::kI32, {64})}};
      interp::run(program_, launches, fabric, {.flows = &journal});
    });
  }
  Journal journal_within(Journal::Limits limits) const {
    Journal journal(program_, 0, inputs_, limits);
    run(journal);
    return journal;
  }
  History history_in(Journal& journal) const {
    return {program_, [&journal](std::span<const Cell> cells) {
              std::vector<Link> links;
              for (const Cell& cell : cells) links.push_back(journal.link_of(cell));
              return links;
            }};
  }
  Cell y_at(int64_t element) const {
    return {.memory = {program_.arguments[1].buffer, 0, 0}, .byte = 4 * element, .type = DType::kI32};
  }

 private:
  static Tensor counting() {
    Tensor tensor = zero_tensor(DType::kI32, {64});
    for (int64_t i = 0; i < 64; ++i) store_int(element_at(tensor.view, {i}), DType::kI32, i);
    return tensor;
  }
  ir::Program program_ =
      fv::compile("kernel k(in x: i32[64], out y: i32[64]) { y[:] = 0; for i in 0..10 { y[:] += x } }",
                  "k.fv", {})
          .kernel;
  std::vector<interp::Arguments> inputs_{{counting(), zero_tensor(DType::kI32, {64})}};
};

TEST_F(JournalTest, ASumIsSplitIntoItsTerms) {
  Journal journal = journal_within({});
  History history = history_in(journal);
  const Sum sum = sum_of(history, history.find(y_at(7)), 0).value_or(Sum{});
  ASSERT_EQ(sum.terms.size(), 10);
  for (const Term& term : sum.terms) EXPECT_EQ(term.link->name, "x[7]");
  EXPECT_EQ(total_of(sum.terms), 70);
}

TEST_F(JournalTest, ValuesThatHadNoRoomComeFromASecondRun) {
  Journal journal = journal_within({.value_bytes = 0});
  History first = history_in(journal);
  EXPECT_FALSE(sum_of(first, first.find(y_at(7)), 0));
  EXPECT_TRUE(first.lacks_values());

  journal.watch_again();
  run(journal);
  History second = history_in(journal);
  EXPECT_EQ(second[second.find(y_at(7))].value, 70);
  EXPECT_TRUE(sum_of(second, second.find(y_at(7)), 0));
  EXPECT_FALSE(second.lacks_values());
}

TEST_F(JournalTest, PastItsLimitsItKnowsNothingRatherThanSomethingStale) {
  EXPECT_EQ(journal_within({.records = 8}).link_of(y_at(7)).kind, Link::Kind::kUnknown);
  Journal journal = journal_within({.looks = 4});
  History history = history_in(journal);
  EXPECT_FALSE(sum_of(history, history.find(y_at(7)), 0));
}

}  // namespace
}  // namespace flowverify::compare
