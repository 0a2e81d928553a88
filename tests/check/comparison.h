#pragma once

// What the product's findings must be, given what the explorer knows of a protocol.

#include <span>
#include <string>

#include "base/finding.h"
#include "explorer.h"

namespace flowverify::check {

// The lines of each `race`. One with a single site is paired with the end of the launch.
judge::LinePairs racing_lines(std::span<const Finding> findings);

// Whether the findings must name every racing pair, and not only some of them.
bool must_be_exact(const judge::Explored& truth);

// What is wrong with the findings, or nothing.
std::string disagreement(std::span<const Finding> findings, const judge::Explored& truth);

// The same, given what the simulator found in the product's own run.
std::string disagreement(std::span<const Finding> findings, const judge::Faults& simulated);

std::string to_text(const judge::Faults& faults);
std::string to_text(const judge::Explored& truth);

}  // namespace flowverify::check
