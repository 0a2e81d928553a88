#include "interp/interlocks.h"

#include <algorithm>

#include "interp/reshaped_boxes.h"
#include "ir/visit.h"

namespace flowverify::interp {
namespace {

// The statement that gives storage its shape needs no entry, since all its other users depend on that one.
Storage* storage_with_scoreboard(Rank& rank, ir::BufferId buffer) {
  Storage* storage = rank.variables.binding(buffer).get();
  return storage != nullptr && rank.variables.tracking(buffer).scoreboard && storage->shaped &&
                 storage->shape.product() > 0
             ? storage
             : nullptr;
}

std::vector<Interval> all_of(const Storage& storage) {
  std::vector<Interval> box;
  for (const int64_t size : storage.shape) box.push_back({0, size});
  return box;
}

bool loads_elements(const ir::Exprs& exprs, ir::ExprId id) {
  if (id == ir::kNone) return false;
  const ir::Expr& node = exprs[id];
  return node.kind == ir::ExprKind::kLoad || loads_elements(exprs, node.a) || loads_elements(exprs, node.b) ||
         loads_elements(exprs, node.c);
}

bool depends_on_data(const ir::Exprs& exprs, const ir::Region& region) {
  const auto loads = [&](ir::ExprId id) { return loads_elements(exprs, id); };
  return std::ranges::any_of(region.frame, loads) ||
         std::ranges::any_of(region.axes, [&](const ir::Axis& axis) {
           return loads(axis.offset) || loads(axis.extent) || loads(axis.step);
         });
}

// Calls `visit` with the boxes of the storage that a statement's region takes up. If its position depends on
// tensor data, which may not have arrived yet, that is the whole storage.
template <class Visit>
void for_each_box_of(Rank& rank, const Uses& uses, const ir::Region& region, const Storage& storage,
                     const Visit& visit) {
  const bool unknown = !uses.loaded.empty() && depends_on_data(rank.program.exprs, region);
  const std::optional<Place> place = unknown ? std::nullopt : rank.evaluator.foresee(region);
  if (!place) return visit(all_of(storage));
  if (place->empty) return;
  if (place->reshaped) return for_each_box(place->inside, storage.shape, visit);
  visit(place->box());
}

void enter_handover(Rank& rank, const Uses& uses, const ir::Handover& handover, Position position,
                    std::vector<Position>& inputs) {
  Storage* storage = rank.variables.binding(handover.region.buffer).get();
  if (storage == nullptr || !storage->shaped || storage->shape.product() == 0) return;
  std::unique_ptr<Scoreboard>& handovers = rank.variables.tracking(handover.region.buffer).handovers;
  if (!handovers) handovers = std::make_unique<Scoreboard>();
  for_each_box_of(rank, uses, handover.region, *storage, [&](std::span<const Interval> box) {
    if (handover.takes) return handovers->take_over(storage->shape, box, inputs);
    handovers->hand_over(position, storage->shape, box, inputs);
  });
}

}  // namespace

bool can_enter_on_scoreboards(Rank& rank, ir::StatementId statement) {
  const bool is_handover = std::holds_alternative<ir::Handover>(rank.program.statements[statement].action);
  return std::ranges::none_of(rank.facts.uses[statement].buffers, [&](ir::BufferId buffer) {
    const StoragePtr& storage = rank.variables.binding(buffer);
    return storage != nullptr && (rank.variables.tracking(buffer).scoreboard || is_handover) &&
           !storage->shaped && storage->maker != ir::kNone;
  });
}

void enter_on_scoreboards(Rank& rank, ir::StatementId statement, Position position,
                          std::vector<Position>& inputs) {
  const Uses& uses = rank.facts.uses[statement];
  const ir::Action& action = rank.program.statements[statement].action;
  if (const auto* handover = std::get_if<ir::Handover>(&action))
    return enter_handover(rank, uses, *handover, position, inputs);

  for (const ir::BufferId buffer : uses.loaded) {
    if (Storage* storage = storage_with_scoreboard(rank, buffer))
      rank.variables.tracking(buffer).scoreboard->read(position, storage->shape, all_of(*storage));
  }
  ir::for_each_region(action, [&](const ir::Region& region, ir::RegionRole role) {
    Storage* storage = storage_with_scoreboard(rank, region.buffer);
    if (storage == nullptr) return;
    Scoreboard& scoreboard = *rank.variables.tracking(region.buffer).scoreboard;
    for_each_box_of(rank, uses, region, *storage, [&](std::span<const Interval> box) {
      if (ir::is_local_write(role)) return scoreboard.write(position, storage->shape, box, inputs);
      scoreboard.read(position, storage->shape, box);
    });
  });
}

}  // namespace flowverify::interp
