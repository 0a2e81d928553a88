#include "harness.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "check/analysis.h"
#include "check/help/trials.h"
#include "check/order/happens_before.h"
#include "check/search.h"
#include "check/spread/proof.h"
#include "frontend/fv/compile.h"

namespace flowverify::check {

namespace {

std::vector<trace::Trace> traces_of(const ir::Program& program, int launch_count,
                                    const trace::Steering& steering) {
  std::vector<trace::Trace> traces(program.ranks);
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
    std::vector<interp::Arguments> launches(launch_count);
    for (interp::Arguments& arguments : launches) {
      for (const ir::Argument& argument : program.arguments)
        arguments.push_back(zero_tensor(program.buffers[argument.buffer].type, Dims(argument.shape)));
    }
    traces[fabric.rank()] = interp::run(program, launches, fabric, {.steering = steering}).trace;
  });
  return traces;
}

// Adds a bare finding for each pair of lines that a race stands for and does not show.
void add_unshown_pairs(std::span<const Cause> causes, std::vector<Finding>& findings) {
  for (const Cause& cause : causes) {
    if (!cause.races.has_several_pairs()) continue;
    const std::vector<Site>& sites = cause.example.sites;
    std::set<std::pair<int, int>> told{std::minmax({sites.at(0).line, sites.size() > 1 ? sites[1].line : 0})};
    for (const RacingPair& pair : cause.races.pairs) {
      const auto [first, second] = pair.lines();
      if (told.emplace(first.line, second.line).second)
        findings.push_back({FindingKind::kRace, "not shown", {{.line = first.line}, {.line = second.line}}});
    }
  }
  note_consequences(findings);
}

}  // namespace

Traced run_text(std::string_view text, int ranks) {
  fv::Compiled compiled = fv::compile(text, "test.fv", {.ranks = ranks});
  std::vector<trace::Trace> traces = traces_of(compiled.kernel, compiled.launches, {});
  return {std::move(compiled.kernel), std::move(traces)};
}

Searched search_text(std::string_view text, int ranks, int64_t budget, int shares) {
  const fv::Compiled compiled = fv::compile(text, "test.fv", {.ranks = ranks});
  return search_program(compiled.kernel, compiled.launches, budget, shares);
}

Searched search_program(const ir::Program& program, int launches, int64_t budget, int shares) {
  constexpr size_t kRunsSpread = 2;
  ScheduleSearch search(budget);
  Searched searched;
  for (std::optional<trace::Steering> steering = trace::Steering(); steering;) {
    const std::vector<trace::Trace> traces = traces_of(program, launches, *steering);
    Analysis analysis = analyse_whole(program, traces, search.contended());
    if (shares > 1 && searched.steps.size() < kRunsSpread) {
      Spread spread = analyse_in_shares(program, traces, shares, search.contended());
      searched.depends_on_shares |=
          !agree(spread.analysis, analysis) || !has_only_true_links(program, traces, shares);
      analysis = std::move(spread.analysis);
      searched.steps.push_back(spread.step);
    }
    std::vector<Finding> findings = findings_for(analysis.causes);
    note_choices(analysis.choices, *steering, findings);
    if (has_error(findings) || has(findings, FindingKind::kUnsupported) || searched.findings.empty()) {
      searched.findings = std::move(findings);
      searched.causes = std::move(analysis.causes);
    }
    search.add(std::move(analysis.choices));
    steering = has_error(searched.findings) ? search.stop() : search.next();
  }
  searched.explored = search.explored();
  searched.why_incomplete = search.why_incomplete();
  searched.complete = searched.why_incomplete.empty();
  return searched;
}

std::vector<Finding> helped_findings(std::string_view text, int ranks) {
  const fv::Compiled compiled = fv::compile(text, "test.fv", {.ranks = ranks});
  Searched searched = search_program(compiled.kernel, compiled.launches);
  std::vector<Finding*> findings;
  findings.reserve(searched.findings.size());
  for (Finding& finding : searched.findings) findings.push_back(&finding);
  add_help(compiled.kernel, searched.causes, findings,
           [&](const ir::Program& program, const trace::Steering& steering,
               std::span<const trace::CounterId> contended) {
             const std::vector<trace::Trace> traces = traces_of(program, compiled.launches, steering);
             TrialResult result{traces.front().ending};
             if (result.ending == trace::Ending::kFinished)
               result.analysis = analyse_whole(program, traces, contended);
             return result;
           });
  return std::move(searched.findings);
}

Analysis analyse_whole(const ir::Program& program, std::span<const trace::Trace> traces,
                       std::span<const trace::CounterId> contended) {
  std::vector<trace::Trace> condensed;
  for (const trace::Trace& trace : traces) condensed.push_back(condense(trace));
  return *combine({analyse(program, condensed, {}, contended)});
}

Spread analyse_in_shares(const ir::Program& program, std::span<const trace::Trace> traces, int shares,
                         std::span<const trace::CounterId> contended) {
  std::vector<verify::JointAnalysis> ranks(traces.size());
  fabric::run_in_process(program.ranks, [&](fabric::Fabric& fabric) {
    ranks[fabric.rank()] = verify::analyse_jointly(fabric, program, traces[fabric.rank()],
                                                   {.contended = contended, .shares = shares});
  });
  Spread spread = std::move(ranks.front());
  for (const Spread& rank : ranks) spread.most_bytes = std::max(spread.most_bytes, rank.most_bytes);
  return spread;
}

bool agree(const Analysis& a, const Analysis& b) {
  const auto is_same = [](const Cause& x, const Cause& y) { return x.key == y.key && x.ranks == y.ranks; };
  return a.choices.contended != b.choices.contended ||
         (std::ranges::equal(a.causes, b.causes, is_same) &&
          a.choices.alternatives.size() == b.choices.alternatives.size());
}

bool has_only_true_links(const ir::Program& program, std::span<const trace::Trace> traces, int shares) {
  if (traces.front().ending != trace::Ending::kFinished) return true;
  const EventGraph graph(traces);
  const Counters counters(graph);
  Order order(program, graph, &counters);
  const auto is_true = [&](const Link& link) {
    const Node wait = graph.node(link.to);
    const Node from = graph.node(link.from);
    if (link.kind == Link::Kind::kSameGate) return order.happens_before(gate_of(from), wait);
    return std::ranges::all_of(
        link.kind == Link::Kind::kLanded ? std::span(&from, 1) : order.starts_after(from),
        [&](Node node) { return order.happens_before(node, gate_of(wait)); });
  };
  const Division division{.for_proof = {program.ranks, std::min(shares, program.ranks)}};
  std::vector<std::vector<Link>> links(traces.size());
  for (int round = 0; round < 2; ++round) {
    std::vector<std::vector<Slice>> slices(division.for_proof.count);
    for (const trace::Trace& trace : traces) {
      Slicer(trace, division, Purpose::kLinks, std::exchange(links[trace.rank], {}))
          .cut(0, 1, [&](int32_t share, const Slice& slice) { slices[share].push_back(slice); });
    }
    for (int32_t share = 0; share < division.for_proof.count; ++share) {
      const SlicedRun run(program.ranks, std::move(slices[share]));
      for (const Link& link : find_links(program, run, division.for_proof, share).links) {
        if (!is_true(link)) return false;
        links[link.to.rank].push_back(link);
      }
    }
  }
  return true;
}

std::vector<Finding> findings_of(const ir::Program& program, std::span<const trace::Trace> traces,
                                 int shares) {
  const Analysis analysis =
      shares == 1 ? analyse_whole(program, traces) : analyse_in_shares(program, traces, shares).analysis;
  const bool has_choices = !analysis.choices.alternatives.empty() || !analysis.choices.why_more.empty();
  std::vector<Finding> findings = findings_for(analysis.causes);
  add_unshown_pairs(analysis.causes, findings);
  if (has_choices) findings.push_back({FindingKind::kUnsupported, "the run has choices"});
  return findings;
}

std::vector<Finding> findings_of(std::string_view text, int ranks) {
  const Traced run = run_text(text, ranks);
  return findings_of(run.program, run.traces);
}

bool has(std::span<const Finding> findings, FindingKind kind) {
  return std::any_of(findings.begin(), findings.end(),
                     [&](const Finding& finding) { return finding.kind == kind; });
}

bool has_error(std::span<const Finding> findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return severity_of(finding.kind) == Severity::kError; });
}

std::string to_text(std::span<const Finding> findings) {
  constexpr std::array kLinks{"then", "releases", "should precede", "blocks"};
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}: {}\n", name_of(finding.kind), finding.message);
    for (const Site& site : finding.sites) {
      text += fmt::format("  line {}, rank {}{}{}\n", site.line, site.rank, site.context.empty() ? "" : ", ",
                          site.context);
      if (!site.calls.empty()) text += fmt::format("    called from {}\n", site.calls);
    }
    for (const std::string& note : finding.notes) text += fmt::format("  {}\n", note);
    for (const Diagram::Edge& edge : finding.diagram.edges) {
      const Diagram::Step& from = finding.diagram.steps.at(edge.from);
      const Diagram::Step& to = finding.diagram.steps.at(edge.to);
      text += fmt::format("  {}:`{}` {} {}:`{}`\n", from.site.rank, from.label,
                          kLinks[static_cast<size_t>(edge.link)], to.site.rank, to.label);
    }
  }
  return text;
}

std::string to_text(const Analysis& analysis) {
  std::string text = to_text(findings_for(analysis.causes));
  for (const Cause& cause : analysis.causes)
    text += fmt::format("{} remedies, {} stuck\n", cause.remedies.size(), cause.stuck.size());
  const Choices& choices = analysis.choices;
  return text + fmt::format("{} contended, {} decisions, {} alternatives: {} {}\n", choices.contended.size(),
                            choices.decisions.size(), choices.alternatives.size(), choices.first,
                            choices.why_more);
}

}  // namespace flowverify::check
