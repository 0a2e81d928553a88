#include "interp/lanes.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

#include "interp/reshaped_boxes.h"

namespace flowverify::interp {
namespace {

// Lanes of three dimensions, with their offsets and mask.
struct RandomLanes {
  explicit RandomLanes(int seed) {
    std::mt19937 random(seed);
    const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
    const Dims shape{1 + below(3), 1 + below(6), 1 + below(9)};
    const int64_t size = int64_t{1} << below(4);
    const std::array<int64_t, 7> steps{0, 1, 2, 9, 16, 96, -1};
    const Dims strides{steps[below(7)], steps[below(7)], steps[below(7)]};
    const int64_t noise = below(3);
    const int64_t columns = 1 + below(shape[2] + 2);
    for (int64_t lane = 0; lane < shape.product(); ++lane) {
      const Dims index = unravel(lane, shape);
      const int64_t element = index[0] * strides[0] + index[1] * strides[1] + index[2] * strides[2];
      offsets.push_back(size * (element + (noise == 1 ? below(3) : 0)));
      mask.push_back(index[2] < columns && (noise != 2 || below(4) > 0));
    }
    lanes = {.base = 64 * size,
             .size = size,
             .shape = shape,
             .strides = {0, 0, 0},
             .offsets = dense_view(reinterpret_cast<std::byte*>(offsets.data()), DType::kI64, shape),
             .mask = dense_view(reinterpret_cast<std::byte*>(mask.data()), DType::kBool, shape)};
  }

  std::vector<int64_t> offsets;
  std::vector<uint8_t> mask;
  Lanes lanes;
};

void add_bytes_of_box(std::span<const Interval> box, int64_t row_length, std::set<int64_t>& bytes) {
  for (int64_t row = 0; row < box[0].extent; ++row) {
    for (int64_t column = 0; column < box[1].extent; ++column)
      bytes.insert((box[0].offset + row * box[0].step) * row_length + box[1].offset + column * box[1].step);
  }
}

TEST(Lanes, PiecesAndTheirBoxesHoldJustTheUnmaskedLanes) {
  for (int seed = 0; seed < 3000; ++seed) {
    const RandomLanes random(seed);
    const Lanes& lanes = random.lanes;
    std::map<int64_t, int64_t> wanted;  // addresses, by lane
    std::set<int64_t> wanted_bytes;
    for (int64_t lane = 0; lane < lanes.shape.product(); ++lane) {
      if (random.mask[lane] == 0) continue;
      wanted[lane] = lanes.base + random.offsets[lane];
      for (int64_t byte = 0; byte < lanes.size; ++byte) wanted_bytes.insert(wanted[lane] + byte);
    }

    std::map<int64_t, int64_t> found;
    std::set<int64_t> found_bytes;
    const Dims window{128, 16 * lanes.size};
    for (const Piece& piece : pieces_of(stretches_of(lanes), lanes.size)) {
      std::set<int64_t> own;
      for (int64_t position = 0; position < piece.shape.product(); ++position) {
        const Dims index = unravel(position, piece.shape);
        const int64_t lane =
            std::inner_product(index.begin(), index.end(), piece.lane_strides.begin(), piece.lane);
        const int64_t address =
            std::inner_product(index.begin(), index.end(), piece.strides.begin(), piece.address);
        ASSERT_TRUE(found.emplace(lane, address).second && own.insert(address).second) << seed;
      }
      for_each_box(piece.bytes(0, lanes.size), window,
                   [&](std::span<const Interval> box) { add_bytes_of_box(box, window[1], found_bytes); });
    }
    ASSERT_EQ(found, wanted) << seed;
    ASSERT_EQ(found_bytes, wanted_bytes) << seed;
  }
}

TEST(Lanes, ATileIsOneBoxAlsoWhenItIsTransposed) {
  for (const Dims& strides : {Dims{1024, 4}, Dims{4, 1024}}) {
    const std::vector<Piece> pieces =
        pieces_of(stretches_of({.base = 2048, .size = 4, .shape = {8, 8}, .strides = strides}), 4);
    ASSERT_EQ(pieces.size(), 1);
    std::vector<std::string> boxes;
    for_each_box(pieces[0].bytes(0, 4), {64, 1024}, [&](std::span<const Interval> box) {
      boxes.push_back(trace::describe_elements({.name = "t", .element_bytes = 4}, box));
    });
    EXPECT_EQ(boxes, std::vector<std::string>{"t[2:10, 0:8]"});
  }
}

}  // namespace
}  // namespace flowverify::interp
