#include "compare/mismatch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include <span>
#include "compare/widening.h"

namespace flowverify::compare {
namespace {

Finding with_other_ranks(const std::vector<const Mismatch*>& same) {
  Finding finding = same.front()->finding;
  std::vector<int> others;
  for (const Mismatch* mismatch : std::span(same).subspan(1)) {
    others.push_back(mismatch->rank);
    for (const Site& site : mismatch->finding.sites) add_line(site, finding.sites);
  }
  if (!others.empty()) finding.notes.push_back("also wrong on " + describe_ranks(others));
  return finding;
}

}  // namespace

std::string element_name(const std::string& tensor, const Dims& shape, int64_t element) {
  return shape.empty() ? tensor : tensor + to_string(unravel(element, shape));
}

Finding describe_mismatch(const Pairing& pairing, const Difference& difference, const std::string& subject,
                          const std::string& reference) {
  const View& got = pairing.got;
  const bool unwritten = pairing.is_unwritten(difference.worst);
  std::string extent =
      fmt::format("{} of {} elements ", std::max(difference.failures, difference.warnings), got.count());
  if (pairing.unwritten.view.data != nullptr)
    extent += is_float(got.type) ? "unwritten or " : "are unwritten or ";
  extent += is_float(got.type)
                ? fmt::format("past rtol = {:g}, atol = {:.3g}", pairing.tolerance.rtol, difference.atol)
                : "differ";
  if (is_float(got.type) && pairing.tolerance.share > 0) extent += " at this element";
  if (difference.warnings > 0) {
    extent += fmt::format("; PyPTO's rule allows {}, and {} are past 128 times that tolerance",
                          difference.allowance, difference.failures);
  }
  std::vector<std::string> notes{std::move(extent)};
  if (got.count() < 4 && pairing.tolerance.share > 0 && !unwritten)
    notes.emplace_back(
        "help: so few elements cannot show a sum that cancels; if this is one, give an `atol`");
  if (unwritten && double_at(pairing.want, difference.worst) == 0)
    notes.emplace_back(
        "help: write the zeros too; or, if the host zeroes this output, give it those zeros as an input");
  return {.kind = FindingKind::kMismatch,
          .message = fmt::format("{} is {}, but {} has {}", subject,
                                 unwritten ? "left unwritten" : element_text(got, difference.worst),
                                 reference, element_text(pairing.want, difference.worst)),
          .notes = std::move(notes),
          .error_map = map_errors(pairing)};
}

Finding describe_whole_mismatch(const Pairing& pairing, const Difference& difference,
                                const std::string& tensor, const std::string& where,
                                const std::string& reference) {
  const View& got = pairing.got;
  Finding finding{.kind = FindingKind::kMismatch, .error_map = map_errors(pairing)};
  const std::string example = fmt::format(
      "{} is {}, and {} has {}", element_name(tensor, got.shape, difference.worst),
      element_text(got, difference.worst), reference, element_text(pairing.want, difference.worst));
  if (!difference.lean) {
    finding.message =
        fmt::format("the overall error of {} {} is {:.3g} roundings of {}, but rms = {:g} is allowed", tensor,
                    where, difference.rms, name_of(got.type), pairing.tolerance.rms.value_or(0));
    finding.notes = {"each element is within its tolerance; at worst, " + example};
    return finding;
  }
  constexpr std::array<std::string_view, 4> kDirections{"away from zero", "toward zero", "up", "down"};
  const Lean& lean = *difference.lean;
  const std::string part = lean.first == 0 && lean.last == got.count() - 1
                               ? tensor
                               : fmt::format("{} to {}", element_name(tensor, got.shape, lean.first),
                                             element_name(tensor, got.shape, lean.last));
  finding.message = fmt::format("the errors of {} {} lean {}", part, where,
                                kDirections.at(static_cast<size_t>(lean.direction)));
  finding.notes = {fmt::format("{} of {} elements are off that way, and {} the other way; {}", lean.with,
                               lean.counted, lean.against, example),
                   "help: rounding errs both ways, so look for a wrong scale, an offset, or a cast that does "
                   "not round to nearest"};
  return finding;
}

void add_line(Site site, std::vector<Site>& sites) {
  const auto is_there = [&](const Site& old) { return old.line == site.line && old.file == site.file; };
  if (std::none_of(sites.begin(), sites.end(), is_there)) sites.push_back(std::move(site));
}

std::vector<Finding> merge_mismatches(const std::vector<Mismatch>& all) {
  std::map<std::pair<bool, int>, std::vector<const Mismatch*>> alike;
  for (const Mismatch& mismatch : all) alike[{mismatch.inherited, mismatch.argument}].push_back(&mismatch);
  const auto calls = alike.extract({false, ir::kNone});

  std::vector<Finding> findings;
  findings.reserve(alike.size() + 1);
  for (const auto& entry : alike) findings.push_back(with_other_ranks(entry.second));
  if (calls.empty()) return findings;
  if (alike.empty() || alike.begin()->second.front()->inherited) {
    findings.push_back(with_other_ranks(calls.mapped()));
  } else {
    findings.front().notes.push_back("the first call that differs: " +
                                     calls.mapped().front()->finding.message);
  }
  return findings;
}

std::string describe_ranks(const std::vector<int>& ascending) {
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    spans.push_back(last == first ? std::to_string(ascending[first])
                                  : fmt::format("{}-{}", ascending[first], ascending[last]));
  }
  return fmt::format("rank{} {}", ascending.size() == 1 ? "" : "s", fmt::join(spans, ", "));
}

}  // namespace flowverify::compare
