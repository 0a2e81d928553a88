#pragma once

// Which statements of a program are its author's branches and loops, and what each of them guards.

#include <array>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/program.h"

namespace flowverify::verify {

ir::Protocol protocol_of(const ir::Action& action);  // of the statement itself, without its blocks

struct Guard {
  using Side = ir::FoldedBranch::Side;
  bool is_loop = false;
  bool is_constant = false;  // its condition or its bounds are
  bool is_inverted = false;  // it is the If that leaves a loop, so the loop's body runs when it is skipped
  // What runs only if control goes that way. That includes what a jump on the other side would pass over.
  Side taken;
  Side skipped;
};

class Guards {
 public:
  explicit Guards(const ir::Program& program);

  // Nothing for a statement that is no branch or loop, for one that a front end made up, and for an
  // assertion.
  std::optional<Guard> guard_at(ir::StatementId id) const;

  bool is_placed(ir::StatementId id) const { return facts_[id].block != nullptr; }  // a launch can reach it
  bool only_fails(ir::StatementId id) const;
  ir::StatementId while_around(ir::StatementId id) const;  // the innermost, or kNone

 private:
  struct Facts {
    const ir::Block* block = nullptr;   // that holds it
    ir::StatementId owner = ir::kNone;  // of that block; for a body, its first Call
    ir::Protocol holds = 0;             // with all that is inside it
    ir::Protocol after = 0;             // of the rest of its block
    uint8_t jumps = 0;                  // a bit for each Jump::Kind that can leave it
  };
  struct Contents {
    ir::Protocol holds = 0;
    uint8_t jumps = 0;
  };

  // What some statements do, by their file, line, offset and caller.
  using Places = std::map<std::array<int32_t, 4>, ir::Protocol>;

  Contents survey(const ir::Block& block, ir::StatementId owner);
  Contents contents_of(const ir::Block& block) const;
  ir::Protocol passed_over(ir::StatementId from, uint8_t jumps) const;
  Guard::Side side_of(const ir::Block& block, const ir::Location& header, size_t first = 0) const;
  void add_places(const ir::Block& block, std::set<int32_t>& bodies_seen, Places& places) const;
  void drop_common_source(const ir::If& branch, const ir::Location& header, Guard& guard) const;
  std::optional<Guard> guard_of(ir::StatementId id, const ir::If& branch) const;

  const ir::Program& program_;
  std::vector<Facts> facts_;  // by statement
};

}  // namespace flowverify::verify
