#pragma once

// Which statements have used which elements of one storage, so that an Interlock can make later writes
// depend on them.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "interp/trace_names.h"

namespace flowverify::interp {

// Counts the statements that one rank has handed to its dataflow scheduler.
using Position = int32_t;

class Scoreboard {
 public:
  // Both take a box of the storage, whose dense shape is `shape`. Steps are ignored.
  void read(Position position, const Dims& shape, std::span<const Interval> box);
  // Adds to `inputs` the statements from before the last Interlock that the write depends on.
  void write(Position position, const Dims& shape, std::span<const Interval> box,
             std::vector<Position>& inputs);

  void interlock(bool parallel);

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
  // By `first`. A box can only overlap those that begin within their own length of it, so entries of very
  // different lengths are kept on different shelves.
  using Shelf = std::multimap<int64_t, Entry>;

  static Entry entry_for(Position position, Entry::Kind kind, const Dims& shape,
                         std::span<const Interval> box);
  template <class Visit>
  void for_each_overlap(const Entry& entry, const Visit& visit);

  std::map<int, Shelf> before_;  // the last Interlock, by the number of bits in `last - first`
  std::vector<Entry> since_;
  bool parallel_ = false;
};

}  // namespace flowverify::interp
