#pragma once

// What the observers of this folder need to know about the steps of a run.

#include <vector>

#include "interp/run.h"
#include "ir/program.h"
#include "trace/trace.h"

namespace flowverify::compare {

// One run of a statement. A statement in a loop has one for each iteration.
struct StatementRun {
  trace::EventId event = ir::kNone;
  ir::StatementId statement = ir::kNone;
  trace::ScopeId scope = ir::kNone;
};

// The values that a step gives: its results, or the data of a put.
std::vector<View> values_of(const interp::Step& step);

// The regions that a statement writes on its own rank.
std::vector<const ir::Region*> regions_written(const ir::Statement& statement);

}  // namespace flowverify::compare
