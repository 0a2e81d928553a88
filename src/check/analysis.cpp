#include "check/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "check/rules/deadlock.h"
#include "check/rules/races.h"
#include "check/rules/rings.h"
#include "check/rules/waits.h"

namespace flowverify::check {
namespace {

// Findings are listed in this order, since each kind can cause those after it.
constexpr std::array kCausesFirst{
    FindingKind::kPlacement,   FindingKind::kAmbiguousWait,     FindingKind::kRace,
    FindingKind::kUndefined,   FindingKind::kBadScalar,         FindingKind::kOutOfBounds,
    FindingKind::kDeadlock,    FindingKind::kUninitializedRead, FindingKind::kMismatch,
    FindingKind::kUnsupported, FindingKind::kLeftoverSignal,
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

Finding with_repeats(const Cause& cause, std::vector<RankPair> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  const bool pairs = std::any_of(ranks.begin(), ranks.end(), [](const RankPair& pair) {
    return pair.second != ir::kNone && pair.second != pair.first;
  });
  Finding finding = cause.example;
  if (const size_t more = ranks.size() - 1; more > 0) {
    const char* const plural = more == 1 ? "" : "s";
    finding.notes.push_back(pairs ? fmt::format("the same on {} more pair{} of ranks", more, plural)
                                  : fmt::format("the same on {} more rank{}", more, plural));
  }
  return finding;
}

}  // namespace

Partial analyse(const ir::Program& program, std::span<const trace::Trace> traces, Share share) {
  if (share.index >= std::ssize(traces)) return {};
  Causes causes;
  for (const trace::Trace& trace : traces) {
    if (share.has(trace.rank)) add_faults(program, trace, causes);
  }
  const EventGraph graph(traces);
  const Counters counters(graph);
  const Describer describer(program, graph);
  Order order(program, graph, counters);
  if (share.index == 0) check_rings(describer, causes);
  check_counters(describer, order, counters, share, causes);
  find_races(describer, order, share, causes);
  if (share.index == 0 && traces.front().ending == trace::Ending::kStuck) {
    find_deadlocks(describer, order, counters, causes);
  }
  return causes.take();
}

std::vector<Finding> merge(std::span<const Partial> partials) {
  struct Merged {
    const Cause* first = nullptr;
    std::vector<RankPair> ranks;
  };
  std::map<std::pair<int64_t, std::vector<int64_t>>, Merged> merged;
  for (const Partial& partial : partials) {
    for (const Cause& cause : partial) {
      Merged& same = merged[{precedence(cause.example.kind), cause.key}];
      if (same.first == nullptr || cause.preference < same.first->preference) same.first = &cause;
      same.ranks.insert(same.ranks.end(), cause.ranks.begin(), cause.ranks.end());
    }
  }
  std::vector<Finding> findings;
  findings.reserve(merged.size());
  for (auto& [key, same] : merged) findings.push_back(with_repeats(*same.first, std::move(same.ranks)));
  note_consequences(findings);
  return findings;
}

std::vector<Finding> analyse(const ir::Program& program, std::span<const trace::Trace> traces) {
  const Partial whole = analyse(program, traces, Share{});
  return merge({&whole, 1});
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
