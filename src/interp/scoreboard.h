#pragma once

// Which statements have used which elements of one storage, so that later statements can depend on them.
// One scoreboard serves either Interlocks or Handovers.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "interp/trace_names.h"

namespace flowverify::interp {

// Numbers the statements that one rank has handed to its dataflow scheduler, in that order.
using Position = int32_t;

class Scoreboard {
 public:
  // Both take a box of the storage, whose dense shape is `shape`. Steps are ignored.
  void read(Position position, const Dims& shape, std::span<const Interval> box);
  // Adds to `inputs` the statements from before the last Interlock that the write depends on.
  void write(Position position, const Dims& shape, std::span<const Interval> box,
             std::vector<Position>& inputs);

  void interlock(bool parallel, bool only_writes);

  // `take_over` adds to `inputs` the statements that have handed over an element of the box. `hand_over` adds
  // those whose boxes lie within its own, and stands for them from then on.
  void hand_over(Position position, const Dims& shape, std::span<const Interval> box,
                 std::vector<Position>& inputs);
  void take_over(const Dims& shape, std::span<const Interval> box, std::vector<Position>& inputs);

 private:
  struct Entry {
    enum class Kind : uint8_t { kRead, kWrite, kParallelWrite };
    Position position = 0;
    Kind kind = Kind::kRead;
    Dims low;  // the corners of its box
    Dims high;
    int64_t first = 0;  // the same, as elements in row-major order
    int64_t last = 0;
  };
  // Entries of about one length, keyed by `first`. An entry can overlap a box only if it begins less than its
  // own length before the box, so a search of one shelf can start close to the box.
  using Shelf = std::multimap<int64_t, Entry>;

  static Entry entry_for(Position position, Entry::Kind kind, const Dims& shape,
                         std::span<const Interval> box);
  static bool covers(const Entry& outer, const Entry& inner);
  void shelve(const Entry& entry);
  template <class Visit>
  void for_each_overlap(const Entry& entry, const Visit& visit);

  // The entries from before the last Interlock, shelved by the number of bits in `last - first`. `since_` has
  // the later ones.
  std::map<int, Shelf> before_;
  std::vector<Entry> since_;
  bool parallel_ = false;
  bool only_writes_ = false;
};

}  // namespace flowverify::interp
