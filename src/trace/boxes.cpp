#include "trace/boxes.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace flowverify::trace {
namespace {

__extension__ using Wide = __int128;

int64_t step_of(const Interval& interval) { return interval.extent == 1 ? 1 : interval.step; }

// The x with a * x = 1 modulo m, up to a multiple of m. They have no common factor.
int64_t modular_inverse(int64_t a, int64_t m) {
  int64_t x = 1;
  int64_t next = 0;
  while (m != 0) {
    x = std::exchange(next, x - a / m * next);
    a = std::exchange(m, a % m);
  }
  return x;
}

}  // namespace

std::optional<Interval> intersection(const Interval& a, const Interval& b) {
  const int64_t first = std::max(a.offset, b.offset);
  const int64_t last = std::min(last_of(a), last_of(b));
  if (first > last) return std::nullopt;
  const int64_t a_step = step_of(a);
  const int64_t b_step = step_of(b);
  if (a_step == 1 && b_step == 1) return Interval{first, last - first + 1, 1};

  // By the Chinese remainder theorem, what both hold is one progression.
  const int64_t common = std::gcd(a_step, b_step);
  if ((b.offset - a.offset) % common != 0) return std::nullopt;
  const int64_t period = b_step / common;
  const Wide step = Wide{a_step} * period;
  const Wide steps = Wide{(b.offset - a.offset) / common} * modular_inverse(a_step / common, period) % period;
  const Wide start = first + ((a.offset + steps * a_step - first) % step + step) % step;
  if (start > last) return std::nullopt;
  const auto extent = static_cast<int64_t>((last - start) / step + 1);
  return Interval{static_cast<int64_t>(start), extent, extent == 1 ? 1 : static_cast<int64_t>(step)};
}

bool overlap(Box a, Box b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](const Interval& x, const Interval& y) { return intersection(x, y).has_value(); });
}

bool covers(Box outer, Box inner) {
  return std::equal(outer.begin(), outer.end(), inner.begin(), [](const Interval& out, const Interval& in) {
    const auto shared = intersection(out, in);
    return shared && shared->extent == in.extent;
  });
}

std::vector<Interval> intersection(Box a, Box b) {
  std::vector<Interval> shared;
  for (size_t d = 0; d < a.size(); ++d) shared.push_back(*intersection(a[d], b[d]));
  return shared;
}

}  // namespace flowverify::trace
