#pragma once

// A golden may have only the first rows of its argument. A pass then says nothing of the other rows, so the
// case gets a note.

#include <string>
#include <vector>

#include "cases/rank_data.h"
#include "fabric/fabric.h"

namespace flowverify::verify {

// Collective. On rank 0, a note for each argument whose golden lacks rows on some rank or in some launch.
std::vector<std::string> notes_on_partial_goldens(const cases::Plan& plan, const cases::RankData& data,
                                                  fabric::Fabric& fabric);

}  // namespace flowverify::verify
