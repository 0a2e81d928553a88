#pragma once

// Decides from the traces of one run what any schedule of the program can do wrong.
//
// The traces of a small run are condensed and analysed together. Those of a large one are cut into slices
// (spread/), so that each share of the work has only what it needs. The faults are the same either way.
// docs/analysis.md follows one program through these steps, and says why one run is enough.

#include <cstdint>
#include <optional>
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

// Whether it is an issue, a quiet or a fence of any kind.
bool only_carries_order(const trace::Event& event);

// A part of the work: the memory and the counters of some consecutive ranks.
struct Share {
  int32_t first = 0;
  int32_t end = INT32_MAX;
  bool has(int rank) const { return first <= rank && rank < end; }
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

// What the analysis of one share has taken for granted.
struct Premises {
  std::vector<trace::CounterId> recut;  // this and the next are as in Treatments
  std::vector<trace::CounterId> contended;
  bool needs_whole = false;  // it has met something that bears on the findings of all shares
  bool operator==(const Premises&) const = default;
  FLOWVERIFY_FIELDS(recut, contended, needs_whole)
};

struct Analysis {
  Partial causes;   // with the faults that the ranks found by themselves
  Choices choices;  // only the share that has rank 0 has any
  // The part of its work that can grow faster than the traces do. It is counted only for a run with more than
  // signals and plain waits.
  int64_t simulated_nodes = 0;
  Premises premises;
  FLOWVERIFY_FIELDS(causes, choices, simulated_nodes, premises)
};

// `traces` has one trace for each rank, in rank order. They may be whole or condensed, or be the share's
// slices for findings. The counters in `contended` are treated as such, and so is any other that turns out to
// be.
Analysis analyse(const ir::Program& program, std::span<const trace::Trace> traces, Share share,
                 std::span<const trace::CounterId> contended = {});

// The analysis of a run, from those of all its shares in order, with its causes merged. There is none if they
// rest on different premises, or one needs the whole. Then the run must be analysed as one share.
std::optional<Analysis> combine(std::vector<Analysis> shares);

// Whether no rule has anything to say about a share's memory and counters, and those are all settled.
class Orders;
bool finds_nothing(const ir::Program& program, Orders& orders, Share share);

// Each cause once, and causes before their likely consequences.
Partial merge_causes(std::span<const Partial> partials);
// One finding for each of the causes that `merge_causes` gave. They have no help until `add_help` has tried
// some.
std::vector<Finding> findings_for(std::span<const Cause> causes);

// Where a finding's notes turn from what happened to its help and its repeats.
std::vector<std::string>::iterator closing_notes(Finding& finding);

// All the steps at once, on one rank. The findings hold only for the schedules that choose as the run did.
std::vector<Finding> analyse(const ir::Program& program, std::span<const trace::Trace> traces);

// If there is a race or an ambiguous wait among `findings`, adds a note to each finding that may merely
// follow from it. `findings_for` has done so; call it again after adding mismatches. It adds no note twice.
void note_consequences(std::span<Finding> findings);

// Adds to each error the choices that led to it, if the run made any. The one that was steered comes first.
void note_choices(const Choices& choices, const trace::Steering& steering, std::span<Finding> findings);

}  // namespace flowverify::check
