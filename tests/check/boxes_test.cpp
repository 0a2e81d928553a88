#include "check/rules/box_tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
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

using Sides = std::array<Interval, 2>;

BoxTree tree_of(const std::vector<Sides>& boxes, int groups) {
  std::vector<BoxTree::Item> items;
  items.reserve(boxes.size());
  for (const Sides& box : boxes) items.push_back({box, {std::ssize(items) % groups, std::ssize(items) % 2}});
  return BoxTree(items);
}

// Adds the items that overlap `box` to `found`, and returns how many nodes it has looked at.
int64_t find_overlaps(const BoxTree& tree, trace::Box box, std::vector<int32_t>& found, int32_t at = 0) {
  if (!tree.may_overlap(at, box)) return 1;
  if (tree.is_leaf(at)) {
    found.push_back(tree.item(at));
    return 1;
  }
  const auto [first, second] = tree.children(at);
  return 1 + find_overlaps(tree, box, found, first) + find_overlaps(tree, box, found, second);
}

TEST(BoxTree, FindsJustTheOverlappingBoxes) {
  std::mt19937 random(2);
  const auto below = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  for (int round = 0; round < 60; ++round) {
    // Few steps, so that many boxes share each.
    const std::array<int64_t, 3> steps{1 + below(3), 1 + below(12), 1 + below(60)};
    const auto side = [&](bool of_any_step) {
      return Interval{below(150), 1 + below(below(3) == 0 ? 40 : 6),
                      of_any_step ? 1 + below(70) : steps[below(3)]};
    };
    const auto box = [&](bool of_any_step) {
      return Sides{side(of_any_step), round % 2 == 0 ? side(of_any_step) : Interval{0, 1, 1}};
    };
    std::vector<Sides> boxes(1 + below(300));
    for (Sides& one : boxes) one = box(below(20) == 0);
    const BoxTree tree = tree_of(boxes, 1 + round % 3);
    for (int query = 0; query < 40; ++query) {
      const Sides near = box(query % 2 == 0);
      std::vector<int32_t> expected;
      for (int32_t id = 0; id < std::ssize(boxes); ++id) {
        if (overlap(boxes[id], near)) expected.push_back(id);
      }
      std::vector<int32_t> found;
      find_overlaps(tree, near, found);
      std::sort(found.begin(), found.end());
      ASSERT_EQ(found, expected) << round;
    }
  }
}

TEST(BoxTree, LooksAtFewNodesAmongInterleavedBoxes) {
  constexpr int64_t kSide = 32;
  constexpr int64_t kCount = kSide * kSide;
  constexpr Interval kOnly{0, 1, 1};
  const std::vector<std::function<Sides(int64_t)>> layouts{
      [&](int64_t i) {
        return Sides{Interval{i, 8, kCount}, kOnly};
      },
      [&](int64_t i) {
        return Sides{Interval{i, 100, kCount << i % 3}, kOnly};
      },
      [&](int64_t i) {
        return Sides{Interval{i / kSide, 4, kSide}, Interval{i % kSide, 4, kSide}};
      },
      [&](int64_t i) {
        return Sides{Interval{i / kSide * 8 * kSide + i % kSide, 8, kSide}, kOnly};
      },
      [&](int64_t i) {
        return Sides{Interval{i, 1 + i % 2 * 7, kCount}, kOnly};
      },
      [&](int64_t i) {
        return Sides{Interval{0, 64, 1}, Interval{i, 1, 1}};
      },
  };
  for (size_t layout = 0; layout < layouts.size(); ++layout) {
    std::vector<Sides> boxes(kCount);
    for (int64_t i = 0; i < kCount; ++i) boxes[i] = layouts[layout](i);
    const BoxTree tree = tree_of(boxes, 1);
    std::vector<int32_t> found;
    int64_t looks = 0;
    for (const Sides& box : boxes) looks += find_overlaps(tree, box, found);
    EXPECT_EQ(std::ssize(found), kCount) << layout;
    EXPECT_LT(looks, 120 * kCount) << layout;
  }
}

}  // namespace
}  // namespace flowverify::check
