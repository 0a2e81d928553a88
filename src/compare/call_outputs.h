#pragma once

// Records what each call of a body wrote to its outputs. Comparing those between stages finds a fault that
// later code would hide from the kernel's own outputs.

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "compare/write_log.h"
#include "interp/run.h"
#include "ir/program.h"

namespace flowverify::compare {

// Gives each call a name that is the same in every stage. It is made of the body, the loop indices, and the
// number of earlier calls that had both the same.
class CallNames {
 public:
  // `trace` is the same trace each time, and may have grown.
  const std::string& of(const ir::Program& program, const trace::Trace& trace, trace::ScopeId call);

 private:
  size_t scopes_seen_ = 0;
  std::unordered_map<trace::ScopeId, std::string> names_;
  std::unordered_map<std::string, int64_t> repeats_;
};

struct CallOutput {
  std::string key;  // the same in every stage
  trace::ScopeId call = ir::kNone;
  int32_t position = 0;  // among the body's outputs
  WriteLog log;
  WrittenPart written;
};

class CallRecorder final : public interp::Observer {
 public:
  explicit CallRecorder(const ir::Program& program);

  bool wants(ir::StatementId statement) const override { return wanted_[statement]; }
  void saw(const interp::Step& step, const trace::Trace& so_far) override;

  // Each output of each call, written or not, in the order of the calls.
  std::vector<CallOutput> finish(const trace::Trace& trace);

 private:
  const ir::Program& program_;
  std::vector<bool> wanted_;
  std::map<std::pair<trace::ScopeId, int32_t>, WriteLog> logs_;  // by call and output
};

}  // namespace flowverify::compare
