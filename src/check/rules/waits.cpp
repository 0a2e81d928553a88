#include "check/rules/waits.h"

#include <algorithm>

#include "check/explain/counter_message.h"
#include "check/rules/clashes.h"

namespace flowverify::check {
namespace {

void report_clash(const Describer& describer, const Counter& counter, const Clash& clash, Causes& causes) {
  const auto [low, high] = std::minmax(
      {line_key(describer.where(clash.first->ref())), line_key(describer.where(clash.second->ref()))});
  causes.add(clash.kind == Clash::Kind::kUndecided ? FindingKind::kUnsupported : FindingKind::kAmbiguousWait,
             {low, high}, counter.memory.owner, {counter.memory.owner, ir::kNone},
             [&] { return explain_clash(describer, counter, clash); });
}

void report_outlier(const Describer& describer, const Counter& counter, Causes& causes) {
  const Use& add = *counter.outlier;
  const int32_t owner = counter.memory.owner;
  causes.add(FindingKind::kUnsupported, {line_key(describer.where(add.ref()))}, owner, {owner, ir::kNone},
             [&] { return explain_negative_add(describer, counter); });
}

void report_leftover(const Describer& describer, const Counter& counter, Causes& causes) {
  const Epoch& opening = counter.epochs[counter.epochs.back().generation];
  const Use* last_signal = nullptr;
  const Use* highest = nullptr;
  for (const Use& use : std::span(opening.uses.data(), counter.uses.data() + counter.uses.size())) {
    if (!use.waits()) {
      last_signal = &use;
    } else if (highest == nullptr || use.value >= highest->value) {
      highest = &use;
    }
  }
  // A kernel that owns its counters may count on from launch to launch. Pooled ones pass to another owner.
  const ir::BufferId buffer = counter.memory.buffer;
  const bool pooled = buffer != trace::kBarrierBuffer && describer.program().buffers[buffer].pooled;
  const int64_t awaited = highest == nullptr ? 0 : std::max<int64_t>(highest->value, 0);
  if (pooled ? counter.level() == 0 : counter.level() <= awaited) return;

  const int32_t owner = counter.memory.owner;
  const int64_t line = line_key(describer.where(last_signal->ref()));
  causes.add(FindingKind::kLeftoverSignal, {line}, owner, {owner, ir::kNone},
             [&] { return explain_leftover(describer, counter, *last_signal, highest); });
}

}  // namespace

void check_counters(const Describer& describer, Order& order, const Counters& counters, Share share,
                    Causes& causes) {
  for (const Counter& counter : counters) {
    if (!share.has(counter.memory.owner)) continue;
    if (counter.outlier != nullptr) {
      report_outlier(describer, counter, causes);
    } else if (const auto clash = find_clash(order, counter)) {
      report_clash(describer, counter, *clash, causes);
    } else if (order.graph().traces().front().ending == trace::Ending::kFinished) {
      report_leftover(describer, counter, causes);
    }
  }
}

}  // namespace flowverify::check
