#pragma once

// How the statements of a program stand to the source that they came from. One statement of the source may be
// several of the program, and each call of a function has its own copy of them.

#include <optional>
#include <span>
#include <vector>

#include "check/explain/outline.h"
#include "check/help/edit.h"

namespace flowverify::check {

template <class... Actions>
bool is_any_of(const ir::Statement& statement) {
  return (std::holds_alternative<Actions>(statement.action) || ...);
}

// Whether the program's statements are those that its author wrote, as in `.fv`, and not a compiler's. If
// not, an edit can only name whole lines.
inline bool is_as_written(const ir::Program& program) {
  return program.language.has_sync && program.language.dependencies.empty();
}

inline bool is_one_place(ir::Location a, ir::Location b) {
  return a.file == b.file && a.line == b.line && a.repeat == b.repeat && a.caller == b.caller;
}

// The statement itself, and each other one that came from the same words of the source.
std::vector<ir::StatementId> copies_of(const Outline& outline, ir::StatementId statement);

// The statements of its block that came from the same statement of the source.
std::span<const ir::StatementId> source_statement_of(const Outline& outline, ir::StatementId statement);

// The position in its block that lies just before or after those. Nothing if the source has no such place,
// as between a call and the use of its result.
std::optional<size_t> position_beside(const Outline& outline, ir::StatementId statement, Edit::Side side);

}  // namespace flowverify::check
