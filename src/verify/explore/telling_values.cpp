#include "verify/explore/telling_values.h"

#include <algorithm>
#include <set>

namespace flowverify::verify {
namespace {

// Sizes of tiles, slots and rings are among these, since a front end leaves what it has folded in the pool.
// The largest come first, because a small size seldom reaches them.
std::vector<int64_t> constants_up_to(int64_t highest, const ir::Program& program) {
  std::set<int64_t, std::greater<>> constants{program.ranks};
  for (ir::ExprId id = 0; id < std::ssize(program.exprs); ++id)
    constants.insert(program.exprs.constant_value(id).value_or(0));
  std::erase_if(constants, [&](int64_t constant) { return constant < 2 || constant > highest; });
  return {constants.begin(), constants.end()};
}

}  // namespace

std::vector<int64_t> telling_values(const frontend::RangedParameter& parameter, int64_t highest,
                                    const ir::Program& program) {
  std::vector<int64_t> values;
  std::set<int64_t> taken{parameter.value};
  const auto add = [&](int64_t value) {
    if (value >= parameter.low && value <= highest && taken.insert(value).second) values.push_back(value);
  };
  for (const int64_t edge : {highest, parameter.low, parameter.value + 1, parameter.low + 1}) add(edge);
  const std::vector<int64_t> constants = constants_up_to(highest, program);
  const auto add_around = [&](auto multiple_of) {
    for (const int64_t offset : {1, 0, -1}) {
      for (const int64_t constant : constants) add(multiple_of(constant) + offset);
    }
  };
  add_around([&](int64_t constant) {
    return std::max(constant, (parameter.low + constant - 1) / constant * constant);
  });
  add_around([](int64_t constant) { return 2 * constant; });
  add_around([&](int64_t constant) { return highest / constant * constant; });
  add_around(
      [&](int64_t constant) { return constant <= highest / program.ranks ? constant * program.ranks : 0; });
  add_around([](int64_t constant) { return 3 * constant; });
  return values;
}

}  // namespace flowverify::verify
