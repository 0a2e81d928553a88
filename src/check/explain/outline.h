#pragma once

// Where each statement stands in its program's text.

#include <vector>

#include "ir/program.h"

namespace flowverify::check {

// The blocks that a statement holds, or for a Call the one that it runs.
std::vector<const ir::Block*> blocks_run_by(const ir::Program& program, const ir::Statement& statement);

// It refers to the program's blocks, so it must be made again when they change.
class Outline {
 public:
  struct Nesting {
    ir::StatementId parent = ir::kNone;  // that of a body is its first Call
    const ir::Block* block = nullptr;    // null if the statement is in none
    size_t position = 0;
  };

  explicit Outline(const ir::Program& program);

  const ir::Program& program() const { return program_; }
  const Nesting& operator[](ir::StatementId statement) const { return nestings_[statement]; }
  // The statement and all those around it, outermost first.
  std::vector<ir::StatementId> path_to(ir::StatementId statement) const;
  // The value of a scalar that is assigned only once, or else kNone.
  ir::ExprId definition_of(int64_t scalar) const { return definitions_[scalar]; }

 private:
  void add(const ir::Block& block, ir::StatementId parent);

  const ir::Program& program_;
  std::vector<Nesting> nestings_;
  std::vector<ir::ExprId> definitions_;
};

}  // namespace flowverify::check
