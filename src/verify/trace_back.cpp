// Each rank keeps a journal of a second run. Rank 0 walks the histories, and asks the others for each level.

#include "verify/trace_back.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compare/history/wording.h"
#include "compare/lookalike.h"
#include "fabric/lockstep.h"
#include "verify/journals.h"

namespace flowverify::verify {
namespace {

constexpr size_t kMostTraced = 3;
constexpr size_t kRightRanksCompared = 4;
constexpr int kMostRunsForValues = 3;

// A finding to trace.
struct Lead {
  size_t finding = 0;
  Site site;  // at which never-written data was reported
  int rank = 0;
  int argument = ir::kNone;  // kNone for never-written data. The members after it are as in a Mismatch
  int launch = 0;
  int64_t element = 0;
  bool inherited = false;
  FLOWVERIFY_FIELDS(finding, site, rank, argument, launch, element, inherited)
};

// What one rank knows of a lead.
struct Clue {
  std::optional<compare::Cell> cell;           // its own element, or on the lead's rank the never-written one
  std::optional<compare::WrongElement> wrong;  // if that is
  double rtol = 0;
  bool has_golden = false;
  compare::WrongStretch stretch;  // only on the lead's rank
  FLOWVERIFY_FIELDS(cell, wrong, rtol, has_golden, stretch)
};

std::vector<Lead> leads_in(const std::vector<results::Judged>& findings,
                           std::span<const compare::Mismatch> mismatches) {
  std::vector<Lead> leads;
  for (size_t i = 0; i < findings.size() && leads.size() < kMostTraced; ++i) {
    const Finding& finding = findings[i].finding;
    if (findings[i].standing == results::Judged::Standing::kWaived) continue;
    if (finding.kind == FindingKind::kUninitializedRead && !finding.sites.empty())
      leads.push_back({i, finding.sites.front(), finding.sites.front().rank});
    const auto mismatch = std::ranges::find_if(mismatches, [&](const compare::Mismatch& one) {
      return one.argument != ir::kNone && one.finding.message == finding.message;
    });
    if (mismatch != mismatches.end())
      leads.push_back({i,
                       {},
                       mismatch->rank,
                       mismatch->argument,
                       mismatch->launch,
                       mismatch->element,
                       mismatch->inherited});
  }
  return leads;
}

compare::Cell cell_of_output(const ir::Program& program, const Lead& lead, int rank, DType type) {
  const int32_t same = program.arguments[lead.argument].same_as;
  return {.memory = {program.arguments[same == ir::kNone ? lead.argument : same].buffer, lead.launch, rank},
          .byte = lead.element * static_cast<int64_t>(size_of(type)),
          .type = type};
}

Clue clue_to_unwritten(const TraceBackInputs& inputs, const Lead& lead, const compare::Journal& journal) {
  const ir::Program& program = *inputs.run.program;
  for (const auto& [actor, cell] : journal.sinks()) {
    const Site site = site_of(program, inputs.run.trace(), actor.statement, actor.scope);
    if (site.rank == lead.rank && site.line == lead.site.line && site.file == lead.site.file &&
        site.calls == lead.site.calls)
      return {cell};
  }
  return {};
}

Clue clue_to_wrong(const TraceBackInputs& inputs, const Lead& lead) {
  const int rank = inputs.executor.fabric.rank();
  const std::optional<compare::Golden>& golden = inputs.data.goldens[lead.launch][lead.argument];
  Clue clue{
      .cell = cell_of_output(*inputs.run.program, lead, rank, inputs.plan.arguments[lead.argument].type),
      .has_golden = golden && lead.element < golden->values.view.count()};
  for (const compare::Mismatch& mismatch : inputs.own) {
    if (mismatch.argument != lead.argument || (rank == lead.rank && mismatch.inherited != lead.inherited))
      continue;
    for (const auto& [launch, pairing] : mismatch.wrong) {
      if (launch != lead.launch || clue.wrong) continue;
      compare::for_each_wrong(pairing, [&](const compare::WrongElement& wrong) {
        if (wrong.index == lead.element) clue.wrong = wrong;
      });
      clue.rtol = is_float(pairing.got.type) ? pairing.tolerance.rtol : 0;
      if (rank == lead.rank && golden && pairing.want.data == golden->values.view.data)
        clue.stretch = compare::wrong_stretch_around(pairing, lead.element);
    }
  }
  return clue;
}

// Collective. On rank 0, a note if the wrong values are right somewhere else.
std::optional<std::string> find_lookalike(const TraceBackInputs& inputs, const Lead& lead,
                                          const compare::WrongStretch& own) {
  fabric::Fabric& fabric = inputs.executor.fabric;
  Bytes bytes = encode(own);
  fabric.broadcast(bytes, lead.rank);
  const auto stretch = decode<compare::WrongStretch>(bytes);
  const auto name_at = [&](int launch, int64_t first) {
    return compare::stretch_name(inputs.plan.arguments[lead.argument].name,
                                 inputs.run.arguments[launch][lead.argument].view.shape, first,
                                 std::ssize(stretch.values));
  };
  // The nearest is the one to tell of: in the same launch, then in the same place, then on the same rank.
  std::pair<int, std::string> nearest{INT32_MAX, ""};
  for (int launch = 0; launch <= lead.launch; ++launch) {
    const std::optional<compare::Golden>& golden = inputs.data.goldens[launch][lead.argument];
    const std::optional<int64_t> first =
        golden ? compare::find_stretch(stretch, golden->values.view) : std::nullopt;
    if (!first) continue;
    const bool is_moved = *first != stretch.first;
    const bool is_foreign = fabric.rank() != lead.rank;
    const int distance = (launch != lead.launch ? 4 : 0) + (is_moved ? 2 : 0) + (is_foreign ? 1 : 0);
    if (distance == 0 || distance > nearest.first) continue;
    std::vector<std::string> place;
    if (is_moved) place.push_back("of " + name_at(launch, *first));
    if (is_foreign) place.push_back(fmt::format("{} rank {}", is_moved ? "on" : "of", fabric.rank()));
    if (launch != lead.launch)
      place.push_back(fmt::format("{} launch {}", place.empty() ? "of" : "in", launch));
    nearest = {distance, fmt::to_string(fmt::join(place, " "))};
  }
  const std::string subject =
      fabric.rank() == lead.rank && !stretch.values.empty() ? name_at(lead.launch, stretch.first) : "";
  const auto all = fabric::to_root(fabric, std::pair(nearest, subject));
  if (fabric.rank() != 0) return std::nullopt;
  const auto& [distance, place] =
      std::ranges::min_element(all, {}, [](const auto& one) { return one.first.first; })->first;
  if (place.empty()) return std::nullopt;
  return fmt::format("{} equals the golden {}", all[lead.rank].second, place);
}

// Rank 0's part.
class Tracer {
 public:
  Tracer(const TraceBackInputs& inputs, Journals& journals) : inputs_(inputs), journals_(journals) {}

  // `clues` has one from each rank.
  void trace(const Lead& lead, const std::vector<Clue>& clues, Finding& finding) {
    const Clue& clue = clues[lead.rank];
    if (!clue.cell || (lead.argument != ir::kNone && !clue.wrong)) return;
    const compare::SiteOf site_of = [&](const interp::Actor& actor) { return journals_.site_of(actor); };
    for (int runs = 0;; ++runs) {
      compare::History history = journals_.history(Journals::kKernel);
      std::optional<compare::History> reference;
      const compare::History::Id node = history.find(*clue.cell);
      if (history[node].kind == compare::Link::Kind::kUnknown) {
        finding.notes.emplace_back("the run is too long for this to be traced back");
        return;
      }
      // The finding of the never-written data tells its story.
      if (lead.argument != ir::kNone && history[node].is_unwritten && history[node].is_written() &&
          has_traced_unwritten_)
        return;
      Finding told = finding;
      tell(history,
           clue.wrong ? diagnose_wrong(history, inquiry_of(lead, clues, history, reference), site_of)
                      : diagnose_unwritten(history, node, site_of),
           site_of, told);
      const bool reference_lacks = reference && reference->lacks_values();
      if (runs == kMostRunsForValues || (!history.lacks_values() && !reference_lacks)) {
        finding = std::move(told);
        break;
      }
      if (history.lacks_values()) journals_.run_again(Journals::kKernel);
      if (reference_lacks) journals_.run_again(Journals::kReference);
    }
    has_traced_unwritten_ = has_traced_unwritten_ || lead.argument == ir::kNone;
  }

 private:
  compare::Inquiry inquiry_of(const Lead& lead, const std::vector<Clue>& clues, compare::History& history,
                              std::optional<compare::History>& reference) {
    const Clue& clue = clues[lead.rank];
    compare::Inquiry inquiry{history.find(*clue.cell), clue.wrong->got, clue.wrong->want, clue.wrong->allowed,
                             clue.rtol};
    std::vector<compare::Cell> right;
    for (const Clue& other : clues) {
      if (other.has_golden && !other.wrong && right.size() < kRightRanksCompared)
        right.push_back(*other.cell);
    }
    inquiry.right = history.find(right);

    const cases::Plan& plan = inputs_.plan;
    if (!plan.reference || !plan.arguments[lead.argument].in_reference ||
        !inputs_.data.why_no_reference.empty() || history[inquiry.node].is_unwritten)
      return inquiry;
    reference.emplace(journals_.history(Journals::kReference));
    inquiry.in_reference = reference->find(cell_of_output(*plan.reference, lead, lead.rank, clue.cell->type));
    // A golden from a file, or an earlier stage, may be what the element was held to.
    if ((*reference)[inquiry.in_reference].value.value_or(inquiry.want) == inquiry.want)
      inquiry.reference = &*reference;
    return inquiry;
  }

  const TraceBackInputs& inputs_;
  Journals& journals_;
  bool has_traced_unwritten_ = false;
};

}  // namespace

bool trace_back(const TraceBackInputs& inputs, std::vector<results::Judged>& findings) {
  fabric::Fabric& fabric = inputs.executor.fabric;
  const std::vector<Lead> leads = fabric::from_root(fabric, [&] { return leads_in(findings, inputs.all); });
  if (leads.empty()) return false;

  Journals journals(inputs.executor, inputs.run, inputs.plan.reference ? &*inputs.plan.reference : nullptr);
  std::vector<std::vector<Clue>> clues;
  for (const Lead& lead : leads) {
    if (lead.argument == ir::kNone) {
      clues.push_back(fabric::to_root(fabric, clue_to_unwritten(inputs, lead, journals.of_kernel())));
      continue;
    }
    Clue clue = clue_to_wrong(inputs, lead);
    if (std::optional<std::string> note = find_lookalike(inputs, lead, std::exchange(clue.stretch, {})))
      findings[lead.finding].finding.notes.push_back(std::move(*note));
    clues.push_back(fabric::to_root(fabric, clue));
  }
  journals.consult([&] {
    Tracer tracer(inputs, journals);
    for (size_t i = 0; i < leads.size(); ++i)
      tracer.trace(leads[i], clues[i], findings[leads[i].finding].finding);
  });
  return true;
}

}  // namespace flowverify::verify
