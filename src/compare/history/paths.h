#pragma once

// What the diagnoses of wrong and of never-written data share.

#include "compare/history/diagnosis.h"

namespace flowverify::compare {

// Extends the path through the first operand for which `follows` holds, for as long as there is one.
void follow_while(History& history, std::vector<History::Id>& path, bool (*follows)(const Link&));

// Extends the path to its end, by the way that passes between the most ranks.
void follow_transfers(History& history, std::vector<History::Id>& path);

// For a path that ends at a cell which nothing had written: the writes that came near to doing so.
void note_near_misses(History& history, const SiteOf& site_of, Diagnosis& diagnosis);

}  // namespace flowverify::compare
