#include "check/rules/box_tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace flowverify::check {
namespace {

using trace::Interval;

std::vector<int64_t> elements_of(const Interval& interval) {
  std::vector<int64_t> elements(interval.extent);
  for (int64_t i = 0; i < interval.extent; ++i) elements[i] = interval.offset + i * interval.step;
  return elements;
}

Interval random_interval(std::mt19937& random) {
  return {static_cast<int64_t>(random() % 20), static_cast<int64_t>(1 + random() % 8),
          static_cast<int64_t>(1 + random() % 7)};
}

TEST(Boxes, IntersectAsTheirElementsDo) {
  std::mt19937 random(1);
  for (int i = 0; i < 20000; ++i) {
    const Interval a = random_interval(random);
    const Interval b = random_interval(random);
    const std::vector<int64_t> in_b = elements_of(b);
    std::vector<int64_t> both = elements_of(a);
    std::erase_if(both,
                  [&](int64_t element) { return !std::binary_search(in_b.begin(), in_b.end(), element); });
    ASSERT_EQ(elements_of(intersection(a, b).value_or(Interval{})), both);
    ASSERT_EQ(trace::covers({&a, 1}, {&b, 1}), both == in_b);
  }
}

TEST(Boxes, HugeStepsDoNotOverflow) {
  const int64_t step = (int64_t{1} << 33) + 1;
  const Interval shared = trace::intersection({2, 2, step}, {0, 2, step + 2}).value_or(Interval{});
  EXPECT_EQ(elements_of(shared), std::vector<int64_t>{step + 2});
}

TEST(BoxTree, FindsJustTheOverlappingBoxesTouchedSince) {
  std::mt19937 random(2);
  std::vector<std::array<Interval, 2>> sides(300);
  for (auto& box : sides) box = {random_interval(random), random_interval(random)};
  BoxTree tree({sides.begin(), sides.end()});
  for (int32_t id = 0; id < 300; ++id) tree.touch(id, trace::Access::Mode::kRead, id);

  for (int32_t since = -1; since < 300; since += 7) {
    const std::array near{random_interval(random), random_interval(random)};
    std::vector<int32_t> expected;
    for (int32_t id = since + 1; id < 300; ++id) {
      if (overlap(sides[id], near)) expected.push_back(id);
    }
    std::vector<int32_t> found;
    tree.find(
        near, since, [](const BoxTree::Times& times) { return times[0]; },
        [&](int32_t id) { found.push_back(id); });
    std::sort(found.begin(), found.end());
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace flowverify::check
