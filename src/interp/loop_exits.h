#pragma once

// What decides whether a loop goes on, as far as the program's text tells.

#include <map>
#include <vector>

#include "interp/program_facts.h"

namespace flowverify::interp {

// Two numbers that a loop may be bringing together, such as `i` and `n` in `i < n`.
struct Gap {
  ir::ExprId a = ir::kNone;
  ir::ExprId b = ir::kNone;  // kNone stands for 0
  auto operator<=>(const Gap&) const = default;
};

struct LoopExits {
  // For each statement that has a part in the decision, the gaps in its expressions.
  std::map<ir::StatementId, std::vector<Gap>> gaps;
  std::vector<ir::ScalarId> scalars;  // that those statements read
  // It is a While, nothing but those scalars can change the decision, and nothing in it can block for good.
  // So if it ever starts two iterations with the same values of them, it never ends.
  bool is_closed = false;
};

LoopExits exits_of(const ir::Program& program, const ProgramFacts& facts, ir::StatementId loop);

}  // namespace flowverify::interp
