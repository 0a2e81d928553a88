#pragma once

// Finds which of a rank's steps can run side by side, and the least order that must be stated among those.

#include <cstdint>
#include <span>
#include <vector>

#include "frontend/triton/read/steps.h"

namespace flowverify::triton {

// A step that is no `join`.
struct OrderedStep {
  int32_t position = 0;  // among the rank's steps
  // The steps of other streams that it must wait for, beyond all that the step before it on its stream
  // follows. They are in its own stretch.
  std::vector<int32_t> waits_for;
  bool is_awaited = false;
  bool overlaps = false;  // it is a launch that may start before the kernel before it on its stream has ended
};

// Steps that follow all those of the stretches before. They are in the order of their positions.
using Stretch = std::vector<OrderedStep>;

// Cuts the steps into as many stretches as their order allows. If they are totally ordered, each is alone.
std::vector<Stretch> stretches_of(std::span<const HostStep> steps);

}  // namespace flowverify::triton
