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

}  // namespace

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
