#pragma once

#include <cstdint>
#include <vector>

#include "interp/trace_names.h"

namespace flowverify::interp {

// A block that an agent's control is in.
struct Frame {
  ir::StatementId owner = ir::kNone;  // kNone for a launch
  const ir::Block* block = nullptr;
  size_t next = 0;
  ScopeId scope = ir::kNone;
  int64_t index = 0;  // of a loop
  int64_t end = 0;
  int64_t step = 0;
};

// Whether a jump of this kind ends in this frame. A kBreak then leaves it, and the others go to its end.
inline bool is_target(const ir::Program& program, const Frame& frame, ir::Jump::Kind kind) {
  if (frame.owner == ir::kNone) return true;
  const ir::Action& action = program.statements[frame.owner].action;
  return std::holds_alternative<ir::Call>(action) ||
         (kind != ir::Jump::Kind::kReturn && !std::holds_alternative<ir::If>(action));
}

}  // namespace flowverify::interp
