#include "compare/write_log.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace flowverify::compare {
namespace {

using Cells = std::map<int64_t, int64_t>;  // values by element

Cells cells_of(const WrittenPart& written) {
  Cells cells;
  for (int64_t i = 0; i < written.values.view.count(); ++i) {
    cells[written.element_at(i)] = load_int(element_at(written.values.view, {i}), DType::kI32);
  }
  return cells;
}

// Writes random boxes, some transposed and some with never-written elements, both to a log and to plain
// cells.
Cells scribble(std::mt19937& random, WriteLog& log) {
  const Tensor buffer = zero_tensor(DType::kI32, {6, 9});
  Cells cells;
  for (int write = 0; write < 5; ++write) {
    const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
    const Dims offset{below(6), below(9)};
    View view = slice(buffer.view, offset, {1 + below(6 - offset[0]), 1 + below(9 - offset[1])});
    if (below(3) == 0) view = swap_axes(view, 0, 1);
    const Tensor marks = zero_tensor(DType::kBool, view.shape);
    const bool marked = below(3) == 0;
    for (int64_t i = 0; i < view.count(); ++i) {
      std::byte* element = element_at(view, unravel(i, view.shape));
      const int64_t flat = (element - buffer.view.data) / 4;
      store_int(element, DType::kI32, cells[flat] = below(1000));
      if (!marked || below(2) == 0) continue;
      marks.view.data[i] = std::byte{1};
      cells.erase(flat);
    }
    log.add({view, marked ? &marks.view : nullptr, 0, buffer.view.shape, offset[0] * 9 + offset[1]}, {write});
  }
  return cells;
}

TEST(WrittenPart, HoldsTheLastSoundValueOfEachElement) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    WriteLog log, other_log;
    Cells cells = scribble(random, log);
    const Cells other = scribble(random, other_log);
    const WrittenPart written = log.take_final_values();
    ASSERT_EQ(cells_of(written), cells);

    const WrittenPart common = part_within(written, other_log.take_final_values().stretches);
    const auto lone = [&](const auto& cell) { return !other.contains(cell.first); };
    const auto first_lone = std::find_if(cells.begin(), cells.end(), lone);
    ASSERT_EQ(first_outside(written.stretches, common.stretches).value_or(-1),
              first_lone == cells.end() ? -1 : first_lone->first);
    std::erase_if(cells, lone);
    ASSERT_EQ(cells_of(common), cells);
  }
}

}  // namespace
}  // namespace flowverify::compare
