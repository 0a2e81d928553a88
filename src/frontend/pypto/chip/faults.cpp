#include "frontend/pypto/chip/faults.h"

#include <fmt/core.h>

#include <utility>

namespace flowverify::pypto::chip {
namespace {

// Every rank runs the same leaves, so the first stands for all.
Site site_of(const Party& party) {
  const SourceLine& source = party.operation->source;
  const bool is_known = source.file != ir::kNone;
  return {.file = is_known ? party.function->files[source.file] : kManifest,
          .line = source.line,
          .context = party.pipe,
          .agent = party.pipe};
}

Diagram missing_order(const Party& later, const Party& earlier) {
  const auto step = [](const Party& party) {
    return Diagram::Step{site_of(party), name_of(*party.operation), true};
  };
  return {{step(earlier), step(later)}, {{0, 1, Diagram::Link::kMissing}}};
}

}  // namespace

std::string name_of(const Operation& operation) {
  return fmt::format("{}#{}", operation.opcode, operation.magic);
}

std::string name_of(const Step& step) { return name_of(*step.operation) + " on " + name_of(step.start); }

Party party_of(const Leaf& leaf, size_t step) {
  const Step& own = leaf.steps[step];
  Party party{own.function, own.operation, name_of(own.start)};
  if (own.kind == Step::Kind::kInstruction) return party;
  const int direction = own.kind == Step::Kind::kSet ? -1 : 1;
  for (size_t at = step; at < leaf.steps.size(); at += direction) {
    const Step& near = leaf.steps[at];
    if (near.kind == Step::Kind::kInstruction && (near.start == own.start || near.end == own.start))
      return {near.function, near.operation, party.pipe};
  }
  return party;
}

void Faults::add(Fault fault) {
  ++count_;
  Finding finding{.kind = fault.kind, .message = std::move(fault.message), .notes = std::move(fault.notes)};
  std::string key(fault.rule);
  for (const Party& party : fault.parties) {
    const Site site = site_of(party);
    if (finding.sites.empty() || encode(finding.sites.back()) != encode(site)) finding.sites.push_back(site);
    key += fmt::format(" {}:{}", site.file, site.line);
  }
  const auto [known, is_new] = positions_.try_emplace(key, groups_.size());
  if (!is_new) {
    ++groups_[known->second].repeats;
    return;
  }
  finding.notes.push_back("in " + fault.parties.front().function->name);
  if (fault.kind == FindingKind::kRace && fault.parties.size() == 2)
    finding.diagram = missing_order(fault.parties[0], fault.parties[1]);
  groups_.push_back({std::move(finding)});
}

std::vector<Finding> Faults::take() && {
  std::vector<Finding> findings;
  for (Group& group : groups_) {
    if (group.repeats > 0) {
      group.finding.notes.push_back(
          fmt::format("the same at {} more instruction{}", group.repeats, group.repeats == 1 ? "" : "s"));
    }
    findings.push_back(std::move(group.finding));
  }
  return findings;
}

}  // namespace flowverify::pypto::chip
