#pragma once

// Keeps track of the source that lowering leaves no statement for, as ir::Folded.

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "frontend/fv/read/syntax.h"
#include "ir/program.h"

namespace flowverify::fv {

class Folding {
 public:
  explicit Folding(const File& file);

  // Notes that a clause is being lowered. It runs with whichever statement `attach` is given next.
  void add_line(const Clause& clause, ir::Location where);
  void add_branch(const Clause& clause, ir::Location where, bool condition);

  // `attach` ties what was noted since `mark`, and has no statement yet, to this one.
  size_t mark() const { return loose_.size(); }
  void attach(size_t mark, ir::StatementId statement);

  // Also lists the clauses that were never lowered, of the kernel and of the functions that it may call.
  ir::Folded finish();

 private:
  struct Loose {
    bool is_branch = false;
    size_t position = 0;  // in its list of `folded_`
  };

  ir::Protocol protocol_in(const Node& node);
  ir::Protocol protocol_in(const Clauses& list);
  ir::FoldedBranch::Side side_of(const Clauses& list);
  void leave_out(const Clauses& list, std::set<const Function*>& seen);
  void leave_out_callees(const Node& node, std::set<const Function*>& seen);

  const File& file_;
  std::map<std::string_view, const Function*> functions_;
  std::map<const Function*, ir::Protocol> protocols_;
  std::set<const Clause*> lowered_;
  std::vector<Loose> loose_;
  ir::Folded folded_;
};

}  // namespace flowverify::fv
