#include "interp/written_elements.h"

#include <gtest/gtest.h>

#include <random>

#include "interp/place.h"

namespace flowverify::interp {
namespace {

TEST(Written, AgreesWithAFlagForEachElement) {
  std::minstd_rand random(7);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
  for (int trial = 0; trial < 300; ++trial) {
    const Dims shape{1 + below(4), 1 + below(150)};
    Written written(shape.product(), false);
    std::vector<bool> flags(shape.product());
    for (int turn = 0; turn < 8; ++turn) {
      // Cuts may stick out on either side.
      std::array<Cut, 2> cuts;
      for (int axis = 0; axis < 2; ++axis)
        cuts[axis].interval = {below(shape[axis] + 2) - 2, below(shape[axis] + 2), 1 + below(4) / 3};
      const Place place = cut_out(shape, cuts);
      bool covered = true;
      for (int64_t i = 0; i < place.shape.product(); ++i) {
        const int64_t row = cuts[0].interval.offset + i / place.shape[1] * cuts[0].interval.step;
        const int64_t column = cuts[1].interval.offset + i % place.shape[1] * cuts[1].interval.step;
        if (row < 0 || row >= shape[0] || column < 0 || column >= shape[1]) continue;
        covered &= flags[row * shape[1] + column];
        flags[row * shape[1] + column] = true;
      }
      ASSERT_EQ(written.covers(place.inside), covered);
      written.add(place.inside);
    }
    const Tensor marks = written.marks({0, shape, dense_strides(shape)});
    for (size_t i = 0; i < flags.size(); ++i) ASSERT_EQ(marks.view.data[i] == std::byte{0}, flags[i]);
  }
}

TEST(Written, AgreesWithAFlagForEachElementAsBlocksFillAndEmpty) {
  std::minstd_rand random(11);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
  for (int trial = 0; trial < 12; ++trial) {
    const int64_t count = 4096 * (1 + below(4)) + below(3) * below(4096);
    Written written(count, trial % 2 == 0);
    std::vector<char> flags(count, trial % 2 == 0 ? 1 : 0);
    for (int turn = 0; turn < 30; ++turn) {
      const int64_t first = below(count);
      const int64_t length = 1 + below(std::min(count - first, turn % 3 == 0 ? 100 : count));
      const std::span<char> part = std::span(flags).subspan(first, length);
      const Elements elements{first, {length}, {1}};
      ASSERT_EQ(written.covers(elements), std::ranges::count(part, 0) == 0);
      if (below(2) == 0) {
        written.add(elements);
        std::ranges::fill(part, 1);
      } else {
        const Tensor marks = zero_tensor(DType::kBool, {length});
        const int64_t period = 1 + below(2) * below(length);
        for (int64_t i = 0; i < length; ++i) marks.view.data[i] = std::byte{i % period == 0};
        for (int64_t i = 0; i < length; ++i) part[i] = i % period == 0 ? 0 : 1;
        written.assign(elements, marks.view);
      }
      ASSERT_EQ(written.count(), std::ranges::count(flags, 1));
    }
    for (int64_t i = 0; i < count; ++i) ASSERT_EQ(written.has(i), flags[i] != 0);
  }
}

}  // namespace
}  // namespace flowverify::interp
