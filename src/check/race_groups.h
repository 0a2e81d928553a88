#pragma once

// Makes one finding of the races that are one mistake made on many lines, as in unrolled code.
//
// Two pairs of lines belong together if they race on one buffer and have a line in common. If more than
// kMostPairsApart pairs are joined in that way, they are one finding. If a buffer then still has more than
// that many findings with the same kinds of access, as when each step races only within itself, so are those.

#include <span>
#include <vector>

#include "check/analysis.h"

namespace flowverify::check {

// Parts the positions in `races` into the groups that are one finding each. All are in rising order.
std::vector<std::vector<size_t>> group_races(std::span<const Races> races);

// Replaces each such group by the one of its causes that is the best example. No two may have the same key.
Partial fold_races(Partial causes);

// Says which lines take part besides the two that the finding shows, if any do.
void note_further_lines(const Races& races, Finding& finding);

}  // namespace flowverify::check
