#pragma once

// Finds errors that lean one way.
//
// In a narrow float each element may be a step off, since a sound kernel rounds in other places than its
// reference does. But those errors go up as often as down. A wrong scale, an offset or a cast that truncates
// moves the elements all in one direction, and that shows in a count of the directions.

#include <cstdint>
#include <optional>

namespace flowverify::compare {

class Gauge;
struct Pairing;

struct Lean {
  enum class Direction : uint8_t { kFromZero, kTowardZero, kUp, kDown };  // opposites differ in the last bit
  Direction direction = Direction::kFromZero;
  int64_t with = 0;     // elements that are off in that direction
  int64_t against = 0;  // and in the opposite one
  int64_t counted = 0;  // those, and the elements that are right
  int64_t example = 0;  // an element that is off in that direction

  // The first and the last element of the part that leans: the whole tensor, a stretch of a row, or a column.
  int64_t first = 0;
  int64_t last = 0;
};

// The lean of the whole tensor, or else that of the first part that has one. Only floats of 16 bits or fewer
// are looked at, since in the others a step is too small to matter.
std::optional<Lean> find_lean(const Pairing& pairing, Gauge& gauge);

}  // namespace flowverify::compare
