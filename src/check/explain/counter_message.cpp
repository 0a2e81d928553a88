#include "check/explain/counter_message.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/explain/diagram_builder.h"
#include "check/explain/unequal_tiling.h"

namespace flowverify::check {
namespace {

bool is_reset(const Use& use) { return use.source->reset && use.changes(); }

std::string name_of(const Describer& describer, const Counter& counter) {
  return fmt::format("{} on rank {}", describer.counter(counter.memory, counter.index), counter.memory.owner);
}

// "the reset on line 12"
std::string the_use(const Describer& describer, const Use& use) {
  if (!is_reset(use)) return describer.the(use.ref());
  return fmt::format("the {} on {}", describer.program().language.reset,
                     describer.line(describer.where(use.ref())));
}

void tell_mixed_changes(const Describer& describer, const Counter& counter, const Clash& clash,
                        Finding& finding) {
  finding.message = fmt::format("{} and {} can change {} in either order, and it then ends differently",
                                the_use(describer, *clash.first), the_use(describer, *clash.second),
                                name_of(describer, counter));
  finding.notes.push_back(fmt::format("nothing orders {} and {}", describer.whose(clash.first->ref()),
                                      describer.whose(clash.second->ref())));
}

void tell_lost_signal(const Describer& describer, const Counter& counter, const Clash& clash,
                      Finding& finding) {
  const Use& a = *clash.first;
  const Use& b = *clash.second;
  const bool b_erases = b.kind == Use::Kind::kSet && (a.kind != Use::Kind::kSet || b.value < a.value);
  if (!a.is_strict || !b.is_strict) return tell_mixed_changes(describer, counter, clash, finding);
  const Use& eraser = b_erases ? b : a;
  const Use& lost = b_erases ? a : b;
  finding.message = fmt::format("{} may erase a signal from {} to {}", the_use(describer, eraser),
                                describer.who(lost.ref()), name_of(describer, counter));
  finding.notes.push_back(fmt::format(
      "nothing orders {} and {}: if the {} lands first, the counter is then set to {}",
      describer.whose(lost.ref()), describer.whose(eraser.ref()), describer.noun(lost.ref()), eraser.value));
  const ir::Language& language = describer.program().language;
  if (language.has_quiet && describer.noun(a.ref()) == "signal" &&
      describer.launch_of(a.ref()) < describer.launch_of(b.ref()))
    finding.notes.emplace_back(
        "the end of a launch does not wait for its signals to land, as a `quiet` does");
}

void tell_overtaken(const Describer& describer, const Counter& counter, const Clash& clash,
                    Finding& finding) {
  const Use& wait = *clash.first;
  const Use& change = *clash.second;
  const std::string condition = describer.condition(wait);
  const bool rises = change.kind == Use::Kind::kAdd ? change.value > 0 : change.value > wait.value;
  const bool skipped = rises && wait.waits_for(ir::Comparison::kEqual);
  const bool lowers = !rises && wait.waits_plainly();
  finding.message = fmt::format("{} may wait for ever for {}: {} can {}", describer.who(wait.ref()),
                                condition, the_use(describer, change),
                                skipped  ? "take the counter past that value"
                                : lowers ? "lower the counter first"
                                         : "change the counter first");
  finding.notes.push_back(
      clash.kind == Clash::Kind::kOvershot
          ? fmt::format("in this run {} took it to {} before the wait had finished, and it ended at {}",
                        describer.whose(change.ref()), change.level, counter.level())
          : fmt::format("{} does not follow {}", describer.whose(change.ref()), describer.whose(wait.ref())));
}

void tell_stale(const Describer& describer, const Counter& counter, const Clash& clash, Finding& finding) {
  const Use& wait = *clash.second;
  finding.message =
      fmt::format("{} may finish its wait for {} on an old value, before {} has changed it",
                  describer.who(wait.ref()), describer.condition(wait), the_use(describer, *clash.first));
  finding.notes.push_back(fmt::format("{} can start before {}", describer.whose(wait.ref()),
                                      describer.whose(clash.first->ref())));
  if (clash.kind == Clash::Kind::kUndecided) {
    finding.message = "cannot tell whether " + finding.message;
    finding.notes.emplace_back(
        "that depends on the order in which earlier adds land, which is outside the model");
  }
  const std::vector<const Use*> changes = counter.changes();
  const auto gives_value = [&](const Use* change) {
    return change->version < clash.first->version && wait.satisfied_by(change->level);
  };
  const auto old = std::find_if(changes.rbegin(), changes.rend(), gives_value);
  if (old == changes.rend()) return;
  if (const std::string round = describer.earlier_round((*old)->ref(), wait.ref()); !round.empty())
    finding.notes.push_back(
        fmt::format("the old value is {}, from {}", round, describer.whose((*old)->ref())));
}

// The wait that a lost signal would leave stuck.
const Use* wait_at_stake(const Counter& counter, const Clash& clash) {
  if (clash.kind != Clash::Kind::kSignals || is_reset(*clash.first) || is_reset(*clash.second) ||
      clash.second->source->counter() != counter.id())
    return nullptr;
  const Use* const end = counter.uses.data() + counter.uses.size() + counter.unfinished.size();
  const Use* wait = std::find_if(clash.second, end, [](const Use& use) { return use.waits(); });
  return wait == end ? nullptr : wait;
}

// Ways to put `later` after `earlier`, or to let the two come in any order.
std::vector<Remedy> remedies_for(const Describer& describer, const Use& earlier, const Use& later) {
  const ir::StatementId first = describer.statement(earlier.ref());
  const ir::StatementId second = describer.statement(later.ref());
  std::vector<Remedy> remedies;
  if (earlier.waits_for(ir::Comparison::kEqual) && later.changes())
    remedies.push_back({{{Edit::Kind::kWaitAtLeast, first}}});
  if (!describer.in_one_thread(earlier.ref(), later.ref())) {
    if (earlier.rank == later.rank) remedies.push_back({{insert_before(Edit::Inserted::kSync, second)}});
  } else if (describer.graph().event(earlier.ref()).kind == trace::Event::Kind::kSignal) {
    if (describer.graph().event(later.ref()).lands)
      remedies.push_back(
          {{insert_before(Edit::Inserted::kFence, second)}, "signals can overtake each other"});
    remedies.push_back({{depend_on(second, first)}});
    remedies.push_back({{insert_before(Edit::Inserted::kQuiet, second)}, "a signal lands at any later time"});
  } else {
    remedies.push_back({{depend_on(second, first)}});
  }
  if (earlier.rank != later.rank) propose_barrier(remedies, first, second);
  return remedies;
}

}  // namespace

Explanation explain_clash(const Describer& describer, const Counter& counter, const Clash& clash) {
  Finding finding;
  const bool second_leads = clash.kind == Clash::Kind::kStale || clash.kind == Clash::Kind::kUndecided ||
                            (clash.kind == Clash::Kind::kSignals && is_reset(*clash.second));
  finding.sites = {describer.site(clash.first->ref()), describer.site(clash.second->ref())};
  if (second_leads) std::swap(finding.sites[0], finding.sites[1]);
  switch (clash.kind) {
    case Clash::Kind::kSignals: tell_lost_signal(describer, counter, clash, finding); break;
    case Clash::Kind::kOvertaken:
    case Clash::Kind::kOvershot: tell_overtaken(describer, counter, clash, finding); break;
    case Clash::Kind::kStale:
    case Clash::Kind::kUndecided: tell_stale(describer, counter, clash, finding); break;
  }

  DiagramBuilder picture(describer);
  picture.blame(picture.step(clash.first->ref()));
  picture.blame(picture.step(clash.second->ref()));
  // A signal that lands before a local reset or clear was most likely meant to come after it.
  const bool meant_reversed = clash.kind == Clash::Kind::kSignals &&
                              clash.second->rank == counter.memory.owner &&
                              clash.first->rank != counter.memory.owner;
  const Use& earlier = *(meant_reversed ? clash.second : clash.first);
  const Use& later = *(meant_reversed ? clash.first : clash.second);
  picture.link(earlier.ref(), later.ref(), Diagram::Link::kMissing);
  if (const Use* wait = wait_at_stake(counter, clash)) {
    finding.sites.push_back(describer.site(wait->ref()));
    finding.notes.push_back(
        fmt::format("{} needs {}", describer.whose(wait->ref()), describer.condition(*wait)));
    picture.step(wait->ref());
  }
  finding.diagram = picture.finish();
  return {std::move(finding), remedies_for(describer, earlier, later)};
}

Finding explain_leftover(const Describer& describer, const Counter& counter, const Use& last_signal,
                         const Use* highest_wait) {
  Finding finding{
      .message = fmt::format("{} ends at {}, but {}", name_of(describer, counter), counter.level(),
                             highest_wait != nullptr
                                 ? fmt::format("no wait asks for more than {}", highest_wait->value)
                                 : "nothing waits for that"),
      .sites = {describer.site(last_signal.ref())},
      .notes = {"a later launch on the same windows would take the surplus for new signals"}};
  if (highest_wait != nullptr) finding.sites.push_back(describer.site(highest_wait->ref()));
  if (highest_wait != nullptr && highest_wait->value >= counter.level()) {
    finding.message =
        fmt::format("{} ends at {}, since nothing resets it", name_of(describer, counter), counter.level());
  }
  if (!explain_unequal_tiling(describer, last_signal.ref(), finding) &&
      counter.memory.buffer != trace::kBarrierBuffer) {
    const std::vector<std::string>& notes = describer.program().buffers[counter.memory.buffer].notes;
    finding.notes.insert(finding.notes.end(), notes.begin(), notes.end());
  }
  return finding;
}

}  // namespace flowverify::check
