#include "compare/call_outputs.h"

#include <fmt/core.h>
#include "trace/scopes.h"

namespace flowverify::compare {

const std::string& CallNames::of(const ir::Program& program, const trace::Trace& trace, trace::ScopeId call) {
  for (; scopes_seen_ < trace.scopes.size(); ++scopes_seen_) {
    const auto scope = static_cast<trace::ScopeId>(scopes_seen_);
    if (call_around(program, trace, scope) != scope) continue;
    const std::string name =
        body_called(program, trace, scope).name + '\n' + describe_scope(program, trace, scope);
    names_[scope] = fmt::format("{}\n{}\n", name, repeats_[name]++);
  }
  return names_[call];
}

CallRecorder::CallRecorder(const ir::Program& program)
    : program_(program), wanted_(program.statements.size()) {
  std::vector<bool> is_output(program.buffers.size());
  for (const ir::Body& body : program.bodies) {
    for (const ir::Body::Output& output : body.outputs) {
      is_output[output.buffer] = program.buffers[output.buffer].kind == ir::Buffer::Kind::kLocal;
    }
  }
  for (size_t i = 0; i < wanted_.size(); ++i) {
    for (const ir::Region* region : regions_written(program.statements[i])) {
      if (is_output[region->buffer]) wanted_[i] = true;
    }
  }
}

void CallRecorder::saw(const interp::Step& step, const trace::Trace& so_far) {
  const trace::ScopeId call = call_around(program_, so_far, step.scope);
  if (call == ir::kNone) return;
  const std::vector<ir::Body::Output>& outputs = body_called(program_, so_far, call).outputs;
  for (const interp::Step::Result& result : step.results) {
    for (int32_t i = 0; i < std::ssize(outputs); ++i) {
      if (outputs[i].buffer == result.buffer)
        logs_[{call, i}].add(result, {step.event, step.statement, step.scope});
    }
  }
}

std::vector<CallOutput> CallRecorder::finish(const trace::Trace& trace) {
  CallNames names;
  std::vector<CallOutput> outputs;
  for (trace::ScopeId call = 0; call < std::ssize(trace.scopes); ++call) {
    if (call_around(program_, trace, call) != call) continue;
    const ir::Body& body = body_called(program_, trace, call);
    for (int32_t position = 0; position < std::ssize(body.outputs); ++position) {
      WriteLog& log = logs_[{call, position}];
      WrittenPart written = log.take_final_values();
      outputs.push_back({names.of(program_, trace, call) + body.outputs[position].name, call, position,
                         std::move(log), std::move(written)});
    }
  }
  logs_.clear();
  return outputs;
}

}  // namespace flowverify::compare
