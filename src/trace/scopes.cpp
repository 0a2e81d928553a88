#include "trace/scopes.h"

namespace flowverify::trace {

ScopeId call_around(const ir::Program& program, const Trace& trace, ScopeId scope) {
  ScopeId outermost = ir::kNone;
  for (; scope != ir::kNone; scope = trace.scopes[scope].parent) {
    const ir::StatementId statement = trace.scopes[scope].statement;
    if (statement != ir::kNone && std::holds_alternative<ir::Call>(program.statements[statement].action)) {
      outermost = scope;
    }
  }
  return outermost;
}

const ir::Body& body_called(const ir::Program& program, const Trace& trace, ScopeId call) {
  return program.bodies[std::get<ir::Call>(program.statements[trace.scopes[call].statement].action).body];
}

std::string describe_call(const ir::Program& program, const Trace& trace, ScopeId call) {
  const ir::Body& body = body_called(program, trace, call);
  const std::string indices = site_of(program, trace, ir::kNone, call).context;
  if (body.label.empty()) return body.name + "(" + indices + ")";
  return indices.empty() ? body.label : body.label + " (" + indices + ")";
}

int launch_of(const Trace& trace, ScopeId scope) {
  while (trace.scopes[scope].parent != ir::kNone) scope = trace.scopes[scope].parent;
  return static_cast<int>(trace.scopes[scope].index);
}

}  // namespace flowverify::trace
