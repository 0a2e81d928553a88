#include "harness.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/analysis.h"
#include "frontend/fv/compile.h"

namespace flowverify::check {

Traced run_text(std::string_view text, int ranks) {
  fv::Compiled compiled = fv::compile(text, "test.fv", {.ranks = ranks});
  Traced run{std::move(compiled.kernel), std::vector<trace::Trace>(ranks)};
  fabric::run_in_process(ranks, [&](fabric::Fabric& fabric) {
    std::vector<interp::Arguments> launches(compiled.launches);
    for (interp::Arguments& arguments : launches) {
      for (const ir::Argument& argument : run.program.arguments)
        arguments.push_back(zero_tensor(run.program.buffers[argument.buffer].type, Dims(argument.shape)));
    }
    run.traces[fabric.rank()] = interp::run(run.program, launches, fabric).trace;
  });
  return run;
}

std::vector<Finding> findings_of(const ir::Program& program, std::span<const trace::Trace> traces,
                                 int shares) {
  std::vector<trace::Trace> condensed;
  for (const trace::Trace& trace : traces) condensed.push_back(condense(trace));
  std::vector<Partial> partials;
  for (int share = shares - 1; share >= 0; --share)
    partials.push_back(analyse(program, condensed, {share, shares}));
  return merge(partials);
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
