#include "check/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/sorted.h"
#include "check/race_groups.h"
#include "check/rules/deadlock.h"
#include "check/rules/decisions.h"
#include "check/rules/device_scope.h"
#include "check/rules/polls.h"
#include "check/rules/races.h"
#include "check/rules/rings.h"
#include "check/rules/settled.h"
#include "check/rules/waits.h"

namespace flowverify::check {
namespace {

// Findings are listed in this order, since each kind can cause those after it.
constexpr std::array kCausesFirst{
    FindingKind::kPlacement, FindingKind::kAmbiguousWait, FindingKind::kRace,
    FindingKind::kUndefined, FindingKind::kBadScalar,     FindingKind::kOutOfBounds,
    FindingKind::kAssertion, FindingKind::kDeadlock,      FindingKind::kUninitializedRead,
    FindingKind::kMismatch,  FindingKind::kUnsupported,   FindingKind::kLeftoverSignal,
};

int64_t precedence(FindingKind kind) {
  return std::find(kCausesFirst.begin(), kCausesFirst.end(), kind) - kCausesFirst.begin();
}

void add_faults(const ir::Program& program, const trace::Trace& trace, Causes& causes) {
  for (const trace::Fault& fault : trace.faults) {
    const ir::Location where =
        fault.statement == ir::kNone ? ir::Location{} : program.statements[fault.statement].where;
    // The last item keeps these apart from the analysis's own causes on the same line.
    causes.add(fault.kind, {line_key(where), ir::kNone}, trace.rank, {trace.rank, ir::kNone}, [&] {
      Finding finding{.message = fault.message, .sites = fault.sites, .notes = fault.notes};
      if (fault.repeats > 0) {
        finding.notes.push_back(fmt::format("the same {} more time{} on this rank", fault.repeats,
                                            fault.repeats == 1 ? "" : "s"));
      }
      return finding;
    });
  }
}

Finding with_repeats(const Cause& cause) {
  const std::vector<RankPair>& ranks = cause.ranks;
  const bool pairs = std::any_of(ranks.begin(), ranks.end(), [](const RankPair& pair) {
    return pair.second != ir::kNone && pair.second != pair.first;
  });
  Finding finding = cause.example;
  note_further_lines(cause.races, finding);
  if (const size_t more = ranks.size() - 1; more > 0) {
    const char* const plural = more == 1 ? "" : "s";
    finding.notes.push_back(pairs ? fmt::format("the same on {} more pair{} of ranks", more, plural)
                                  : fmt::format("the same on {} more rank{}", more, plural));
  }
  return finding;
}

// Whether the traces have only strict uses of plain counters, all of which release and acquire. Such a run
// has no choice, and each counter can be judged by itself.
bool has_only_signals_and_waits(const EventGraph& graph) {
  const auto is_plain = [](const trace::CounterUse& use) {
    const bool counts_up = use.kind != trace::CounterUse::Kind::kAdd || use.value >= 0;
    const bool is_plain_test =
        use.comparison == ir::Comparison::kAtLeast || use.comparison == ir::Comparison::kEqual;
    return counts_up && is_plain_test && !use.take && !use.any && !use.ends_idle_iteration &&
           (use.reads() ? use.ordering.acquires : use.ordering.releases) &&
           (!use.reset || use.ordering.releases);
  };
  return !graph.has(trace::Event::Kind::kAtomic) && !graph.has(trace::Event::Kind::kPoll) &&
         std::ranges::all_of(graph.traces(), [&](const trace::Trace& trace) {
           return trace.conditions.empty() && std::ranges::all_of(trace.counter_uses, is_plain);
         });
}

std::vector<int32_t> stuck_ranks(const ir::Program& program, std::span<const trace::Trace> traces) {
  const auto is_in_kernel = [&](ir::StatementId id) {
    return id != ir::kNone && !is_after_kernel(program, id);
  };
  std::vector<int32_t> ranks;
  for (const trace::Trace& trace : traces) {
    const auto is_held = [&](const trace::Event& event) {
      return !event.finished && is_in_kernel(event.statement);
    };
    if (std::ranges::any_of(trace.stops, is_in_kernel, &trace::Stop::statement) ||
        std::ranges::any_of(trace.events, is_held))
      ranks.push_back(trace.rank);
  }
  return ranks;
}

// The rules that one analysis applies.
struct Duties {
  Share memory;
  Share counters;
  bool has_the_rest = true;  // rings, polls, deadlocks and choices
};

Analysis apply_rules(const Describer& describer, Orders& orders, Duties duties, Causes causes = Causes()) {
  const std::span<const trace::Trace> traces = orders.graph().traces();
  for (const trace::Trace& trace : traces) {
    if (duties.memory.has(trace.rank)) add_faults(describer.program(), trace, causes);
  }
  if (duties.has_the_rest) check_rings(describer, causes);
  check_counters(describer, orders.weak(), orders.counters(), duties.counters, causes);
  check_scopes(describer, orders, duties.counters, causes);
  const bool has_stuck_poll = duties.has_the_rest && check_polls(describer, orders, causes);
  const bool has_mixed_atomics = find_races(describer, orders, duties.memory, causes);
  if (duties.has_the_rest && traces.front().ending == trace::Ending::kStuck)
    find_deadlocks(describer, orders.weak(), orders.counters(), has_stuck_poll, causes);
  Choices choices = duties.has_the_rest ? find_choices(describer, orders, causes) : Choices();
  if (describer.program().order == ir::Order::kDataflow && !choices.alternatives.empty())
    choices = {.why_more = "a run in dataflow order cannot be steered", .story = std::move(choices.story)};
  Partial found = causes.take();
  if (traces.front().ending == trace::Ending::kStuck) {
    const std::vector<int32_t> stuck = stuck_ranks(describer.program(), traces);
    for (Cause& cause : found) {
      if (cause.example.kind == FindingKind::kDeadlock || cause.example.kind == FindingKind::kAmbiguousWait)
        cause.stuck = stuck;
    }
  }
  // An update that the counter has not heard of may be a signal, and order what seems to race.
  if (has_mixed_atomics)
    std::erase_if(found, [](const Cause& cause) { return cause.example.kind == FindingKind::kRace; });
  return {.causes = std::move(found),
          .choices = std::move(choices),
          .premises = {.needs_whole = has_mixed_atomics || orders.is_in_doubt()}};
}

bool has_error(const Partial& causes) {
  return std::ranges::any_of(
      causes, [](const Cause& cause) { return severity_of(cause.example.kind) == Severity::kError; });
}

// Gives some of the counters another treatment. One that is cut in the wrong way can make others look
// unsettled, so that is mended first.
void treat_anew(const Counters& counters, CounterSet unsettled, Treatments& treatments) {
  const size_t recut = treatments.recut.size();
  std::ranges::copy_if(unsettled, std::inserter(treatments.recut, treatments.recut.end()),
                       [&](const trace::CounterId& id) { return counters.find(id)->can_be_recut; });
  if (treatments.recut.size() == recut) treatments.contended.merge(unsettled);
}

// A new treatment of one counter changes the orders, on which the tests of the others rest.
// So the first share judges all the counters, and the others find their treatments only to have the orders.
Analysis analyse_with_choices(const Describer& describer, Share share, Treatments treatments) {
  const Duties duties{share, share.has(0) ? Share{} : Share{.end = 0}, share.has(0)};
  const bool is_whole = share.has(0) && share.end >= std::ssize(describer.graph().traces());
  while (true) {
    Orders orders(describer.program(), describer.graph(), treatments);
    if (CounterSet unsettled = unsettled_counters(orders); !unsettled.empty()) {
      treat_anew(orders.counters(), std::move(unsettled), treatments);
      continue;
    }
    Analysis analysis = apply_rules(describer, orders, duties);
    analysis.premises.recut.assign(treatments.recut.begin(), treatments.recut.end());
    analysis.premises.contended.assign(treatments.contended.begin(), treatments.contended.end());
    analysis.simulated_nodes =
        orders.weak().simulated_nodes() + (orders.are_one() ? 0 : orders.strong().simulated_nodes());
    if (!orders.is_in_doubt() || !is_whole) return analysis;
    const size_t contended = treatments.contended.size();
    for (const Counter& counter : orders.counters()) {
      if (counter.memory.buffer != trace::kBarrierBuffer) treatments.contended.insert(counter.id());
    }
    if (has_error(analysis.causes) || treatments.contended.size() == contended) {
      analysis.choices.why_more = "some order rests on reads that could have gone another way";
      return analysis;
    }
  }
}

}  // namespace

Analysis analyse(const ir::Program& program, std::span<const trace::Trace> traces, Share share,
                 std::span<const trace::CounterId> contended) {
  if (traces.empty()) return {};
  const EventGraph graph(traces);
  const Describer describer(program, graph);
  if (contended.empty() && has_only_signals_and_waits(graph)) {
    Orders orders(program, graph, {});
    return apply_rules(describer, orders, {share, share, share.has(0)});
  }
  return analyse_with_choices(describer, share, {.contended = {contended.begin(), contended.end()}});
}

std::optional<Analysis> combine(std::vector<Analysis> shares) {
  Analysis whole{.choices = std::move(shares.front().choices)};
  std::vector<Partial> partials;
  for (Analysis& share : shares) {
    if (shares.size() > 1 && (share.premises.needs_whole || share.premises != shares.front().premises))
      return std::nullopt;
    partials.push_back(std::move(share.causes));
    whole.simulated_nodes += share.simulated_nodes;
  }
  whole.causes = merge_causes(partials);
  return whole;
}

bool finds_nothing(const ir::Program& program, Orders& orders, Share share) {
  const bool is_plain = orders.are_one() && has_only_signals_and_waits(orders.graph());
  if (!is_plain && !unsettled_counters(orders).empty()) return false;
  try {
    const Describer describer(program, orders.graph());
    return !apply_rules(describer, orders, {share, share}, Causes(Causes::Wanted::kWhetherAny))
                .premises.needs_whole;
  } catch (const Causes::Found&) {
    return false;
  }
}

Partial merge_causes(std::span<const Partial> partials) {
  struct Merged {
    const Cause* first = nullptr;
    std::vector<RankPair> ranks;
    Races races;
  };
  std::map<std::pair<int64_t, std::vector<int64_t>>, Merged> merged;
  for (const Partial& partial : partials) {
    for (const Cause& cause : partial) {
      Merged& same = merged[{precedence(cause.example.kind), cause.key}];
      if (same.first == nullptr || cause.preference < same.first->preference) same.first = &cause;
      same.ranks.insert(same.ranks.end(), cause.ranks.begin(), cause.ranks.end());
      same.races.add(cause.races);
    }
  }
  Partial causes;
  causes.reserve(merged.size());
  for (auto& [key, same] : merged) {
    sort_without_repeats(same.ranks);
    causes.emplace_back(*same.first).ranks = std::move(same.ranks);
    causes.back().races = std::move(same.races);
  }
  return fold_races(std::move(causes));
}

std::vector<Finding> findings_for(std::span<const Cause> causes) {
  std::vector<Finding> findings;
  std::ranges::transform(causes, std::back_inserter(findings), with_repeats);
  note_consequences(findings);
  return findings;
}

std::vector<std::string>::iterator closing_notes(Finding& finding) {
  return std::ranges::find_if(finding.notes, [](const std::string& note) {
    return note.starts_with("help:") || note.starts_with("also stuck:") || note.starts_with("the same on ") ||
           note.starts_with("this comes from one schedule");
  });
}

std::vector<Finding> analyse(const ir::Program& program, std::span<const trace::Trace> traces) {
  const Partial whole = analyse(program, traces, Share{}).causes;
  return findings_for(merge_causes({&whole, 1}));
}

void note_choices(const Choices& choices, const trace::Steering& steering, std::span<Finding> findings) {
  constexpr size_t kMostSentences = 3;
  // Beside an ambiguous wait on the first schedule, the choices most likely only follow from that.
  if (!steering.departure && std::ranges::count(findings, FindingKind::kAmbiguousWait, &Finding::kind) > 0)
    return;
  std::vector<Telling> story = choices.story;
  std::stable_partition(story.begin(), story.end(), [&](const Telling& telling) {
    return steering.departure && telling.counter == steering.departure->counter;
  });
  std::vector<std::string> notes;
  for (const Telling& telling : std::span(story).first(std::min(story.size(), kMostSentences)))
    notes.push_back(fmt::format("{} {}", notes.empty() ? "on this schedule" : "and", telling.text));
  if (story.size() > kMostSentences) notes.emplace_back("and it makes more choices than these");
  for (Finding& finding : findings) {
    if (severity_of(finding.kind) == Severity::kError)
      finding.notes.insert(closing_notes(finding), notes.begin(), notes.end());
  }
}

void note_consequences(std::span<Finding> findings) {
  auto cause = std::ranges::find(findings, FindingKind::kAmbiguousWait, &Finding::kind);
  if (cause == findings.end()) cause = std::ranges::find(findings, FindingKind::kRace, &Finding::kind);
  if (cause == findings.end()) return;
  const std::string note = fmt::format("this comes from one schedule, and may merely follow from the {}",
                                       cause->kind == FindingKind::kRace ? "race" : "ambiguous wait");
  for (Finding& finding : findings) {
    if (precedence(finding.kind) <= precedence(cause->kind) || finding.kind == FindingKind::kUnsupported)
      continue;
    if (std::find(finding.notes.begin(), finding.notes.end(), note) == finding.notes.end())
      finding.notes.push_back(note);
  }
}

}  // namespace flowverify::check
