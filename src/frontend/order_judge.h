#pragma once

// A front end states order and never works it out. Some of a stage's order is not in its program, such as
// that between the pipes of a core. The front end writes that down as a small program of its own, and asks
// the engine what follows from it.

#include <functional>
#include <memory>

#include "ir/program.h"

namespace flowverify::frontend {

// What holds on every schedule of a program for one rank, in which no statement runs twice.
class ProvedOrder {
 public:
  virtual ~ProvedOrder() = default;

  // False for a wait that blocks for ever, and for all that depends on it.
  virtual bool finishes(ir::StatementId statement) const = 0;

  // Whether `a` has finished before `b` starts. Both must be statements that finish.
  virtual bool precedes(ir::StatementId a, ir::StatementId b) = 0;
};

using OrderJudge = std::function<std::unique_ptr<ProvedOrder>(ir::Program program)>;

}  // namespace flowverify::frontend
