// A pass may make values that the stage before never had, such as partial sums, and be right. So an operation
// is blamed only if a wrong element comes from it through results that are all unlike the good stage's.

#include "verify/blame.h"

#include <algorithm>
#include <map>

#include "verify/agreement.h"
#include "verify/capture.h"
#include "verify/counterparts.h"

namespace flowverify::verify {
namespace {

// Which bytes of memory hold values that come from a suspect. Of several, the lowest number counts.
class Taint {
 public:
  std::optional<size_t> of(const View& view) const {
    std::optional<size_t> earliest;
    for_each_span(view, [&](uintptr_t begin, uintptr_t end) {
      for (auto span = spans_.upper_bound(begin); span != spans_.end() && span->second.begin < end; ++span) {
        earliest = std::min(earliest.value_or(span->second.suspect), span->second.suspect);
      }
    });
    return earliest;
  }

  void set(const View& view, std::optional<size_t> suspect) {
    if (!suspect && spans_.empty()) return;
    for_each_span(view, [&](uintptr_t begin, uintptr_t end) {
      for (auto span = spans_.upper_bound(begin); span != spans_.end() && span->second.begin < end;) {
        if (span->second.begin < begin) spans_[begin] = span->second;
        span->second.begin = end;
        span = span->first <= end ? spans_.erase(span) : spans_.end();
      }
      if (suspect) spans_[end] = {begin, *suspect};
    });
  }

 private:
  struct Span {
    uintptr_t begin;
    size_t suspect;
  };

  template <class Visit>
  static void for_each_span(const View& view, Visit visit) {
    const auto base = reinterpret_cast<uintptr_t>(view.data);
    const size_t size = size_of(view.type);
    interp::for_each_stretch({0, view.shape, view.strides}, [&](int64_t first, int64_t count) {
      visit(base + first * size, base + (first + count) * size);
    });
  }

  std::map<uintptr_t, Span> spans_;  // by their ends
};

struct Suspect {
  Writer step;
  std::string detail;
  bool reads_window = false;
};

struct OperationMark {
  ir::StatementId statement = ir::kNone;
  results::Match match = results::Match::kNotCompared;
  results::Statistics statistics;
};

bool reads_window(const ir::Program& program, const ir::Statement& statement) {
  const auto* compute = std::get_if<ir::Compute>(&statement.action);
  if (compute == nullptr) return !regions_written(statement).empty();  // a get
  return std::any_of(compute->inputs.begin(), compute->inputs.end(), [&](const ir::Operand& input) {
    const auto* region = std::get_if<ir::Region>(&input);
    return region != nullptr && program.buffers[region->buffer].kind == ir::Buffer::Kind::kWindow;
  });
}

// Watches the bad stage run.
class Detective final : public interp::Observer {
 public:
  Detective(const ir::Program& program, Counterparts& good, trace::EventId wrote_wrong_element)
      : program_(program), good_(good), wrote_wrong_element_(wrote_wrong_element) {}

  bool wants(ir::StatementId) const override { return true; }

  void saw(const interp::Step& step, const trace::Trace& so_far) override {
    Likeness likeness = good_.judge(step, so_far);
    const bool wrote_it = step.event == wrote_wrong_element_;
    std::optional<size_t> source;
    for (const View& input : step.inputs) {
      if (likeness.kind == Likeness::Kind::kSame) break;
      if (const auto tainted = taint_.of(input)) source = std::min(source.value_or(*tainted), *tainted);
    }
    if (!source && (likeness.kind >= Likeness::Kind::kUnlike || wrote_it)) {
      source = suspects_.size();
      suspects_.push_back(
          {{step.event, step.statement, step.scope},
           likeness.detail.empty() ? "it writes the wrong element" : std::move(likeness.detail),
           reads_window(program_, program_.statements[step.statement])});
    }
    for (const interp::Step::Result& result : step.results) taint_.set(result.view, source);
    if (wrote_it) behind_output = suspects_[*source];
    if (source && step.results.empty() && !behind_put) behind_put = suspects_[*source];
    if (source && likeness.kind == Likeness::Kind::kDiffers && !behind_difference)
      behind_difference = suspects_[*source];
    mark(step, likeness.kind);
  }

  std::optional<Suspect> behind_output;      // where the wrong element comes from
  std::optional<Suspect> behind_put;         // the first unlike data that this rank sends
  std::optional<Suspect> behind_difference;  // the first result that surely differs
  std::map<ir::StatementId, OperationMark> marks;

 private:
  void mark(const interp::Step& step, Likeness::Kind kind) {
    using results::Match;
    const Match match = kind == Likeness::Kind::kSame      ? Match::kPass
                        : kind == Likeness::Kind::kDiffers ? Match::kFail
                                                           : Match::kNotCompared;
    const auto [entry, is_new] = marks.try_emplace(step.statement);
    const std::vector<View> values = values_of(step);
    if (values.empty() || (!is_new && match <= entry->second.match)) return;
    entry->second = {step.statement, match, compare::summarize(as_dense(values[0]).view)};
  }

  const ir::Program& program_;
  Counterparts& good_;
  trace::EventId wrote_wrong_element_;
  Taint taint_;
  std::vector<Suspect> suspects_;
};

// A step of one rank that could be blamed.
struct Lead {
  enum class Kind : uint8_t { kOutput, kPut, kWindowRead, kDifference, kSiteOfFinding };  // best first
  Kind kind = Kind::kOutput;
  int32_t round = 0;
  results::Blame blame;
  FLOWVERIFY_FIELDS(kind, round, blame)
};

Lead lead_to(const Execution& run, Lead::Kind kind, const Writer& step, const std::string& detail) {
  const ir::Program& program = *run.program;
  const trace::Trace& trace = run.trace();
  Lead lead{kind,
            step.event < std::ssize(trace.events) ? trace.events[step.event].round : 0,
            {.statement = step.statement,
             .site = site_of(program, trace, step.statement, step.scope),
             .detail = detail}};
  const trace::ScopeId call = call_around(program, trace, step.scope);
  if (call == ir::kNone) return lead;
  lead.blame.body = body_called(program, trace, call).name;
  lead.blame.call = 0;
  for (trace::ScopeId scope = 0; scope < call; ++scope) {
    if (call_around(program, trace, scope) == scope &&
        body_called(program, trace, scope).name == lead.blame.body) {
      ++lead.blame.call;
    }
  }
  return lead;
}

std::vector<Lead> leads_of(const Detective& detective, const Execution& run, const Site& site_of_finding) {
  std::vector<Lead> leads;
  const auto add = [&](Lead::Kind kind, const std::optional<Suspect>& suspect) {
    if (suspect) leads.push_back(lead_to(run, kind, suspect->step, suspect->detail));
  };
  const bool came_from_afar = detective.behind_output && detective.behind_output->reads_window;
  add(came_from_afar ? Lead::Kind::kWindowRead : Lead::Kind::kOutput, detective.behind_output);
  add(Lead::Kind::kPut, detective.behind_put);
  add(Lead::Kind::kDifference, detective.behind_difference);

  const trace::Trace& trace = run.trace();
  for (trace::EventId id = 0; id < std::ssize(trace.events) && site_of_finding.rank == trace.rank; ++id) {
    const trace::Event& event = trace.events[id];
    if (event.statement == ir::kNone ||
        run.program->statements[event.statement].where.line != site_of_finding.line)
      continue;
    if (describe_scope(*run.program, trace, event.scope) != site_of_finding.context) continue;
    leads.push_back(lead_to(run, Lead::Kind::kSiteOfFinding, {id, event.statement, event.scope}, ""));
    break;
  }
  return leads;
}

const Finding& first_error(const results::Stage& stage) {
  return std::find_if(stage.findings.begin(), stage.findings.end(),
                      [](const results::Judged& judged) {
                        return judged.severity == Severity::kError &&
                               judged.standing != results::Judged::Standing::kWaived;
                      })
      ->finding;
}

// A call that went wrong is nearer the cause than the kernel's outputs are.
trace::EventId writer_of_wrong_element(const std::vector<Mismatch>& mismatches) {
  trace::EventId event = ir::kNone;
  for (const Mismatch& mismatch : mismatches) {
    if (mismatch.writer && (event == ir::kNone || mismatch.argument == ir::kNone))
      event = mismatch.writer->event;
  }
  return event;
}

results::Operation* operation_at(results::Stage& stage, ir::StatementId statement) {
  const results::Operation* found = operation_of(stage, statement);
  return found != nullptr ? &stage.operations[found - stage.operations.data()] : nullptr;
}

void apply_marks(const std::vector<std::vector<OperationMark>>& by_rank, results::Stage& stage) {
  for (const std::vector<OperationMark>& marks : by_rank) {
    for (const OperationMark& mark : marks) {
      results::Operation* operation = operation_at(stage, mark.statement);
      if (operation == nullptr || (operation->statistics && mark.match <= operation->match)) continue;
      operation->match = mark.match;
      operation->statistics = mark.statistics;
    }
  }
}

results::Blame choose(const std::vector<std::vector<Lead>>& by_rank, const Site& site_of_finding,
                      results::Stage& stage) {
  std::vector<Lead> leads;
  for (const std::vector<Lead>& own : by_rank) leads.insert(leads.end(), own.begin(), own.end());
  // What was sent matters only if something wrong was then read from a window.
  if (std::none_of(leads.begin(), leads.end(),
                   [](const Lead& lead) { return lead.kind == Lead::Kind::kWindowRead; })) {
    std::erase_if(leads, [](const Lead& lead) { return lead.kind == Lead::Kind::kPut; });
  }
  const auto best = std::min_element(leads.begin(), leads.end(), [](const Lead& a, const Lead& b) {
    return std::pair(a.kind, a.round) < std::pair(b.kind, b.round);
  });
  if (best == leads.end()) return {.site = site_of_finding};
  results::Blame blame = best->blame;
  results::Operation* operation = operation_at(stage, blame.statement);
  if (best->kind == Lead::Kind::kSiteOfFinding || operation == nullptr) {
    blame.statement = ir::kNone;
  } else {
    blame.operation = operation->opcode;
    operation->match = results::Match::kFail;
  }
  return blame;
}

std::shared_ptr<const ir::Program> with_provenance(fabric::Fabric& fabric, const ir::Program& program) {
  auto whole = std::make_shared<ir::Program>(program);
  whole->provenance = from_root(fabric, [&] { return program.provenance; });
  return whole;
}

}  // namespace

results::Blame find_blame(const Executor& executor, const Plan& plan,
                          const std::shared_ptr<const ir::Program>& good, CheckedStage& bad) {
  fabric::Fabric& fabric = executor.fabric;
  const auto earlier = with_provenance(fabric, *good);
  const auto later = with_provenance(fabric, *bad.run.program);
  Counterparts counterparts(plan, *earlier, *later);
  executor.run(earlier, {&counterparts});
  Detective detective(*later, counterparts, writer_of_wrong_element(bad.mismatches));
  executor.run(later, {&detective});

  const Site site = from_root(fabric, [&] {
    const std::vector<Site>& sites = first_error(bad.result).sites;
    return sites.empty() ? Site{} : sites.front();
  });
  std::vector<OperationMark> marks;
  marks.reserve(detective.marks.size());
  for (const auto& entry : detective.marks) marks.push_back(entry.second);
  apply_marks(to_root(fabric, marks), bad.result);
  return choose(to_root(fabric, leads_of(detective, bad.run, site)), site, bad.result);
}

}  // namespace flowverify::verify
