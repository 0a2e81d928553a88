#include "verify/waivers.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace flowverify::verify {
namespace {

bool applies(const cases::Waiver& waiver, FindingKind kind, const Site& site) {
  return waiver.kind == kind && (waiver.file.empty() || ("/" + site.file).ends_with("/" + waiver.file)) &&
         (waiver.line == 0 || waiver.line == site.line);
}

// A finding with no site is matched by a waiver that names no place.
std::vector<Site> sites_to_match(const Finding& finding) {
  return finding.sites.empty() ? std::vector<Site>(1) : finding.sites;
}

bool matches_any(const cases::Waiver& waiver, const results::Case& result) {
  for (const results::Stage& stage : result.stages) {
    for (const results::Judged& judged : stage.findings) {
      for (const Site& site : sites_to_match(judged.finding)) {
        if (applies(waiver, judged.finding.kind, site)) return true;
      }
    }
  }
  return false;
}

Site site_of_side(const ir::Program& program, const check::RacingPair::Side& side) {
  const ir::Location where{.file = side.line.file, .line = side.line.line, .caller = side.line.caller};
  return {.rank = side.rank,
          .file = program.files[where.file],
          .line = where.line,
          .calls = ir::describe_calls(program, where)};
}

// What the waivers make of the pairs of lines that one finding stands for.
struct WaivedPairs {
  std::vector<Site> named;     // for each waiver that names one of the lines, the first such
  std::vector<Site> unwaived;  // the first pair that none covers
  std::vector<Site> wide;      // the first line that none names, and of whose races only some are listed
};

// `covered` are the sites of the finding if it is waived. The waiver may name a third site, such as a relaxed
// wait, and then it speaks only for the pair that is shown.
WaivedPairs waive_pairs(const ir::Program& program, const check::Races& races,
                        const std::vector<cases::Waiver>& waivers, std::span<const Site> covered) {
  const auto is_shown = [](const Site& site, const Site& shown) {
    return site.line == shown.line && site.file == shown.file && site.calls == shown.calls;
  };
  const auto is_covered = [&](std::span<const Site> pair) {
    return covered.size() >= pair.size() &&
           std::is_permutation(pair.begin(), pair.end(), covered.begin(), is_shown);
  };
  WaivedPairs result;
  std::vector<bool> is_used(waivers.size());
  for (const check::RacingPair& pair : races.pairs) {
    std::vector<Site> unnamed;
    for (const check::RacingPair::Side& side : pair.sides) {
      const Site site = site_of_side(program, side);
      bool is_named = false;
      for (size_t i = 0; i < waivers.size(); ++i) {
        if (!applies(waivers[i], FindingKind::kRace, site)) continue;
        is_named = true;
        if (!is_used[i]) result.named.push_back(site);
        is_used[i] = true;
      }
      if (is_named) continue;
      unnamed.push_back(site);
      if (side.races_widely != 0 && result.wide.empty()) result.wide = {site};
    }
    if (unnamed.size() == pair.sides.size() && result.unwaived.empty() && !is_covered(unnamed))
      result.unwaived = unnamed;
  }
  return result;
}

void add_new_sites(std::span<const Site> sites, Finding& finding) {
  for (const Site& site : sites) {
    const auto is_here = [&](const Site& old) { return old.line == site.line && old.file == site.file; };
    if (std::ranges::none_of(finding.sites, is_here)) finding.sites.push_back(site);
  }
}

}  // namespace

void part_waived_races(const ir::Program& program, std::span<const check::Cause> causes,
                       const std::vector<cases::Waiver>& waivers, std::vector<Finding>& findings) {
  if (std::ranges::count(waivers, FindingKind::kRace, &cases::Waiver::kind) == 0) return;
  for (size_t i = causes.size(); i-- > 0;) {
    if (!causes[i].races.has_several_pairs()) continue;
    Finding& shown = findings[i];
    const bool is_shown_waived = waiver_for(shown, waivers) != nullptr;
    WaivedPairs pairs = waive_pairs(program, causes[i].races, waivers,
                                    is_shown_waived ? shown.sites : std::span<const Site>());
    if (pairs.named.empty() && !is_shown_waived) continue;
    const bool is_all_waived = pairs.unwaived.empty() && pairs.wide.empty();
    if (is_shown_waived || is_all_waived) add_new_sites(pairs.named, shown);
    if (is_all_waived) continue;

    const std::string& buffer = program.buffers[causes[i].races.pairs.front().buffer].name;
    Finding other{.kind = FindingKind::kRace, .provisional = shown.provisional};
    if (!is_shown_waived) {
      other.message = fmt::format("lines that a waiver names take part in the race on {}", buffer);
      add_new_sites(pairs.named, other);
    } else if (!pairs.unwaived.empty()) {
      other.message = fmt::format("lines that no waiver names race on {} too", buffer);
      other.sites = std::move(pairs.unwaived);
    } else {
      other.message =
          fmt::format("a line races on {} with more than {} others, so it needs a waiver of its own", buffer,
                      check::kMostPairsApart);
      other.sites = std::move(pairs.wide);
    }
    findings.insert(findings.begin() + static_cast<std::ptrdiff_t>(i) + 1, std::move(other));
  }
}

// The sites of a race are all one fault, so a waiver for any of them is enough. The sites of a mismatch may
// each be a fault of its own, so each needs a waiver.
const cases::Waiver* waiver_for(const Finding& finding, const std::vector<cases::Waiver>& waivers) {
  const cases::Waiver* first = nullptr;
  for (const Site& site : sites_to_match(finding)) {
    const auto found = std::find_if(waivers.begin(), waivers.end(), [&](const cases::Waiver& waiver) {
      return applies(waiver, finding.kind, site);
    });
    if (found == waivers.end() && finding.kind == FindingKind::kMismatch) return nullptr;
    if (found != waivers.end() && first == nullptr) first = &*found;
  }
  return first;
}

std::vector<std::string> unused_waiver_warnings(const std::vector<cases::Case>& cases,
                                                const std::vector<results::Case>& results,
                                                bool is_selection) {
  std::set<std::string> settled;  // the places of the waivers that need no line, or have one already
  for (size_t i = 0; i < cases.size(); ++i) {
    for (const cases::Waiver& waiver : cases[i].waivers) {
      if (!results[i].input_error.empty() || matches_any(waiver, results[i])) settled.insert(waiver.place);
    }
  }
  std::vector<std::string> lines;
  const auto report = [&](const cases::Waiver& waiver, const std::string& lacking) {
    if (!settled.insert(waiver.place).second) return;
    lines.push_back(
        fmt::format("{}: this waiver matches no {}; correct it or remove it", waiver.place, lacking));
  };
  for (const cases::Case& spec : cases) {
    for (const cases::Waiver& waiver : spec.waivers)
      report(waiver, fmt::format("finding of kind {}", name_of(waiver.kind)));
  }
  for (size_t i = 0; i < cases.size() && !is_selection; ++i) {
    for (const cases::Waiver& waiver : cases[i].waivers_of_others) report(waiver, "case");
  }
  return lines;
}

}  // namespace flowverify::verify
