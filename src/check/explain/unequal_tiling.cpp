#include "check/explain/unequal_tiling.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <tuple>

namespace flowverify::check {
namespace {

// One signal or wait of the source as one rank ran it once, with the counters of all its tiles.
struct TiledUse {
  EventRef first;
  std::set<int64_t> counters;
};
using TiledUseKey = std::tuple<int32_t, trace::ScopeId, int32_t, int32_t, int32_t>;

TiledUseKey key_of_tiled_use(const Describer& describer, EventRef event) {
  const ir::Location where = describer.where(event);
  return {event.rank, describer.graph().event(event).scope, where.file, where.line, where.repeat};
}

std::map<TiledUseKey, TiledUse> tiled_uses(const Describer& describer, const trace::Memory& memory,
                                           trace::Event::Kind kind) {
  std::map<TiledUseKey, TiledUse> uses;
  for (const trace::Trace& trace : describer.graph().traces()) {
    for (const trace::CounterUse& use : trace.counter_uses) {
      const EventRef event{trace.rank, use.event};
      if (use.memory != memory || describer.graph().event(event).kind != kind) continue;
      uses.try_emplace(key_of_tiled_use(describer, event), TiledUse{event})
          .first->second.counters.insert(use.index);
    }
  }
  return uses;
}

}  // namespace

bool explain_unequal_tiling(const Describer& describer, EventRef event, Finding& finding) {
  using enum trace::Event::Kind;
  const std::string& tiling = describer.program().language.tiling;
  const trace::Event::Kind kind = describer.graph().event(event).kind;
  if (tiling.empty() || (kind != kSignal && kind != kWait)) return false;

  const trace::Memory memory = describer.graph().traces()[event.rank].counter_use(event.event)->memory;
  const TiledUse own = tiled_uses(describer, memory, kind).at(key_of_tiled_use(describer, event));
  const auto others = tiled_uses(describer, memory, kind == kSignal ? kWait : kSignal);
  if (others.empty()) return false;
  for (const auto& [key, other] : others) {
    if (other.counters.size() == own.counters.size()) return false;
  }

  const TiledUse& signal = kind == kSignal ? own : others.begin()->second;
  const TiledUse& wait = kind == kWait ? own : others.begin()->second;
  finding.notes.push_back(
      fmt::format("the signal on line {} and the wait on line {} are tiled differently: each tile has its "
                  "own counter, and "
                  "the signal uses {} where the wait uses {}",
                  describer.where(signal.first).line, describer.where(wait.first).line,
                  signal.counters.size(), wait.counters.size()));
  finding.notes.push_back(
      fmt::format("the tiles of each come from its shape, and from the {} before it", tiling));
  return true;
}

}  // namespace flowverify::check
