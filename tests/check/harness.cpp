#include "harness.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "check/analysis.h"
#include "check/help/trials.h"
#include "check/search.h"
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

std::vector<trace::Trace> condensed(std::span<const trace::Trace> traces) {
  std::vector<trace::Trace> all;
  for (const trace::Trace& trace : traces) all.push_back(condense(trace));
  return all;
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

Searched search_text(std::string_view text, int ranks, int64_t budget) {
  const fv::Compiled compiled = fv::compile(text, "test.fv", {.ranks = ranks});
  return search_program(compiled.kernel, compiled.launches, budget);
}

Searched search_program(const ir::Program& program, int launches, int64_t budget) {
  ScheduleSearch search(budget);
  Searched searched;
  for (std::optional<trace::Steering> steering = trace::Steering(); steering;) {
    const auto traces = condensed(traces_of(program, launches, *steering));
    Analysis analysis = analyse(program, traces, {}, search.contended());
    std::vector<Finding> findings = merge({&analysis.causes, 1});
    note_choices(analysis.choices, *steering, findings);
    if (has_error(findings) || has(findings, FindingKind::kUnsupported) || searched.findings.empty()) {
      searched.findings = std::move(findings);
      searched.causes = merge_causes({&analysis.causes, 1});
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
           [&](const ir::Program& program, const trace::Steering& steering) {
             return condensed(traces_of(program, compiled.launches, steering));
           });
  return std::move(searched.findings);
}

std::vector<Finding> findings_of(const ir::Program& program, std::span<const trace::Trace> traces,
                                 int shares) {
  const std::vector<trace::Trace> all = condensed(traces);
  std::vector<Partial> partials;
  bool has_choices = false;
  for (int share = shares - 1; share >= 0; --share) {
    Analysis analysis = analyse(program, all, {share, shares});
    partials.push_back(std::move(analysis.causes));
    has_choices |= !analysis.choices.alternatives.empty() || !analysis.choices.why_more.empty();
  }
  std::vector<Finding> findings = merge(partials);
  add_unshown_pairs(merge_causes(partials), findings);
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

}  // namespace flowverify::check
