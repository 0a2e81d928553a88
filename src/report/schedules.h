#pragma once

// How reports say how far the search of schedules went. A pass that rests on a sample is weaker than a proof,
// so every report marks it.

#include <string>

#include "results/model.h"

namespace flowverify::report {

// "64 schedules sampled" or "all 6 schedules". It is empty if one run proved all of them, or if the search
// ended early, since a finding or the reason for being unchecked then tells of that.
std::string describe_schedules(const results::Schedules& schedules);
std::string describe_schedules(const results::Case& owner);  // of all its stages

// The sentence for a report that has no room beside its verdict, or nothing if the stage is not sampled.
std::string sampling_note(const results::Schedules& schedules);

// " (2 sampled)", to follow the number of cases that passed, or nothing if none of those is sampled.
std::string sampled_passes(const results::Results& results);

}  // namespace flowverify::report
