#include "verify/explore/conditioning.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "cases/edited_input.h"
#include "compare/compare.h"
#include "fabric/lockstep.h"
#include "kernels/cast.h"

namespace flowverify::verify {
namespace {

// An error is plain if it is this many times both its tolerance and the reference's own movement.
constexpr double kPlainFactor = 4;
// The roundings of a long sum of equal terms do not cancel, so a smaller share of the golden is never plain.
constexpr double kLeastPlainShare = 0x1p-10;
// The reference is run on this many pairs of nudged inputs. The two of a pair are nudged in opposite ways, so
// one of them breaks a tie otherwise than the reference did.
constexpr int kNudgedPairs = 4;

std::vector<double> as_doubles(const View& view) {
  std::vector<double> values(view.count());
  kernels::cast(view, dense_view(reinterpret_cast<std::byte*>(values.data()), DType::kF64, view.shape));
  return values;
}

// A row along the last axis of an output on this rank, with its worst error.
struct WrongRow {
  int launch = 0;
  size_t argument = 0;
  int64_t first = 0;
  int64_t length = 0;
  double error = 0;
};

void add_wrong_rows(const cases::Plan& plan, const cases::RankData& data, const Execution& run, WrongRow row,
                    std::vector<WrongRow>& rows) {
  const compare::Golden& golden = *data.goldens[row.launch][row.argument];
  const View& want = golden.values.view;
  row.length = want.shape.empty() ? 1 : want.shape.back();
  const std::vector<double> wanted = as_doubles(want);
  std::vector<double> errors(wanted.size());
  const bool has_equal_terms = std::ranges::any_of(plan.trigger, [](const cases::InputEdit& edit) {
    return edit.action != cases::InputEdit::Action::kRedraw;
  });
  const compare::Pairing pairing{.got = run.arguments[row.launch][row.argument].view,
                                 .want = want,
                                 .tolerance = plan.tolerance_of(row.argument).for_elements_only(),
                                 .start = data.inputs[row.launch][row.argument].view};
  compare::for_each_wrong(pairing, [&](const compare::WrongElement& wrong) {
    const double error = std::abs(wrong.got - wrong.want);
    const double least = is_float(want.type) && has_equal_terms ? kLeastPlainShare * std::abs(wrong.want) : 0;
    if (!std::isfinite(error) ||
        error > std::max((plan.trigger.empty() ? 1 : kPlainFactor) * wrong.allowed, least))
      errors[wrong.index] = std::isfinite(error) ? error : HUGE_VAL;
  });
  const interp::Written& written = run.outcome.writes[row.launch][row.argument].written;
  for (row.first = 0; row.first < std::ssize(wanted); row.first += row.length) {
    bool is_wrong = false;
    row.error = 0;
    for (int64_t i = row.first; i < row.first + row.length; ++i) {
      is_wrong = is_wrong || errors[i] > 0 || (golden.written.has(i) && !written.has(i));
      row.error = std::max(row.error, errors[i]);
    }
    if (is_wrong) rows.push_back(row);
  }
}

// Moves each element by -2 to 2 steps, by one digit in base 5 of its position from `first` on. So
// two nearby elements that are equal, in one tensor or in two, get different steps in some pair of turns.
Tensor nudged_tensor(const View& input, const cases::InputDomain& domain, double unit, int first, int turn) {
  constexpr std::array<int64_t, kNudgedPairs> kDigits{1, 5, 25, 125};
  std::vector<double> values = as_doubles(input);
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    double& value = values[at];
    const double step = unit * std::max(std::abs(value), (domain.high - domain.low) / 4);
    // A value at an end of the distribution first moves in, so that it can go both ways.
    if (value >= domain.low && value <= domain.high)
      value = std::min(std::max(value, domain.low + 2 * step), domain.high - 2 * step);
    value += static_cast<double>((first + at) / kDigits[turn / 2] % 5 - 2) * (turn % 2 == 0 ? step : -step);
  }
  Tensor result = uninitialized_tensor(input.type, input.shape);
  kernels::cast(dense_view(reinterpret_cast<std::byte*>(values.data()), DType::kF64, input.shape),
                result.view);
  return result;
}

// A step of a type of 8 bits or fewer is no nudge, so such inputs stay as they are.
cases::Launches nudged_inputs(const cases::Plan& plan, cases::Launches inputs, int rank, int turn) {
  for (interp::Arguments& arguments : inputs) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const cases::Plan::Argument& argument = plan.arguments[i];
      const View input = arguments[i].view;
      const cases::InputDomain domain = cases::domain_of(argument.distribution, input.type, input.shape);
      if (!argument.has_distribution || domain.whole || !domain.can_vary() || bits_of(input.type) <= 8)
        continue;
      // A tie must be broken by enough to outlast a sigmoid or a softmax.
      const bool is_edited = std::ranges::count(plan.trigger, argument.name, &cases::InputEdit::argument) > 0;
      const double unit = std::max(epsilon_of(input.type), is_edited ? 0x1p-16 : 0);
      arguments[i] = nudged_tensor(input, domain, unit, rank + static_cast<int>(i), turn);
    }
  }
  return inputs;
}

// Whether the reference's row moved about as far as the kernel is from it.
bool explains(const cases::RankData& nudged, const cases::RankData& data, const WrongRow& row) {
  const std::optional<compare::Golden>& moved = nudged.goldens[row.launch][row.argument];
  if (!moved) return true;
  const compare::Golden& golden = *data.goldens[row.launch][row.argument];
  const auto element = [](const compare::Golden& of, int64_t index) {
    const View& view = of.values.view;
    return load_double(view.data + index * size_of(view.type), view.type);
  };
  for (int64_t i = row.first; i < row.first + row.length; ++i) {
    const double movement = std::abs(element(*moved, i) - element(golden, i));
    if (moved->written.has(i) != golden.written.has(i)) return true;
    if (std::isfinite(element(*moved, i)) != std::isfinite(element(golden, i))) return true;
    if (row.error > 0 && kPlainFactor * movement >= row.error) return true;
  }
  return false;
}

}  // namespace

bool has_non_finite_golden(const cases::RankData& data, fabric::Fabric& fabric) {
  bool found = false;
  for (const auto& goldens : data.goldens) {
    for (const std::optional<compare::Golden>& golden : goldens) {
      found = found || (golden && !std::ranges::all_of(as_doubles(golden->values.view),
                                                       [](double value) { return std::isfinite(value); }));
    }
  }
  return fabric::any(fabric, found ? 1 : 0) != 0;
}

bool is_plainly_wrong(const cases::Plan& plan, const cases::RankData& data, const Execution& run,
                      const Executor& executor) {
  fabric::Fabric& fabric = executor.fabric;
  std::vector<WrongRow> rows;
  for (int launch = 0; launch < plan.launches; ++launch) {
    for (size_t i = 0; i < plan.arguments.size(); ++i) {
      if (data.goldens[launch][i]) add_wrong_rows(plan, data, run, {launch, i}, rows);
    }
  }
  const int64_t wrong = std::ssize(rows);
  for (int turn = 0; turn < 2 * kNudgedPairs && fabric::any(fabric, rows.empty() ? 0 : 1) != 0; ++turn) {
    try {
      const cases::RankData nudged = cases::data_for_inputs(
          plan, nudged_inputs(plan, data.inputs, fabric.rank(), turn), fabric, executor.max_steps);
      std::erase_if(rows, [&](const WrongRow& row) { return explains(nudged, data, row); });
    } catch (const InputError&) {
      return false;  // The input lies on the edge of what the reference takes.
    }
  }
  // Among many rows with ties, a few may lie so far apart that every nudge kept their order.
  int64_t margin = 0;
  for (const int64_t own : fabric::to_root(fabric, 10 * std::ssize(rows) - wrong)) margin += own;
  return margin > 0;
}

}  // namespace flowverify::verify
