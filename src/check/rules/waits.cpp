#include "check/rules/waits.h"

#include <algorithm>

#include "check/explain/counter_message.h"
#include "check/rules/leftovers.h"

namespace flowverify::check {

void report_clash(const Describer& describer, const Counter& counter, const Clash& clash, Causes& causes) {
  const auto [low, high] = std::minmax(
      {line_key(describer.where(clash.first->ref())), line_key(describer.where(clash.second->ref()))});
  causes.add(clash.kind == Clash::Kind::kUndecided ? FindingKind::kUnsupported : FindingKind::kAmbiguousWait,
             {low, high}, counter.memory.owner, {counter.memory.owner, ir::kNone},
             [&] { return explain_clash(describer, counter, clash); });
}

void check_counters(const Describer& describer, Order& order, const Counters& counters, Share share,
                    Causes& causes) {
  for (const Counter& counter : counters) {
    if (!share.has(counter.memory.owner)) continue;
    if (const auto clash = find_clash(order, counter)) {
      report_clash(describer, counter, *clash, causes);
    } else if (order.graph().traces().front().ending == trace::Ending::kFinished) {
      report_leftover(describer, counter, causes);
    }
  }
}

}  // namespace flowverify::check
