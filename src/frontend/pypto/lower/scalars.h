#pragma once

// PyPTO's scalar expressions to the program's.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "frontend/printing.h"
#include "frontend/pypto/lower/auto_cast.h"
#include "frontend/pypto/lower/slots.h"
#include "frontend/pypto/lower/window_pool.h"
#include "frontend/pypto/read/missing_stages.h"
#include "frontend/pypto/read/passes.h"

namespace flowverify::pypto {

// What all of one stage's bodies share.
struct Stage {
  StageWriter& writer;
  Memory& memory;
  Slots& slots;
  Handovers& handovers;
  WindowPool& windows;
  std::vector<int32_t> groups;  // the program's number for each of the recording's
  std::map<std::string, ir::ScalarId, std::less<>> loop_indices;
  Release release;
  Progress progress;
  MissingStages missing;
  PendingCasts pending_casts = PendingCasts::kNone;
  std::set<int64_t> incast_slots;  // of all the bodies

  frontend::Printing* printing = nullptr;  // lists the prints; without it they are left out
};

// The meaning of the symbols that belong to a function. Outside one, they have none.
class Symbols {
 public:
  virtual ~Symbols() = default;
  virtual ExprId parameter(int64_t position);
  virtual ExprId first_element(PortRead port);
  virtual std::optional<ExprId> valid_extent(Magic tensor, int64_t axis);
};

// Nothing if it needs the valid extent of a tensor that has none yet.
std::optional<ExprId> lower_if_known(Stage& stage, const Terms& terms, TermId term, Symbols& symbols);
ExprId lower(Stage& stage, const Terms& terms, TermId term, Symbols& symbols);

// The program's number for a group of the recording. Refuses one that the recording lacks.
int32_t checked_group(Stage& stage, std::optional<int64_t> group);

struct ExtentSymbol {
  Magic tensor = 0;
  int64_t axis = 0;
};

// Takes apart a name of the form sym_<tensor>_dim_<axis>.
std::optional<ExtentSymbol> extent_symbol(std::string_view name);

}  // namespace flowverify::pypto
