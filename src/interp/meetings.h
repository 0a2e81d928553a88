#pragma once

// Moves the data of the collectives in reference programs. No rank gets more than its result needs, so a
// reduction of large tensors holds a few copies of one, however many ranks take part.

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "fabric/fabric.h"
#include "interp/flow.h"
#include "ir/program.h"
#include "tensor/view.h"

namespace flowverify::interp {

// A Collective that this rank has reached. Each member of the part gives each a piece.
struct Meeting {
  ir::StatementId statement = ir::kNone;
  std::span<const int32_t> part;
  bool scatters = false;  // if so each member gets its own row of the input, and else the whole
  Tensor input;
  Dims shape;  // of a piece
  // If there is one, the pieces are folded on their way, in the order of the part.
  ir::OperationId fold = ir::kNone;
  // With a FlowObserver, those of the pieces that this rank gives, and once complete of those that it got.
  std::vector<Pickup> pickups;

  bool complete = false;
  std::optional<std::pair<Dims, Dims>> odd_shapes;  // if the members disagree; no data has moved then
  std::vector<Bytes> arrived;  // end to end, these are the folded piece, or else every member's
};

// Collective. Completes each meeting that all the members of its part stand at, and returns whether there was
// any.
bool hold_meetings(std::optional<Meeting>& meeting, fabric::Fabric& fabric);

// Moves what has arrived into a dense view.
void take_arrived(Meeting& meeting, const View& into);

void fold_into(const View& total, const View& piece, ir::OperationId fold);

}  // namespace flowverify::interp
