#pragma once

// `t.T`, `broadcast_to`, `bitcast` and `reshape` make a copy here, where a device only looks at the same
// memory in another way. That matters to an async put, which goes on reading `t` until it lands. So such a
// copy remembers the elements behind it, and the put is checked for races on those.

#include <optional>
#include <vector>

#include "frontend/fv/lower/emitter.h"
#include "frontend/fv/lower/slicing.h"

namespace flowverify::fv {

struct Viewed {
  static constexpr int kRepeats = -1;  // every index along the axis shows the same elements
  static constexpr int kMixes = -2;    // the axis is cut out of several, or of a part of one

  std::optional<Box> elements;  // none if they are no box, or only a run could tell which box
  std::vector<int> axes;        // for each axis of the copy, the axis of `elements` that it runs along
};

// Each of these notes that `copy` shows the elements of `operand`.
void note_transposed(const Emitter& emitter, Box& copy, const Box& operand, const ir::Attributes& axes);
void note_broadcast(const Emitter& emitter, Box& copy, const Box& operand);
void note_reshaped(const Emitter& emitter, Box& copy, const Box& operand);  // or bit-cast

// Narrows what `slice` remembers to the part that `indices`, one for each axis, pick.
void note_sliced(Emitter& emitter, Box& slice, const std::vector<Index>& indices);

// For a `result` that only a run picks from several candidates, of which this is one. Buffers from
// `first_own` on were made for the result, so nothing else can write to them.
void note_candidate(const Emitter& emitter, Value& result, const Value& candidate, ir::BufferId first_own);

// A variable holds a value, so its copy is a real one.
void forget_views(Value& value);

}  // namespace flowverify::fv
