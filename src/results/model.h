#pragma once

// All that a run found. Every report is a function of it, and the results file stores all of it.
// A member added here is stored once it has a column in results/schema.h.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/finding.h"
#include "compare/compare.h"
#include "ir/program.h"
#include "tensor/dtype.h"

namespace flowverify::results {

enum class Verdict : uint8_t { kPass, kUnchecked, kFail };  // from best to worst
std::string_view name_of(Verdict verdict);

// A finding, and what the run's options made of it.
struct Judged {
  enum class Standing : uint8_t {
    kCounts,
    kExpected,  // the case lists its kind under `expect`
    kWaived,
  };
  Finding finding;
  Severity severity = Severity::kError;  // its kind's, unless warnings are errors
  Standing standing = Standing::kCounts;
  std::string reason;  // of a waiver
  FLOWVERIFY_FIELDS(finding, severity, standing, reason)
};

using Statistics = compare::Summary;

// Where CaseData::keep put a tensor's dense elements, among the bytes of the rank that kept it.
using DataOffset = int64_t;
inline constexpr DataOffset kNotKept = -1;

using Match = compare::Match;

// One tensor of one rank against its reference.
struct Comparison {
  struct Side {
    Statistics statistics;
    int64_t storage = ir::kNone;  // the compiler's number for it
    DataOffset data = kNotKept;
  };
  using Errors = compare::Difference::Errors;
  int32_t rank = 0;
  int32_t launch = 0;
  bool against_golden = true;    // else against the first stage
  std::string tensor;            // the argument, or the body's output
  int32_t position = 0;          // among the kernel's arguments, or the body's outputs
  std::string body;              // empty for an output of the kernel
  std::string context;           // the call's loop indices, such as "i = 1, j = 0"
  int32_t function = ir::kNone;  // in Stage::functions
  DType type = DType::kF32;
  std::vector<int64_t> shape;
  Match match = Match::kNotCompared;
  bool pypto_rule = false;  // judged as `--compare pypto` does
  double rtol = 0;
  double atol = 0;        // at the worst element if that fails, and else at a usual one
  double atol_fixed = 0;  // it is made of this,
  double atol_share = 0;  // and of this share of the magnitude around the element
  double rms = -1;        // the overall error of floats, in units of their type's rounding
  int64_t failures = 0;   // elements that fail the tensor by themselves
  int64_t warnings = 0;   // under PyPTO's rule, elements past the tolerance
  int64_t allowance = 0;  // and how many of those it lets pass
  int64_t both_zero = 0;
  int64_t non_finite = 0;  // pairs that hold an infinity or a NaN
  Errors absolute;
  Errors relative;  // 2|a - b| / (|a| + |b|)
  Side want;
  Side got;
  FLOWVERIFY_FIELDS(rank, launch, against_golden, tensor, position, body, context, function, type, shape,
                    match, pypto_rule, rtol, atol, atol_fixed, atol_share, rms, failures, warnings, allowance,
                    both_zero, non_finite, absolute, relative, want, got)
};

// A statement that does work.
struct Operation {
  ir::StatementId statement = ir::kNone;
  std::string body;    // empty outside any
  std::string opcode;  // the compiler's, or else ours
  std::string text;    // as `print` shows it
  std::string file;
  int32_t line = 0;
  int64_t id = ir::kNone;        // the compiler's
  int32_t function = ir::kNone;  // in Stage::functions
  ir::Pipe pipe = ir::Pipe::kScalar;
  int64_t cycles = 0;                 // 0 if none was recorded
  Match match = Match::kNotCompared;  // its results against the last good stage's; the worst of all its runs
  std::optional<Statistics> statistics;  // of its first result that failed, or else of its first result
  FLOWVERIFY_FIELDS(statement, body, opcode, text, file, line, id, function, pipe, cycles, match, statistics)
};

// One tensor that one run of an operation read or wrote.
struct Capture {
  int32_t rank = 0;
  int32_t event = 0;  // the same for all the tensors of one run
  ir::StatementId statement = ir::kNone;
  std::string context;  // as in a Site
  std::string agent;    // likewise
  bool output = true;
  int32_t position = 0;         // among the inputs, or the outputs
  std::string tensor;           // its buffer's name
  int64_t id = ir::kNone;       // the compiler's numbers for it
  int64_t storage = ir::kNone;  // and for its storage
  DType type = DType::kF32;
  std::vector<int64_t> shape;
  std::vector<int64_t> storage_shape;  // of an output
  std::vector<int64_t> offset;         // of an output, in `storage_shape`
  Statistics statistics;
  DataOffset data = kNotKept;
  FLOWVERIFY_FIELDS(rank, event, statement, context, agent, output, position, tensor, id, storage, type,
                    shape, storage_shape, offset, statistics, data)
};

// One result of one run of an operation of a compiler's graph.
struct Probe {
  int32_t rank = 0;
  std::string body;
  std::string context;  // the call's loop indices
  ir::ProbeLabel label;
  ir::ProbeLayout<int64_t> layout;
  DType type = DType::kF32;
  std::vector<int64_t> shape;  // of the valid elements that it computed, loaded or stored
  DataOffset data = kNotKept;  // with zeros for never-written data
  FLOWVERIFY_FIELDS(rank, body, context, label, layout, type, shape, data)
};

// What the verifier itself spent on one kind of operation, summed over ranks.
struct OperationTime {
  std::string name;
  int64_t runs = 0;
  int64_t nanoseconds = 0;
  FLOWVERIFY_FIELDS(name, runs, nanoseconds)
};

// A get counts as traffic from the rank that is read. A barrier is no traffic.
struct Traffic {
  int32_t from = 0;
  int32_t to = 0;
  int64_t bytes = 0;
  int64_t transfers = 0;
  int64_t signals = 0;
};

// What one rank did, for the cost model. It holds no times: those are estimated when a report is made.
struct Timeline {
  struct Event {
    enum class Kind : uint8_t { kJoin, kLocal, kPut, kGet, kSignal, kWait };
    Kind kind = Kind::kJoin;
    ir::StatementId statement = ir::kNone;
    int32_t peer = ir::kNone;
    int32_t after_end = 0;  // its dependencies end here in `after`, and begin where the previous event's end
    int64_t bytes = 0;
    int64_t work = 0;           // multiply-adds of a matrix product
    int32_t agent = ir::kNone;  // a position in `agents`, or kNone for the rank's main agent
  };
  // The counter is the element `index` of the copy that rank `owner` has of (`buffer`, `instance`). A rank
  // waits on its own counters, except at a barrier, where all wait on one that the first of them owns.
  struct CounterUse {
    enum class Kind : uint8_t { kAdd, kSet, kWait, kWaitAndReset };
    int32_t event = 0;
    Kind kind = Kind::kAdd;
    int32_t owner = 0;
    int32_t buffer = 0;
    int32_t instance = 0;
    int64_t index = 0;
    int64_t value = 0;
  };
  std::vector<Event> events;  // each comes after its dependencies
  std::vector<int32_t> after;
  std::vector<CounterUse> counter_uses;
  // The names of the agents, such as "block = 3". A `parallel` that runs again reuses its agents' entries.
  std::vector<std::string> agents;
  FLOWVERIFY_FIELDS(events, after, counter_uses, agents)
};

// How far the search of a stage's choices went. A stage that did not run has explored none.
struct Schedules {
  int64_t explored = 0;
  bool complete = false;  // every way in which its choices can go was run
  bool sampled = false;   // the search was not complete, and the case lets it pass all the same
  FLOWVERIFY_FIELDS(explored, complete, sampled)
};

struct Stage {
  std::string name;
  Verdict verdict = Verdict::kPass;
  std::vector<Verdict> rank_verdicts;  // one for each rank, or none if all are `verdict`
  std::string why_unchecked;           // where no finding says it
  double seconds = 0;
  std::vector<Judged> findings;
  // Its pass left the kernel as it was. That says more than `same_as`, since a pass may change what no run
  // shows.
  bool changed_nothing = false;
  Schedules schedules;

  // The earlier stage that is the same program, or empty. What follows is then left empty and read from
  // there.
  std::string same_as;
  std::vector<Comparison> comparisons;
  std::vector<OperationTime> times;
  std::vector<Traffic> traffic;

  // Only some stages have these.
  std::string listing;  // as `print` shows it; of the last good and the first bad stage
  std::vector<ir::Provenance::Function> functions;
  std::vector<Operation> operations;  // by statement; of any stage that has captures or timelines
  std::vector<Capture> captures;
  std::vector<Timeline> timelines;  // one for each rank

  // A pass may change the graph and leave the program as it was, so `same_as` says nothing about these.
  std::vector<Probe> probes;
  std::string probes_same_as;  // the earlier stage that holds this one's probes and their functions, or empty
  FLOWVERIFY_FIELDS(name, verdict, rank_verdicts, why_unchecked, seconds, findings, changed_nothing,
                    schedules, same_as, comparisons, times, traffic, listing, functions, operations, captures,
                    timelines, probes, probes_same_as)
};

// A stage that was not checked, and so has no verdict.
struct SkippedStage {
  std::string name;
  int32_t position = 0;     // among all the case's stages, checked or not
  bool recorded = false;    // if so, it was only not asked for, or else it is `unmodelled`
  bool unmodelled = false;  // it or an earlier stage has an operation that is not modelled
  FLOWVERIFY_FIELDS(name, position, recorded, unmodelled)
};

// The earliest operation of the first bad stage whose result differs from the last good stage's.
struct Blame {
  std::string last_good_stage;
  std::string body;
  int64_t call = ir::kNone;  // how many calls of that body came before, on that rank
  std::string operation;     // empty if none could be singled out
  ir::StatementId statement = ir::kNone;
  Site site;                         // where the operation ran
  std::string detail;                // how it differs, in one line
  std::vector<std::string> changes;  // what the pass did, one line each, the likeliest cause first
  FLOWVERIFY_FIELDS(last_good_stage, body, call, operation, statement, site, detail, changes)
};

struct File {
  std::string name;
  std::string contents;
  FLOWVERIFY_FIELDS(name, contents)
};

struct Input {
  int32_t rank = 0;
  int32_t launch = 0;
  std::string argument;
  DType type = DType::kF32;
  std::vector<int64_t> shape;
  DataOffset data = kNotKept;
  FLOWVERIFY_FIELDS(rank, launch, argument, type, shape, data)
};

struct Setting {
  std::string name;
  std::string value;
  FLOWVERIFY_FIELDS(name, value)
};

// What the search for a trigger, which is an input or a parameter that breaks the kernel, did.
struct Exploration {
  int64_t runs = 0;          // besides the case's own
  int64_t dropped = 0;       // of those, the ones that broke the reference or its conditioning
  bool every_input = false;  // no input steers the kernel, so its protocol holds for every input
  // One line for reports, such as "no fault in 40 more runs, which varied logits and N". It may be empty.
  std::string summary;
  std::string trigger;  // of a failure that it found, such as "all tokens go to expert 0"; or empty
  FLOWVERIFY_FIELDS(runs, dropped, every_input, summary, trigger)
};

// What ran of a case's source, summed over its ranks and runs. Both lists are ordered by file and line.
struct Coverage {
  struct Line {
    std::string file;  // named as sites name it
    int32_t line = 0;
    int64_t runs = 0;
    bool left_out = false;  // constants kept it out of every program that ran
    std::string does;       // its part in the protocol, such as "signal, put"; or empty
    FLOWVERIFY_FIELDS(file, line, runs, left_out, does)
  };
  struct Way {
    int64_t times = 0;
    int32_t line = 0;   // the first that lies this way, or 0 if none does
    std::string holds;  // like Line::does, of all that runs only if control goes this way
    FLOWVERIFY_FIELDS(times, line, holds)
  };
  struct Branch {
    enum class Kind : uint8_t { kIf, kLoop };
    std::string file;
    int32_t line = 0;    // 0 if it is not known
    int32_t offset = 0;  // tells the branches of one line apart
    Kind kind = Kind::kIf;
    bool constant = false;  // constants decided it in every program that ran
    Way taken;              // the condition held, or the loop began an iteration
    Way skipped;
    FLOWVERIFY_FIELDS(file, line, offset, kind, constant, taken, skipped)
  };
  std::vector<Line> lines;
  std::vector<Branch> branches;
  FLOWVERIFY_FIELDS(lines, branches)
};

struct Case {
  std::string name;
  int32_t ranks = 0;
  Verdict verdict = Verdict::kPass;  // a case that finds just what it expects passes, though its stages fail
  std::string first_bad_stage;       // empty if none fails
  std::vector<FindingKind> expected;
  std::vector<std::string> notes;  // one line each, such as an expected finding that did not come
  std::string input_error;         // why the case could not be run
  std::string command;             // reproduces it
  double seconds = 0;
  std::vector<File> sources;  // named as sites name them, so that reports can show their lines
  std::vector<Stage> stages;
  std::vector<SkippedStage> skipped_stages;  // in their order
  std::optional<Blame> blame;
  std::vector<std::string> prints;  // the kernel's own, as they are shown, and then the notes on them
  Exploration exploration;
  Coverage coverage;

  // For `replay`.
  std::vector<Setting> settings;
  std::vector<File> files;
  std::vector<Input> inputs;
  FLOWVERIFY_FIELDS(name, ranks, verdict, first_bad_stage, expected, notes, input_error, command, seconds,
                    sources, stages, skipped_stages, blame, prints, exploration, coverage, settings, files,
                    inputs)
};

// A combination of a sweep that its program does not allow.
struct Skipped {
  std::string name;
  std::string reason;
  FLOWVERIFY_FIELDS(name, reason)
};

struct Results {
  Verdict verdict = Verdict::kPass;
  int32_t ranks = 0;
  double seconds = 0;
  std::vector<Setting> settings;  // the options and the versions of this program and its libraries
  std::vector<Case> cases;
  std::vector<Skipped> skipped;
  std::vector<std::string> warnings;  // that belong to no one case, one line each
  FLOWVERIFY_FIELDS(verdict, ranks, seconds, settings, cases, skipped, warnings)
};

const Stage* stage_named(const Case& owner, std::string_view name);  // or null

// The stage that holds this one's comparisons, times and traffic: itself, or its `same_as`.
const Stage& stage_that_ran(const Case& owner, const Stage& stage);

// The search behind a stage's verdict: its own, or else that of its `same_as`.
const Schedules& schedules_of(const Case& owner, const Stage& stage);
bool is_sampled(const Case& owner);  // some stage of it is

// The overall error of each float output against its golden: the worst of all ranks and launches.
struct OverallError {
  std::string tensor;
  double rms = 0;
};
std::vector<OverallError> overall_errors(const Stage& stage);  // of one that ran

Verdict verdict_of_rank(const Stage& stage, int rank);
const Operation* operation_of(const Stage& stage, ir::StatementId statement);  // or null

}  // namespace flowverify::results
