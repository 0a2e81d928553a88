#include "interp/reshaped_boxes.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "interp/place.h"

namespace flowverify::interp {
namespace {

void append_elements(const Elements& elements, std::vector<int64_t>& all) {
  for_each_stretch(elements, [&](int64_t first, int64_t length) {
    for (int64_t element = first; element < first + length; ++element) all.push_back(element);
  });
}

Elements elements_of(const Dims& shape, std::span<const Interval> box) {
  std::vector<Cut> cuts;
  for (const Interval& interval : box) cuts.push_back({interval});
  const Place place = cut_out(shape, cuts);
  EXPECT_FALSE(place.clipped);
  return place.inside;
}

int boxes_for(const Dims& frame, const std::vector<Interval>& box, const Dims& shape) {
  int count = 0;
  for_each_box(elements_of(frame, box), shape, [&](std::span<const Interval> /*box*/) { ++count; });
  return count;
}

TEST(ReshapedBoxes, HoldEachElementOnceAndNoOther) {
  std::mt19937 random(1);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
  const auto random_shape = [&] {
    Dims shape = Dims::filled(static_cast<int>(1 + below(4)), 1);
    for (const int factor : {2, 2, 2, 3, 3, 5}) shape[static_cast<int>(below(shape.size()))] *= factor;
    return shape;
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const Dims frame = random_shape();
    const Dims shape = random_shape();
    std::vector<Interval> box;
    for (const int64_t size : frame) {
      Interval& side = box.emplace_back(Interval{0, size});
      if (below(3) == 0) continue;
      side = {.offset = below(size), .step = below(2) == 0 ? 1 : 1 + below(4)};
      side.extent = 1 + below((size - 1 - side.offset) / side.step + 1);
    }
    std::vector<int64_t> wanted;
    std::vector<int64_t> got;
    append_elements(elements_of(frame, box), wanted);
    for_each_box(elements_of(frame, box), shape,
                 [&](std::span<const Interval> part) { append_elements(elements_of(shape, part), got); });
    std::ranges::sort(got);
    ASSERT_EQ(got, wanted) << trace::describe_box(box) << " of " << to_string(frame) << " as "
                           << to_string(shape);
  }
}

TEST(ReshapedBoxes, ATileOfMergedOrSplitAxesIsOneBox) {
  EXPECT_EQ(boxes_for({32, 64}, {{8, 16}, {16, 16}}, {4, 8, 64}), 1);
  EXPECT_EQ(boxes_for({4, 8, 64}, {{1, 2}, {0, 8}, {16, 16}}, {32, 64}), 1);
  EXPECT_EQ(boxes_for({4, 8, 64}, {{0, 4}, {0, 8}, {0, 64}}, {2, 4, 256}), 1);
}

}  // namespace
}  // namespace flowverify::interp
