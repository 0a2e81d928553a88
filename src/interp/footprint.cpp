#include "interp/footprint.h"

#include <algorithm>

namespace flowverify::interp {
namespace {

struct RegionUse {
  const ir::Region* region = nullptr;
  bool written = false;
};

std::vector<RegionUse> regions_of(const ir::Statement& statement) {
  std::vector<RegionUse> regions;
  if (const auto* compute = std::get_if<ir::Compute>(&statement.action)) {
    for (const ir::Operand& input : compute->inputs) {
      if (const auto* region = std::get_if<ir::Region>(&input)) regions.push_back({region, false});
    }
    for (const ir::Region& output : compute->outputs) regions.push_back({&output, true});
  } else if (const auto* transfer = std::get_if<ir::Transfer>(&statement.action)) {
    regions.push_back({&transfer->local, transfer->kind == ir::Transfer::Kind::kGet});
  } else if (const auto* clear = std::get_if<ir::Clear>(&statement.action)) {
    regions.push_back({&clear->region, true});
  }
  return regions;
}

// Steps are ignored, so it may say yes where two strided boxes interleave.
bool may_overlap(const Place& a, const Place& b) {
  if (a.empty || b.empty) return false;
  if (a.inside.first > last_of(b.inside) || b.inside.first > last_of(a.inside)) return false;
  if (a.reshaped || b.reshaped) return true;
  const auto end_of = [](const Interval& axis) { return axis.offset + (axis.extent - 1) * axis.step + 1; };
  return std::equal(
      a.box().begin(), a.box().end(), b.box().begin(),
      [&](const Interval& x, const Interval& y) { return x.offset < end_of(y) && y.offset < end_of(x); });
}

}  // namespace

Footprint footprint_of(Rank& rank, Moment moment, bool operands_ready) {
  const Uses& uses = rank.facts.uses[moment.statement];
  const auto is_written = [&](ir::BufferId buffer) {
    return std::find(uses.written.begin(), uses.written.end(), buffer) != uses.written.end();
  };
  const ir::Statement& statement = rank.program.statements[moment.statement];
  const std::vector<RegionUse> regions = regions_of(statement);

  Footprint footprint{.exact = !uses.reads_tensors || (operands_ready && has_landed(rank, moment.statement))};
  for (const ir::BufferId buffer : uses.buffers) {
    const Storage* storage = rank.variables.binding(buffer).get();
    if (storage != nullptr && storage->shaped) continue;
    footprint.exact = false;
    // Only the first to write it may give it its shape.
    const bool first = storage != nullptr && is_written(buffer) &&
                       (!storage->awaits_shape || std::holds_alternative<ir::Declare>(statement.action));
    footprint.shaped &= first;
  }

  std::vector<EventId> no_events;
  rank.recorder.at(moment);
  rank.evaluator.begin(no_events);
  for (const ir::BufferId buffer : uses.buffers) {
    const Storage* storage = rank.variables.binding(buffer).get();
    if (storage == nullptr || storage->shared) continue;
    const size_t before = footprint.uses.size();
    for (const RegionUse& use : regions) {
      if (!footprint.exact || use.region->buffer != buffer) continue;
      footprint.uses.push_back({storage, use.written, rank.evaluator.glance(*use.region)});
    }
    if (footprint.uses.size() == before)
      footprint.uses.push_back({storage, is_written(buffer), std::nullopt});
  }
  return footprint;
}

bool conflict(const Footprint& a, const Footprint& b) {
  for (const Footprint::Use& x : a.uses) {
    for (const Footprint::Use& y : b.uses) {
      if (x.storage != y.storage || !(x.written || y.written)) continue;
      if (!x.place || !y.place || may_overlap(*x.place, *y.place)) return true;
    }
  }
  return false;
}

}  // namespace flowverify::interp
