#include "check/explain/counted_values.h"

#include <algorithm>

namespace flowverify::check {
namespace {

// What one counter gets and is asked for in the launch of a wait.
struct SignalTally {
  int64_t added = 0;
  int64_t waits = 0;  // by the rank and the statement of the wait
};

SignalTally tally_for(const Describer& describer, EventRef wait) {
  const EventGraph& graph = describer.graph();
  const trace::CounterId counter = graph.traces()[wait.rank].counter_use(wait.event)->counter();
  SignalTally tally;
  for (const trace::Trace& trace : graph.traces()) {
    for (const trace::CounterUse& use : trace.counter_uses) {
      const EventRef event{trace.rank, use.event};
      if (use.counter() != counter || describer.launch_of(event) != describer.launch_of(wait)) continue;
      if (use.adds()) tally.added += std::clamp<int64_t>(use.value, 0, INT32_MAX);
      if (event.rank == wait.rank && describer.statement(event) == describer.statement(wait)) ++tally.waits;
    }
  }
  return tally;
}

// `step` for each earlier iteration of the innermost loop around `event`. It is empty if no such loop of the
// event's own function counts up by 1 from a constant.
Edit::Term growth_in_loop(const Describer& describer, EventRef event, int64_t step) {
  const ir::Program& program = describer.program();
  const std::vector<trace::Scope> scopes = describer.scopes_around(event);
  for (auto scope = scopes.rbegin(); scope != scopes.rend() && scope->statement != ir::kNone; ++scope) {
    const ir::Statement& statement = program.statements[scope->statement];
    const auto* loop = std::get_if<ir::For>(&statement.action);
    if (loop == nullptr) continue;
    const std::optional<int64_t> begin = program.exprs.constant_value(loop->begin);
    const bool counts_up = loop->step == ir::kNone || program.exprs.constant_value(loop->step) == 1;
    if (!begin || !counts_up || statement.where.caller != describer.where(event).caller) break;
    const int64_t offset = ir::apply(ir::ExprKind::kMul, *begin, -step).value_or(INT64_MIN);
    if (offset == INT64_MIN) break;
    return {.per_iteration = step, .constant = offset, .loop = scope->statement};
  }
  return {};
}

Edit add_to_value(const Describer& describer, EventRef event, Edit::Term term) {
  return {.kind = Edit::Kind::kAddToValue, .subject = describer.statement(event), .term = term};
}

}  // namespace

void propose_values(const Describer& describer, EventRef signal, EventRef wait,
                    std::vector<Remedy>& remedies) {
  const EventGraph& graph = describer.graph();
  const trace::CounterUse& sent = *graph.traces()[signal.rank].counter_use(signal.event);
  const trace::CounterUse& asked = *graph.traces()[wait.rank].counter_use(wait.event);
  if (asked.kind != trace::CounterUse::Kind::kWait || asked.reset || asked.take) return;
  const SignalTally tally = tally_for(describer, wait);
  const bool sets = !sent.adds();
  if (!sets && tally.added == 0) return;
  const int64_t per_launch = sets ? tally.waits : tally.added;
  const int64_t per_wait = per_launch / tally.waits;

  // A flag that is set must grow too, and then two of its values must not overtake each other.
  const auto propose = [&](bool with_launch, bool with_loop) {
    const auto growth = [&](EventRef event) {
      Edit::Term term = with_loop ? growth_in_loop(describer, event, per_wait) : Edit::Term();
      term.per_launch = with_launch ? per_launch : 0;
      return term;
    };
    if (with_loop && (growth(wait).loop == ir::kNone || (sets && growth(signal).loop == ir::kNone))) return;
    Remedy remedy{{add_to_value(describer, wait, growth(wait))}, "the counter keeps its value"};
    if (sets) remedy.edits.push_back(add_to_value(describer, signal, growth(signal)));
    remedies.push_back(remedy);
    if (!sets) return;
    remedy.edits.push_back(insert_after(Edit::Inserted::kFence, describer.statement(signal)));
    remedies.push_back(std::move(remedy));
  };
  const bool repeats = tally.waits > 1 && per_wait > 0 && per_launch % tally.waits == 0;
  if (describer.launch_of(wait) > 0) propose(true, false);
  if (repeats) propose(false, true);
  if (repeats) propose(true, true);

  const int64_t due = per_wait + describer.launch_of(wait) * per_launch;
  if (!sets && asked.value > 0 && asked.value < due) {
    remedies.push_back({{add_to_value(describer, wait, {.constant = due - asked.value})},
                        "the wait counts too few signals"});
  }
}

}  // namespace flowverify::check
