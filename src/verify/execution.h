#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fabric/fabric.h"
#include "interp/run.h"
#include "ir/program.h"
#include "verify/data.h"

namespace flowverify::verify {

// One run of a stage on this rank.
struct Execution {
  std::shared_ptr<const ir::Program> program;
  Launches arguments;  // as the run left them
  interp::Outcome outcome;

  const trace::Trace& trace() const { return outcome.trace; }
  bool finished() const { return trace().ending == trace::Ending::kFinished; }
};

// Runs programs on a case's inputs. A program gives the same events each time, so a second run may look
// closer at what went wrong in the first.
struct Executor {
  fabric::Fabric& fabric;
  const Launches& inputs;
  int64_t max_steps;

  // Collective.
  Execution run(std::shared_ptr<const ir::Program> program, std::vector<interp::Observer*> observers) const;
};

// The regions that a statement writes on its own rank.
std::vector<const ir::Region*> regions_written(const ir::Statement& statement);

// The scope of the outermost Call around a scope, or ir::kNone.
trace::ScopeId call_around(const ir::Program& program, const trace::Trace& trace, trace::ScopeId scope);
const ir::Body& body_called(const ir::Program& program, const trace::Trace& trace, trace::ScopeId call);
int launch_of(const trace::Trace& trace, trace::ScopeId scope);

}  // namespace flowverify::verify
