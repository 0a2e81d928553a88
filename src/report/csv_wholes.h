#pragma once

// PyPTO's scripts take the file of an ASSEMBLE or a COPY_OUT for all of its raw tensor, and look in it for
// the part that was stored. The results hold only the parts. Stores to one raw tensor share a file for as
// long as they do not overlap, since a file for each would take room for the whole tensor once for each tile.

#include <map>
#include <span>
#include <string>

#include "report/csv_data.h"
#include "results/model.h"

namespace flowverify::report {

// Writes those files for one stage of one rank, and gives the name for each store. A store that lies outside
// its raw tensor gets none.
std::map<const results::Probe*, std::string> write_wholes(std::span<const results::Probe* const> probes,
                                                          const std::string& phase, DataFiles& data);

}  // namespace flowverify::report
