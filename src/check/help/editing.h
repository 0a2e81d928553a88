#pragma once

#include <optional>
#include <span>

#include "check/help/edit.h"

namespace flowverify::check {

// The program that the source would give after these edits, which come from `placings_of`. Statements keep
// their ids and their lines, so a cause that remains keeps its key. Nothing if an edit cannot be made, as
// when it would move a statement past one that sets its operands.
std::optional<ir::Program> edited(ir::Program program, std::span<const Edit> edits);

}  // namespace flowverify::check
