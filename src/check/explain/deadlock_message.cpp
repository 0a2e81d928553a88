#include "check/explain/deadlock_message.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "check/explain/diagram_builder.h"
#include "check/explain/unequal_tiling.h"

namespace flowverify::check {
namespace {

constexpr size_t kStallsListed = 8;

class DeadlockMessage {
 public:
  DeadlockMessage(const Describer& describer, std::span<const Stall> stalls)
      : describer_(describer), stalls_(stalls), picture_(describer) {}

  Explanation tell(std::span<const int32_t> root, std::span<const int32_t> others) {
    const Stall& first = stalls_[root.front()];
    finding_.message = fmt::format("{} waits for ever {}: {}", describer_.who(first.wait->ref()),
                                   object_of(first), verdict(root));
    for (const int32_t stall : root.first(std::min(root.size(), kStallsListed))) tell_root(stalls_[stall]);
    if (root.size() > kStallsListed) {
      note(fmt::format("and so on through {} more waits, back to rank {}", root.size() - kStallsListed,
                       first.wait->rank));
    }
    if (first.behind == ir::kNone && !first.unsent)
      explain_unequal_tiling(describer_, first.wait->ref(), finding_);
    if (first.stray) tell_stray_signal(first);
    if (first.behind == ir::kNone && !first.unsent && !first.is_for_stray) draw_shortfall(first);
    tell_others(others);
    finding_.diagram = picture_.finish();
    return {std::move(finding_), std::move(remedies_)};
  }

 private:
  void note(std::string text) { finding_.notes.push_back(std::move(text)); }
  std::string line_of(ir::StatementId statement) const {
    return describer_.line(describer_.program().statements[statement].where);
  }
  static bool at_barrier(const Stall& stall) { return stall.counter->memory.buffer == trace::kBarrierBuffer; }
  // What the statement that the stall lacks is called.
  std::string_view sends(const Stall& stall) const {
    if (stall.unsent) return noun_of(describer_.program().statements[stall.unsent->signal].action);
    return at_barrier(stall) ? "barrier" : "signal";
  }

  void cite(Site site) {
    const auto same = [&](const Site& other) {
      return other.rank == site.rank && other.agent == site.agent && other.line == site.line &&
             other.file == site.file && other.calls == site.calls;
    };
    if (std::none_of(finding_.sites.begin(), finding_.sites.end(), same))
      finding_.sites.push_back(std::move(site));
  }

  std::string object_of(const Stall& stall) const {
    if (at_barrier(stall)) return "at a barrier";
    const int32_t owner = stall.counter->memory.owner;
    return fmt::format("for {}{}", describer_.condition(*stall.wait),
                       owner == stall.wait->rank ? "" : fmt::format(" on rank {}", owner));
  }

  std::string state_of(const Stall& stall) const {
    const std::string wait = describer_.whose(stall.wait->ref());
    if (at_barrier(stall))
      return fmt::format("{} has {} of {} ranks", wait, stall.counter->level(), stall.wait->value);
    const Use& use = *stall.wait;
    return fmt::format("{} has {} = {} and needs {}", wait,
                       describer_.counter(stall.counter->memory, stall.counter->index),
                       stall.counter->level(),
                       use.waits_plainly()                      ? std::to_string(use.value)
                       : use.waits_for(ir::Comparison::kAtMost) ? fmt::format("at most {}", use.value)
                                                                : "another value");
  }

  std::string verdict(std::span<const int32_t> root) const {
    const Stall& first = stalls_[root.front()];
    if (first.behind != ir::kNone) {
      std::vector<int32_t> ranks;
      for (const int32_t stall : root) ranks.push_back(stalls_[stall].wait->rank);
      const bool alone = std::count(ranks.begin(), ranks.end(), ranks.front()) == std::ssize(ranks);
      if (!alone) return describe_ranks(ranks) + " wait for each other";
      const auto agent_of = [&](const Stall& stall) {
        return describer_.graph().event(stall.wait->ref()).agent;
      };
      const bool one_agent = std::ranges::all_of(root, [&](int32_t stall) {
        return agent_of(stalls_[stall]) == agent_of(first) &&
               (!first.unsent || first.unsent->agent == agent_of(first));
      });
      return one_agent ? "it would send the signal itself, but only later"
                       : "the agents of its rank wait for each other";
    }
    if (first.is_for_stray) {
      const EventRef signal = first.stray->signal->ref();
      return fmt::format("rank {}'s {} on {} goes to {} instead", signal.rank, describer_.noun(signal),
                         describer_.line(describer_.where(signal)), target_of(*first.stray));
    }
    if (first.unsent) {
      return fmt::format("rank {} {} the {} on {}", first.unsent->rank,
                         first.unsent->bypass != nullptr ? "skips" : "never reaches", sends(first),
                         line_of(first.unsent->signal));
    }
    if (first.missed != nullptr)
      return fmt::format("the counter goes on to {} before it has looked", first.counter->level());
    if (at_barrier(first))
      return fmt::format("only {} of {} ranks come to it", first.counter->level(), first.wait->value);
    return fmt::format("the counter stays at {}{}", first.counter->level(),
                       first.wait->waits_for(ir::Comparison::kAtLeast) || first.counter->is_plain
                           ? ", and the rest is never sent"
                           : "");
  }

  int draw_stuck(const Stall& stall) {
    const int wait = picture_.step(stall.wait->ref());
    picture_.blame(wait,
                   fmt::format("{} (has {})", describer_.label(stall.wait->ref()), stall.counter->level()));
    return wait;
  }

  void tell_root(const Stall& stall) {
    const int wait = draw_stuck(stall);
    cite(describer_.site(stall.wait->ref()));
    note(state_of(stall));
    if (stall.behind == ir::kNone) tell_history(stall);
    if (stall.pending != nullptr) {
      tell_held(stall, wait, describer_.site(stall.pending->ref()), picture_.step(stall.pending->ref()));
    } else if (stall.unsent && stall.unsent->bypass == nullptr) {
      const Site signal = describer_.site(stall.unsent->rank, stall.unsent->signal, stall.unsent->agent);
      tell_held(stall, wait, signal,
                picture_.absent_step(signal, fmt::format("{} (not reached)", sends(stall))));
    } else if (stall.unsent) {
      tell_skipped(stall, wait);
    }
  }

  void tell_held(const Stall& stall, int wait, const Site& signal, int step) {
    cite(signal);
    picture_.link(step, wait, Diagram::Link::kBlocked);
    if (stall.behind == ir::kNone) return;
    const EventRef holder = stalls_[stall.behind].wait->ref();
    picture_.link(picture_.step(holder), step, Diagram::Link::kOrder);
    propose_to_send_first(stall, holder);
    const bool own = describer_.site(holder).agent == signal.agent;
    finding_.notes.back() += fmt::format(
        "; rank {}'s {} on {}{} comes only after {}", signal.rank, sends(stall),
        stall.unsent ? line_of(stall.unsent->signal)
                     : describer_.line(describer_.where(stall.pending->ref())),
        signal.agent.empty() ? "" : fmt::format(" ({})", signal.agent),
        own ? fmt::format("its {} on {}", describer_.noun(holder), describer_.line(describer_.where(holder)))
            : describer_.whose(holder));
  }

  void propose_to_send_first(const Stall& stall, EventRef holder) {
    const Edit move =
        move_above(stall.unsent ? stall.unsent->signal : describer_.statement(stall.pending->ref()),
                   describer_.statement(holder));
    if (!at_barrier(stall)) remedies_.push_back({{move}});
  }

  void tell_skipped(const Stall& stall, int wait) {
    const UnsentSignal& unsent = *stall.unsent;
    const Site branch = describer_.site(unsent.rank, unsent.branch, unsent.bypass->scope);
    const Site signal = describer_.site(unsent.rank, unsent.signal, unsent.bypass->scope);
    const std::string reason = why_skipped(unsent);
    cite(branch);
    cite(signal);
    note(fmt::format("rank {} does not reach the {} on {}, since {}{}", unsent.rank, sends(stall),
                     line_of(unsent.signal), reason,
                     branch.context.empty() ? "" : fmt::format(" ({})", branch.context)));
    const std::string need = fmt::format("the {} is needed on every path", sends(stall));
    const bool jumps = unsent.branch != unsent.bypass->statement;
    remedies_.push_back(
        {{jumps ? move_above(unsent.signal, unsent.branch) : move_below(unsent.signal, unsent.branch)},
         need});
    const int from = picture_.absent_step(branch, reason);
    const int step = picture_.absent_step(signal, fmt::format("{} (skipped)", sends(stall)));
    picture_.blame(from);
    picture_.link(step, wait, Diagram::Link::kBlocked);
  }

  std::string why_skipped(const UnsentSignal& unsent) const {
    const ir::StatementId at = unsent.bypass->statement;
    const auto& action = describer_.program().statements[at].action;
    if (const auto* jump = std::get_if<ir::Jump>(&action)) {
      constexpr std::array kJumps{"break", "continue", "return"};
      return fmt::format("it takes the `{}` on {}", kJumps[static_cast<size_t>(jump->kind)], line_of(at));
    }
    // A front end may not know where a loop or a branch is.
    const std::string place =
        describer_.program().statements[at].where.line == 0 ? "around it" : "at " + line_of(at);
    if (std::holds_alternative<ir::Parallel>(action))
      return fmt::format("the `parallel` {} has no agent", place);
    if (!std::holds_alternative<ir::If>(action)) return fmt::format("the loop {} runs no iteration", place);
    return fmt::format("the condition of the branch {} is {}", place, unsent.bypass->condition);
  }

  // Says which ranks did signal the counter, and which reset, clear or set last lowered it.
  void tell_history(const Stall& stall) {
    const Counter& counter = *stall.counter;
    std::vector<int32_t> senders;
    for (const auto& [rank, sent] : sent_by_rank(counter)) senders.push_back(rank);
    if (const std::vector<const Use*> changes = counter.changes();
        !changes.empty() && !changes.back()->is_strict) {
      const EventRef last = changes.back()->ref();
      cite(describer_.site(last));
      note(fmt::format("{} changed it last", describer_.whose(last)));
      if (stall.missed != nullptr) {
        note(fmt::format("the {} that {} left would have done, but the {} can miss it", stall.missed->level,
                         describer_.whose(stall.missed->ref()), describer_.noun(stall.wait->ref())));
      }
      picture_.step(last);
      return;
    }
    if (!senders.empty()) {
      note(at_barrier(stall) ? describe_ranks(senders) + " came to it"
                             : "it has had signals from " + describe_ranks(senders));
    }
    const Epoch& lowering = counter.epochs[counter.epochs.back().generation];
    if (lowering.top < lowering.base) {
      const EventRef by = lowering.uses.front().ref();
      cite(describer_.site(by));
      note(fmt::format("{} lowered it from {} to {}", describer_.whose(by), lowering.base, lowering.top));
      picture_.step(by);
    }
    size_t drawn = 0;
    for (auto use = counter.uses.rbegin(); use != counter.uses.rend() && drawn < kStallsListed; ++use) {
      if (describer_.graph().event(use->ref()).kind != trace::Event::Kind::kSignal) continue;
      ++drawn;
      if (use->node >= (lowering.top < lowering.base ? lowering.uses.front().node : 0)) {
        picture_.link(use->ref(), stall.wait->ref(), Diagram::Link::kSignal);
      }
    }
  }

  std::string target_of(const StraySignal& stray) const {
    const Counter& counter = *stray.counter;
    return describer_.counter(counter.memory, counter.index) +
           (stray.other_rank ? fmt::format(" on rank {}", counter.memory.owner) : "");
  }

  void tell_stray_signal(const Stall& stall) {
    const StraySignal& stray = *stall.stray;
    const EventRef signal = stray.signal->ref();
    const std::string surplus =
        stray.asked > 0 ? fmt::format("which gets to {} though no wait {}asks for more than {}", stray.level,
                                      stray.is_asked_later ? "of this launch " : "", stray.asked)
        : stray.is_sure ? "for which nothing waits"
                        : "which no wait has asked for";
    if (stray.senders.size() > 1) {
      return note(fmt::format("signals from {} go to {}, {}", describe_ranks(stray.senders), target_of(stray),
                              surplus));
    }
    cite(describer_.site(signal));
    note(fmt::format("{} goes to {}, {}", describer_.whose(signal), target_of(stray), surplus));
    if (!stall.is_for_stray) return void(picture_.step(signal));
    picture_.blame(picture_.step(signal));
    picture_.link(signal, stall.wait->ref(), Diagram::Link::kMissing);
  }

  // No statement is known that would end the wait, so what it lacks is drawn on its own lane.
  void draw_shortfall(const Stall& stall) {
    const std::string label = at_barrier(stall) ? "the other ranks (never come)" : "the value (never comes)";
    picture_.link(picture_.absent_step(describer_.site(stall.wait->ref()), label),
                  picture_.step(stall.wait->ref()), Diagram::Link::kBlocked);
  }

  // Lists the other stuck waits by source line. Where a line has many, all but the first few share one note.
  void tell_others(std::span<const int32_t> others) {
    std::map<int64_t, std::vector<const Stall*>> by_line;
    for (const int32_t stall : others)
      by_line[line_key(describer_.where(stalls_[stall].wait->ref()))].push_back(&stalls_[stall]);
    size_t drawn = 0;
    for (const auto& [line, stalls] : by_line) {
      const Site site = describer_.site(stalls.front()->wait->ref());
      const auto same_line = [&](const Site& other) {
        return other.line == site.line && other.file == site.file && other.calls == site.calls;
      };
      if (std::none_of(finding_.sites.begin(), finding_.sites.end(), same_line)) cite(site);
      const size_t listed = stalls.size() <= kStallsListed ? stalls.size() : kStallsListed / 2;
      for (const Stall* stall : std::span(stalls).first(listed)) {
        note("also stuck: " + state_of(*stall));
        if (++drawn <= kStallsListed) draw_stuck(*stall);
      }
      std::vector<int32_t> ranks;
      for (const Stall* stall : std::span(stalls).subspan(listed)) ranks.push_back(stall->wait->rank);
      if (!ranks.empty()) {
        note(fmt::format("also stuck: {} more waits on {}, on {}", ranks.size(),
                         describer_.line(describer_.where(stalls.front()->wait->ref())),
                         describe_ranks(ranks)));
      }
    }
  }

  const Describer& describer_;
  std::span<const Stall> stalls_;
  DiagramBuilder picture_;
  Finding finding_;
  std::vector<Remedy> remedies_;
};

}  // namespace

Explanation explain_deadlock(const Describer& describer, std::span<const Stall> stalls,
                             std::span<const int32_t> root, std::span<const int32_t> others) {
  return DeadlockMessage(describer, stalls).tell(root, others);
}

Explanation explain_missed_sync(const Describer& describer, int32_t rank, const trace::Stop& stop) {
  const Site waiter = describer.site(rank, stop.statement, stop.scope);
  const Site absent =
      describer.site(rank, describer.graph().traces()[rank].scopes[stop.absent].statement, stop.absent);
  DiagramBuilder picture(describer);
  const int sync = picture.absent_step(waiter, "sync");
  const int end = picture.absent_step(absent, "ends with no sync");
  picture.blame(sync);
  picture.blame(end);
  picture.link(end, sync, Diagram::Link::kBlocked);
  Finding finding{
      .message = fmt::format("{} waits for ever at a sync: agent {} has ended without coming to it",
                             name_of_agent(waiter), absent.agent),
      .sites = {waiter, absent},
      .notes = {"every agent of a `parallel` must come to a `sync` equally often, on every path"},
      .diagram = picture.finish()};
  const ir::StatementId around = Outline(describer.program())[stop.statement].parent;
  return {std::move(finding), {{{move_below(stop.statement, around)}}}};
}

Finding explain_stuck_run(const Describer& describer) {
  Finding finding{.message = "no rank can move, though none is at a wait"};
  DiagramBuilder picture(describer);
  for (const trace::Trace& trace : describer.graph().traces()) {
    if (trace.stops.empty()) continue;
    finding.sites.push_back(
        describer.site(trace.rank, trace.stops.front().statement, trace.stops.front().scope));
    if (finding.sites.size() <= kStallsListed)
      picture.blame(picture.absent_step(finding.sites.back(), "stuck"));
  }
  finding.diagram = picture.finish();
  return finding;
}

}  // namespace flowverify::check
