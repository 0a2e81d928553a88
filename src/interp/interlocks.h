#pragma once

#include <vector>

#include "interp/rank.h"

namespace flowverify::interp {

// A scoreboard needs the shape of its storage. So control waits for the statement that gives the shape, as a
// runtime must before it can hand out the memory.
bool can_enter_on_scoreboards(Rank& rank, ir::StatementId statement);

// Enters a statement that control has just reached on the scoreboards of the storage that it uses. It adds to
// `inputs` the earlier statements that Interlocks and Handovers make it depend on.
void enter_on_scoreboards(Rank& rank, ir::StatementId statement, Position position,
                          std::vector<Position>& inputs);

}  // namespace flowverify::interp
