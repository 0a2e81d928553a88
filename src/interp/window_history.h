#pragma once

// All that has been written to one rank's copy of a polled window. A poll finishes on what is there in the
// run. Whether it could have finished on something else depends on the values of earlier writes, which only
// the owner has, and on their order, which only `check` knows. So the owner lists the writes that matter.

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "interp/trace_names.h"
#include "tensor/view.h"

namespace flowverify::interp {

// An element meets it if its bits are `bits`, or if `equal` is false, if they are not.
struct PollTest {
  uint64_t bits = 0;
  bool equal = false;
  bool is_met_by(uint64_t element) const { return (element == bits) == equal; }
};

uint64_t bits_at(const std::byte* element, size_t size);

class WindowHistory {
 public:
  // A poll tests `unit` elements of the last axis as one. That is more than 1 only in a window of bytes.
  WindowHistory(Dims shape, ir::Fill fill, int32_t unit);

  int32_t unit() const { return unit_; }
  View in_units(View elements) const;

  // Notes a write that has just landed. `window` is all of the window. It is in parts if less than a unit
  // lands at a time.
  void add(trace::Store store, trace::Box box, const View& window, bool is_in_parts);

  // The writes that bear on a poll of `box` which finishes now, or which is stuck. `poll` is not filled in.
  std::vector<trace::Sighting> sightings(AgentId agent, trace::Box box, PollTest test);

  bool last_poll_saw_parts() const { return last_poll_saw_parts_; }

  int32_t written_by_owner_in = ir::kNone;  // the last round in which an agent of the owner wrote to it

 private:
  struct Write {
    trace::Store store;
    std::vector<Interval> box;
    Tensor data;  // with no dimensions if all its elements are equal
    bool is_in_parts = false;
  };
  class Scan;

  std::vector<Interval> in_units(trace::Box box) const;  // that it touches
  void add_units(trace::Store store, trace::Box box, const View& window, bool is_in_parts);
  std::pair<int64_t, int64_t> ends_of(trace::Box box) const;
  std::vector<int32_t> overlapping(trace::Box box, int32_t since) const;

  int32_t unit_;
  bool last_poll_saw_parts_ = false;
  Dims strides_;
  ir::Fill fill_;
  std::vector<Write> writes_;  // in the order of landing
  // The positions of the writes: by the bit width of the stretch of the window that each spans, then by the
  // start of that stretch, and in rising order.
  std::map<int, std::map<int64_t, std::vector<int32_t>>> by_span_;
  // For each agent and box that it has polled, the earliest write that it saw there. It cannot see older
  // ones.
  std::map<std::pair<AgentId, std::vector<Interval>>, int32_t> seen_from_;
};

}  // namespace flowverify::interp
