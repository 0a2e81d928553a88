#pragma once

// Questions about the calls and the launch that enclose a scope.

#include "ir/program.h"
#include "trace/trace.h"

namespace flowverify::trace {

// The scope of the outermost Call around a scope, or ir::kNone.
ScopeId call_around(const ir::Program& program, const Trace& trace, ScopeId scope);

// `call` must be the scope of a Call.
const ir::Body& body_called(const ir::Program& program, const Trace& trace, ScopeId call);

// "step(i = 1)", or for a body with a label, "the body that starts on line 12 (i = 1)".
std::string describe_call(const ir::Program& program, const Trace& trace, ScopeId call);

int launch_of(const Trace& trace, ScopeId scope);

}  // namespace flowverify::trace
