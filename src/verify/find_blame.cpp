#include "verify/find_blame.h"

#include <algorithm>

#include "compare/blame.h"
#include "fabric/lockstep.h"
#include "frontend/changes.h"
#include "trace/scopes.h"
#include "verify/verdicts.h"

namespace flowverify::verify {
namespace {

// A step of one rank that could be blamed. Rank 0 chooses among those of all ranks.
struct Candidate {
  enum class Kind : uint8_t { kOutput, kPut, kWindowRead, kDifference, kSiteOfFinding };  // best first
  Kind kind = Kind::kOutput;
  int32_t time = 0;
  results::Blame blame;
  FLOWVERIFY_FIELDS(kind, time, blame)
};

Candidate candidate_at(const Execution& run, Candidate::Kind kind, const compare::StatementRun& step,
                       const std::string& detail) {
  const ir::Program& program = *run.program;
  const trace::Trace& trace = run.trace();
  Candidate candidate{kind,
                      step.event < std::ssize(trace.events) ? trace.events[step.event].time : 0,
                      {.statement = step.statement,
                       .site = site_of(program, trace, step.statement, step.scope),
                       .detail = detail}};
  const trace::ScopeId call = call_around(program, trace, step.scope);
  if (call == ir::kNone) return candidate;
  candidate.blame.body = body_called(program, trace, call).name;
  candidate.blame.call = 0;
  for (trace::ScopeId scope = 0; scope < call; ++scope) {
    if (call_around(program, trace, scope) == scope &&
        body_called(program, trace, scope).name == candidate.blame.body) {
      ++candidate.blame.call;
    }
  }
  return candidate;
}

std::vector<Candidate> candidates_of(const compare::Suspects& suspects, const Execution& run,
                                     const Site& site_of_finding) {
  std::vector<Candidate> candidates;
  const auto add = [&](Candidate::Kind kind, const std::optional<compare::Suspect>& suspect) {
    if (suspect) candidates.push_back(candidate_at(run, kind, suspect->step, suspect->detail));
  };
  const bool came_from_peer = suspects.behind_output && suspects.behind_output->reads_window;
  add(came_from_peer ? Candidate::Kind::kWindowRead : Candidate::Kind::kOutput, suspects.behind_output);
  add(Candidate::Kind::kPut, suspects.behind_put);
  add(Candidate::Kind::kDifference, suspects.behind_difference);

  const trace::Trace& trace = run.trace();
  for (trace::EventId id = 0; id < std::ssize(trace.events) && site_of_finding.rank == trace.rank; ++id) {
    const trace::Event& event = trace.events[id];
    if (event.statement == ir::kNone ||
        run.program->statements[event.statement].where.line != site_of_finding.line)
      continue;
    if (site_of(*run.program, trace, event.statement, event.scope).context != site_of_finding.context)
      continue;
    candidates.push_back(
        candidate_at(run, Candidate::Kind::kSiteOfFinding, {id, event.statement, event.scope}, ""));
    break;
  }
  return candidates;
}

// A call that went wrong is nearer the cause than the kernel's outputs are.
trace::EventId writer_of_wrong_element(const std::vector<compare::Mismatch>& mismatches) {
  trace::EventId event = ir::kNone;
  for (const compare::Mismatch& mismatch : mismatches) {
    if (mismatch.writer && (event == ir::kNone || mismatch.argument == ir::kNone))
      event = mismatch.writer->event;
  }
  return event;
}

results::Operation* operation_at(results::Stage& stage, ir::StatementId statement) {
  const results::Operation* found = operation_of(stage, statement);
  return found != nullptr ? &stage.operations[found - stage.operations.data()] : nullptr;
}

void apply_marks(const std::vector<std::vector<compare::OperationMark>>& by_rank, results::Stage& stage) {
  for (const std::vector<compare::OperationMark>& marks : by_rank) {
    for (const compare::OperationMark& mark : marks) {
      results::Operation* operation = operation_at(stage, mark.statement);
      if (operation == nullptr || (operation->statistics && mark.match <= operation->match)) continue;
      operation->match = mark.match;
      operation->statistics = mark.statistics;
    }
  }
}

results::Blame choose(const std::vector<std::vector<Candidate>>& by_rank, const Site& site_of_finding,
                      results::Stage& stage) {
  std::vector<Candidate> candidates;
  for (const std::vector<Candidate>& own : by_rank)
    candidates.insert(candidates.end(), own.begin(), own.end());
  // What was sent matters only if something wrong was then read from a window.
  if (std::none_of(candidates.begin(), candidates.end(), [](const Candidate& candidate) {
        return candidate.kind == Candidate::Kind::kWindowRead;
      })) {
    std::erase_if(candidates,
                  [](const Candidate& candidate) { return candidate.kind == Candidate::Kind::kPut; });
  }
  const auto best =
      std::min_element(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
        return std::pair(a.kind, a.time) < std::pair(b.kind, b.time);
      });
  if (best == candidates.end()) return {.site = site_of_finding};
  results::Blame blame = best->blame;
  results::Operation* operation = operation_at(stage, blame.statement);
  if (best->kind == Candidate::Kind::kSiteOfFinding || operation == nullptr) {
    blame.statement = ir::kNone;
  } else {
    blame.operation = operation->opcode;
    operation->match = results::Match::kFail;
  }
  return blame;
}

std::shared_ptr<const ir::Program> with_provenance(fabric::Fabric& fabric, const ir::Program& program) {
  auto whole = std::make_shared<ir::Program>(program);
  whole->provenance = fabric::from_root(fabric, [&] { return program.provenance; });
  return whole;
}

}  // namespace

results::Blame find_blame(const Executor& executor, const cases::Plan& plan,
                          const std::shared_ptr<const ir::Program>& good, CheckedStage& bad) {
  fabric::Fabric& fabric = executor.fabric;
  const auto earlier = with_provenance(fabric, *good);
  const auto later = with_provenance(fabric, *bad.run.program);
  compare::Counterparts counterparts(plan.tolerances(), *earlier, *later);
  executor.run(earlier, {&counterparts}, bad.run.steering);
  compare::SuspectFinder finder(*later, counterparts, writer_of_wrong_element(bad.mismatches));
  executor.run(later, {&finder}, bad.run.steering);

  const Site site = fabric::from_root(fabric, [&] {
    const std::vector<Site>& sites = first_error(bad.result).sites;
    return sites.empty() ? Site{} : sites.front();
  });
  apply_marks(fabric::to_root(fabric, finder.marks()), bad.result);
  results::Blame blame =
      choose(fabric::to_root(fabric, candidates_of(finder.suspects(), bad.run, site)), site, bad.result);
  if (fabric.rank() == 0)
    blame.changes = frontend::describe_changes(*earlier, *later, first_error(bad.result), blame.site);
  return blame;
}

}  // namespace flowverify::verify
