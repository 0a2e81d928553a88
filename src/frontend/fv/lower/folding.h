#pragma once

// Keeps track of the source that lowering leaves no statement for, as ir::Folded.

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "frontend/fv/read/syntax.h"
#include "ir/folded_points.h"
#include "ir/program.h"

namespace flowverify::fv {

class Folding {
 public:
  // A line or a branch that has no place in the program yet.
  struct Loose {
    bool is_branch = false;
    size_t position = 0;  // in its list of `folded_`
  };
  using Notes = std::vector<Loose>;

  explicit Folding(const File& file);

  // Notes that a clause is being lowered. The note is loose until it is placed.
  void add_line(const Clause& clause, ir::Location where);
  void add_branch(const Clause& clause, ir::Location where, bool condition);

  size_t mark() const { return loose_.size(); }
  // Places what is loose since `mark` at the present end of the block. If that is empty, it stays loose.
  void place_at_end(size_t mark, const ir::Block& block);
  // Places it at the start of a finished block. If that is empty, it is returned for the block's owner.
  Notes place_at_start(size_t mark, const ir::Block& block);
  void place(const Notes& notes, int32_t with);  // see ir::FoldedLine
  void place_in_sides(const Notes& taken, const Notes& skipped, ir::StatementId owner);

  // Also lists the clauses that were never lowered, of the kernel and of the functions that it may call.
  ir::Folded finish(const ir::Program& program);

 private:
  Notes take(size_t mark);
  ir::Protocol protocol_in(const Node& node);
  ir::Protocol protocol_in(const Clauses& list);
  ir::FoldedBranch::Side side_of(const Clauses& list);
  void leave_out(const Clauses& list, std::set<const Function*>& seen);
  void leave_out_callees(const Node& node, std::set<const Function*>& seen);

  const File& file_;
  std::map<std::string_view, const Function*> functions_;
  std::map<const Function*, ir::Protocol> protocols_;
  std::set<const Clause*> lowered_;
  Notes loose_;
  ir::Folded folded_;
};

}  // namespace flowverify::fv
