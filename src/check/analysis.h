#pragma once

// Decides from the traces of one run what any schedule of the program can do wrong.
//
// Each rank condenses its own trace. Any number of ranks then analyse all the condensed traces, each for its
// share of the work, and one merges what they found. The findings do not depend on the number of shares.
// docs/analysis.md follows one program through these steps, and says why one run is enough.

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/finding.h"
#include "check/choices.h"
#include "check/help/edit.h"
#include "check/racing_lines.h"
#include "ir/program.h"
#include "trace/trace.h"

namespace flowverify::check {

// Drops the events that have no access and no use of a counter, where that loses no order between the rest.
// Issues, quiets and all fences stay. Event ids change, so the result is only for `analyse`.
trace::Trace condense(const trace::Trace& trace);

// One of `count` parts of the work: the memory and the counters of the ranks that are `index` modulo `count`.
struct Share {
  int index = 0;
  int count = 1;
  bool has(int rank) const { return rank % count == index; }
};

// One thing wrong with the program, as far as one share has seen it.
struct Cause {
  std::vector<int64_t> key;  // equal for the same cause
  // Of the shares' examples of one cause, the one with the lowest preference is reported.
  int32_t preference = 0;
  Finding example;
  // The pairs of ranks on which it occurs. A cause that involves one rank pairs it with kNone.
  std::vector<std::pair<int32_t, int32_t>> ranks;
  std::vector<int32_t> stuck;    // if it may be why the run hung, the ranks that could not finish
  std::vector<Remedy> remedies;  // proposed for the example, and not yet tried
  Races races;                   // if it is a race on data, all the lines that it stands for
  FLOWVERIFY_FIELDS(key, preference, example, ranks, stuck, remedies, races)
};

using Partial = std::vector<Cause>;

struct Analysis {
  Partial causes;   // with the faults that the ranks found by themselves
  Choices choices;  // only share 0 has any
  // The part of its work that can grow faster than the traces do. It is counted only where share 0 does all
  // the work, so it does not depend on the number of shares.
  int64_t simulated_nodes = 0;
  FLOWVERIFY_FIELDS(causes, choices, simulated_nodes)
};

// `traces` has one trace for each rank, in rank order. They need not be condensed, but that is faster. The
// counters in `contended` are treated as such, and so is any other that turns out to be. That depends on all
// the counters together, so if the run has more than signals and plain waits, share 0 does all the work.
Analysis analyse(const ir::Program& program, std::span<const trace::Trace> traces, Share share,
                 std::span<const trace::CounterId> contended = {});

// One finding for each cause, causes before their likely consequences. `partials` may be in any order.
// They have no help until `add_help` has tried some.
std::vector<Finding> merge(std::span<const Partial> partials);
// The causes behind those findings, in the same order.
Partial merge_causes(std::span<const Partial> partials);

// Where a finding's notes turn from what happened to its help and its repeats.
std::vector<std::string>::iterator closing_notes(Finding& finding);

// Both steps at once, on one rank. The findings hold only for the schedules that choose as the run did.
std::vector<Finding> analyse(const ir::Program& program, std::span<const trace::Trace> traces);

// If there is a race or an ambiguous wait among `findings`, adds a note to each finding that may merely
// follow from it. `merge` has done so; call it again after adding mismatches. It adds no note twice.
void note_consequences(std::span<Finding> findings);

// Adds to each error the choices that led to it, if the run made any. The one that was steered comes first.
void note_choices(const Choices& choices, const trace::Steering& steering, std::span<Finding> findings);

}  // namespace flowverify::check
