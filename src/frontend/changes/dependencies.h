#pragma once

// Which of a program's transfers, signals, waits and clears follow which others, by way of its tokens.

#include <cstddef>
#include <map>
#include <optional>

#include "frontend/outline.h"

namespace flowverify::frontend {

// How the items of one group depend on those of another.
struct Reliance {
  size_t fewest = 0;    // of the other group's items that any one of these follows
  bool direct = false;  // some item follows one with no other communication between them
};

// By the later group, and then by the earlier. A pair is left out if no item of one follows any of the other.
using Reliances = std::map<WorkGroup, std::map<WorkGroup, Reliance>>;

// It reads the program once from top to bottom, so it leaves out what one iteration of a loop owes to the
// last. Nothing if the program is in sequential order, or so large that this would take long.
std::optional<Reliances> reliances_in(const Outline& outline);

}  // namespace flowverify::frontend
