#pragma once

// Help, as changes to a program. An explanation only proposes them. One becomes a `help:` line when the
// changed program has been run, and has lost the finding: see trials.h.

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "ir/program.h"

namespace flowverify::check {

// One change of the source. So it changes every statement that came from the same place, as in each call of a
// function.
struct Edit {
  enum class Kind : uint8_t {
    kInsert,   // puts `inserted` beside `anchor`
    kMove,     // puts `subject` beside `anchor`
    kDepend,   // in dataflow order, makes `subject` depend on `anchor`
    kRelease,  // this and the rest change `subject` itself
    kAcquire,
    kSystemScope,
    kWaitAtLeast,  // in place of `==`
    kAddToValue,   // adds `term` to what a wait asks for, or a signal sets
  };
  enum class Inserted : uint8_t { kFence, kQuiet, kBarrier, kSync, kMemoryFence, kThreadBarrier };
  enum class Side : uint8_t { kBefore, kAfter };
  // per_launch * launch + per_iteration * (the index of the For `loop`) + constant
  struct Term {
    int64_t per_launch = 0;
    int64_t per_iteration = 0;
    int64_t constant = 0;
    ir::StatementId loop = ir::kNone;
    bool operator==(const Term&) const = default;
  };

  Kind kind = Kind::kInsert;
  ir::StatementId subject = ir::kNone;
  ir::StatementId anchor = ir::kNone;
  Side side = Side::kBefore;
  Inserted inserted = Inserted::kFence;
  Term term;
  bool operator==(const Edit&) const = default;
};

// Edits that are meant to remove a finding together.
struct Remedy {
  std::vector<Edit> edits;
  std::string reason;  // a fact that leads up to them, such as "the put is async"; it may be empty
  FLOWVERIFY_FIELDS(edits, reason)
};

inline Edit insert_before(Edit::Inserted inserted, ir::StatementId anchor) {
  return {.anchor = anchor, .inserted = inserted};
}
inline Edit insert_after(Edit::Inserted inserted, ir::StatementId anchor) {
  return {.anchor = anchor, .side = Edit::Side::kAfter, .inserted = inserted};
}
inline Edit move_above(ir::StatementId subject, ir::StatementId anchor) {
  return {Edit::Kind::kMove, subject, anchor, Edit::Side::kBefore};
}
inline Edit move_below(ir::StatementId subject, ir::StatementId anchor) {
  return {Edit::Kind::kMove, subject, anchor, Edit::Side::kAfter};
}
inline Edit depend_on(ir::StatementId subject, ir::StatementId anchor) {
  return {Edit::Kind::kDepend, subject, anchor};
}

// "help: the put is async, so put a `fence` before the signal on line 4"
std::string help_text(const ir::Program& program, const Remedy& remedy);

}  // namespace flowverify::check
