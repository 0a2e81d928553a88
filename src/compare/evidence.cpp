#include "compare/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "compare/gauge.h"
#include "compare/mismatch.h"
#include "compare/widening.h"

namespace flowverify::compare {
namespace {

// Whether more of the golden is NaN or +inf than is computed numbers. Zeros and constants may be padding, and
// -inf may be a mask, so those count as neither.
bool overflows(const View& golden, const Magnitudes& magnitudes) {
  int64_t lost = 0, computed = 0;
  Chunk chunk;
  for (int64_t first = 0; first < golden.count(); first += kChunk) {
    for (const double value : widen(golden, first, chunk)) {
      lost += std::isnan(value) || (std::isinf(value) && value > 0) ? 1 : 0;
      computed += std::isfinite(value) && value != 0 && !magnitudes.is_mask(value) ? 1 : 0;
    }
  }
  return lost > (magnitudes.is_constant() ? 0 : computed);
}

const View kZeros;  // a view with no data stands for a tensor of zeros

// Whether a kernel that computes nothing would pass, if it left the value of `idle` in each element that
// should be computed. That kernel is assumed to get masks, NaNs and infinities right, since those are easy
// and say nothing about the tolerance.
bool passes_without_computing(const Pairing& pairing, const Summary& summary, const View& idle,
                              Gauge& gauge) {
  const View& want = pairing.want;
  const auto left_at = [&](int64_t index) { return idle.data == nullptr ? 0 : double_at(idle, index); };
  std::vector<int64_t> computed;
  const bool may_pass = all_pairs(pairing.start, want, [&](int64_t index, double start, double value) {
    if (value == start || !std::isfinite(value) || gauge.magnitudes().is_mask(value)) return true;
    const double left = left_at(index);
    if (left == value) return true;
    computed.push_back(index);
    const double error = std::abs(left - value);
    return std::isfinite(error) && !gauge.fails(error, gauge.allowed(index, left, value, error));
  });
  if (!may_pass || computed.empty()) return false;

  const Tensor got = uninitialized_tensor(pairing.got.type, want.shape);
  kernels::cast(want, got.view);
  for (const int64_t index : computed)
    store_double(address_of(got.view, index), got.view.type, left_at(index));
  return passes({got.view, want, pairing.tolerance, {}, pairing.start}, summary);
}

std::vector<int> ranks_where(const std::vector<Evidence>& ranks, bool Evidence::*flag) {
  std::vector<int> found;
  for (const Evidence& one : ranks) {
    if (one.*flag) found.push_back(one.rank);
  }
  return found;
}

// `ranks` holds one output's evidence, in rank order.
std::string why_unproved(const std::string& name, const std::vector<Evidence>& ranks) {
  Evidence total;
  for (const Evidence& one : ranks) total.add(one);
  if (total.lacks_rows && total.elements == 0)
    return fmt::format(
        "the golden of {} has no rows on any rank, so any kernel would pass; give inputs that leave it some",
        name);
  if (2 * total.non_finite > total.elements) {
    return fmt::format(
        "{} of the {} elements that {} should have are NaN or infinite, as a wrong kernel's may be too; give "
        "inputs for which it is finite, or mask with a number such as -1e9",
        total.non_finite, total.elements, name);
  }
  if (total.overflows) {
    return fmt::format(
        "on {}, most of what is computed for {} should be NaN or infinite, as a wrong kernel's may be too; "
        "give inputs for which it is finite",
        describe_ranks(ranks_where(ranks, &Evidence::overflows)), name);
  }
  if (total.stored && total.has_nonzero && !total.start_fails && !total.cannot_see_change) {
    return fmt::format(
        "{} should end just as it started, so a kernel that leaves it alone would pass; give inputs that "
        "change it",
        name);
  }
  if (!total.cannot_see_change) return "";
  return fmt::format(
      "on {}, {} would pass as it was before the kernel ran, or as zeros; tighten its tolerance, or give "
      "inputs that change it by more",
      describe_ranks(ranks_where(ranks, &Evidence::cannot_see_change)), name);
}

}  // namespace

void Evidence::add(const Evidence& of_next_launch) {
  elements += of_next_launch.elements;
  non_finite += of_next_launch.non_finite;
  lacks_rows |= of_next_launch.lacks_rows;
  has_nonzero |= of_next_launch.has_nonzero;
  overflows |= of_next_launch.overflows;
  cannot_see_change |= of_next_launch.cannot_see_change;
  start_fails |= of_next_launch.start_fails;
  stored |= of_next_launch.stored;
}

Evidence evidence_of(const View& whole_start, const Golden& golden, const Summary& summary,
                     const Tolerance& tolerance) {
  const View& want = golden.values.view;
  const View start = first_rows(whole_start, want.shape);
  const Pairing as_started{start, want, tolerance, {}, start};
  Gauge gauge(as_started, summary);
  const bool start_fails = !passes(as_started, summary);
  // Integers must be equal, so their comparison sees every change.
  const bool cannot_see_change =
      is_float(start.type) && ((!start_fails && !passes({start, want}, summary)) ||
                               passes_without_computing(as_started, summary, start, gauge) ||
                               passes_without_computing(as_started, summary, kZeros, gauge));
  return {.elements = golden.written.count(),
          .non_finite = summary.non_finite,
          .lacks_rows = want.count() < whole_start.count(),
          .has_nonzero = summary.zeros != want.count(),
          .overflows = summary.non_finite > 0 && overflows(want, gauge.magnitudes()),
          .start_fails = start_fails,
          .cannot_see_change = cannot_see_change};
}

std::string why_nothing_is_proved(const std::vector<Evidence>& all, const std::vector<std::string>& names) {
  std::map<int32_t, std::vector<Evidence>> by_argument;
  for (const Evidence& one : all) by_argument[one.argument].push_back(one);
  for (const auto& [argument, ranks] : by_argument) {
    if (std::string doubt = why_unproved(names[argument], ranks); !doubt.empty()) return doubt;
  }
  if (all.empty())
    return "the kernel writes no argument, and none has a golden; give one, or use --protocol-only";
  if (std::ranges::none_of(all, [](const Evidence& one) { return one.elements > 0; }))
    return "no element was compared, since every output is empty";
  if (std::ranges::none_of(all, [](const Evidence& one) { return one.stored || one.start_fails; }))
    return "the kernel writes nothing, and every output starts as what it should be";
  return "";
}

}  // namespace flowverify::compare
