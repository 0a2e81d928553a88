#include "cases/edited_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "base/split_mix.h"
#include "cases/random.h"
#include "kernels/cast.h"

namespace flowverify::cases {
namespace {

using Row = std::span<double>;

// A normal draw can lie six deviations out, but a model's data does not stay there.
constexpr double kDeviations = 4;

// The choices of an edit on one rank. A choice's place is how far round it lies from the first of them.
class Wheel {
 public:
  Wheel(const InputEdit& edit, const InputDomain& domain, int rank)
      : all_(domain.choices),
        picked_(std::min(edit.choices.size(), all_.size())),
        first_(edit.choices.begin - all_.begin) {
    const int64_t shift = round(edit.shift);
    for (int before = 0; before < rank && shift != 0; ++before) first_ = round(first_ + shift);
  }

  int64_t size() const { return all_.size(); }
  int64_t picked() const { return picked_; }  // the edit's own choices are in the places below this
  int64_t place_of(int64_t choice) const { return round(choice - all_.begin - first_); }
  int64_t choice_at(int64_t place) const { return all_.begin + round(first_ + place); }

 private:
  int64_t round(int64_t place) const { return (place % size() + size()) % size(); }

  Span all_;
  int64_t picked_;
  int64_t first_;
};

// Lifts the scores in `places` above all others. Each side keeps the order that was drawn.
void prefer_scores(Span places, const Wheel& wheel, const InputDomain& domain, Row row) {
  const double width = domain.high - domain.low;
  for (size_t column = 0; column < row.size(); ++column) {
    const double share = std::clamp((row[column] - domain.low) / width, 0.0, 1.0);
    const bool preferred = places.has(wheel.place_of(static_cast<int64_t>(column)));
    row[column] = domain.low + width * ((preferred ? 0.5625 : 0) + 0.4375 * share);
  }
}

// Gives the row values from `places`. A row that may not repeat a value takes as many as there are.
void prefer_values(Span places, const Wheel& wheel, const InputDomain& domain, uint64_t key, Row row) {
  const auto is_preferred = [&](double value) {
    return places.has(wheel.place_of(static_cast<int64_t>(value)));
  };
  std::set<double> taken;
  for (const double value : row) {
    if (domain.distinct && is_preferred(value)) taken.insert(value);
  }
  for (size_t column = 0; column < row.size() && std::ssize(taken) < places.size(); ++column) {
    if (is_preferred(row[column])) continue;
    auto offset = static_cast<int64_t>(split_mix(key, column) % places.size());
    do {
      row[column] = static_cast<double>(wheel.choice_at(places.begin + offset++ % places.size()));
    } while (domain.distinct && !taken.insert(row[column]).second);
  }
}

void prefer_in_turn(int64_t direction, const Wheel& wheel, const InputDomain& domain, Row row) {
  const double step = (domain.high - domain.low) / static_cast<double>(wheel.size());
  for (int64_t turn = 0; turn < std::ssize(row); ++turn) {
    const int64_t choice = wheel.choice_at(direction * turn);
    if (domain.whole) {
      row[turn] = static_cast<double>(choice);
    } else {
      // What was drawn still tells the rows apart.
      const double drawn = std::clamp((row[choice] - domain.low) / (domain.high - domain.low), 0.0, 1.0);
      row[choice] = domain.high - step * (static_cast<double>(turn) + drawn / 2);
    }
  }
}

void edit_row(const InputEdit& edit, bool is_in_rows, const Wheel& wheel, const InputDomain& domain,
              uint64_t key, Row row) {
  using enum InputEdit::Action;
  if (edit.action == kFill) {
    for (int64_t column = edit.columns.begin; column < std::min(edit.columns.end, domain.columns); ++column)
      row[column] = edit.value;
  } else if (edit.action == kUpward || edit.action == kDownward) {
    prefer_in_turn(edit.action == kUpward ? 1 : -1, wheel, domain, row);
  } else {
    const bool is_hot = edit.action != kCold && is_in_rows;
    const Span places = is_hot ? Span{0, wheel.picked()} : Span{wheel.picked(), wheel.size()};
    if (domain.whole) return prefer_values(places, wheel, domain, key, row);
    prefer_scores(places, wheel, domain, row);
  }
}

}  // namespace

InputDomain domain_of(const Distribution& distribution, DType type, const Dims& shape) {
  const auto [kind, a, b] = distribution;
  InputDomain domain{.whole = draws_whole_numbers(distribution, type) || !is_float(type),
                     .distinct = kind == Distribution::Kind::kDistinct,
                     .low = a,
                     .high = a};
  const bool is_column = shape.empty() || (shape.size() == 1 && domain.whole && !domain.distinct);
  domain.columns = is_column ? 1 : shape.back();
  domain.rows = domain.columns == 0 ? 0 : shape.product() / domain.columns;
  if (kind == Distribution::Kind::kNormal) {
    domain.low = std::max(a - kDeviations * b, lowest_value(type));
    domain.high = std::min(a + kDeviations * b, largest_value(type));
  } else if (kind != Distribution::Kind::kConstant) {
    // The upper bound is left out, also after rounding to the type.
    domain.high = domain.whole ? std::ceil(b) - 1
                               : std::max(a, b - epsilon_of(type) * std::max(std::abs(a), std::abs(b)));
  }
  domain.choices = {0, domain.columns};
  if (!domain.whole) return domain;
  domain.low = std::clamp(std::ceil(domain.low), -0x1p53, 0x1p53);
  domain.high = std::clamp(std::floor(domain.high), -0x1p53, 0x1p53);
  domain.choices = {static_cast<int64_t>(domain.low), static_cast<int64_t>(domain.high) + 1};
  return domain;
}

std::optional<std::string> objection_to(const InputEdit& edit, const InputDomain& domain, int ranks,
                                        int launches) {
  if (!domain.can_vary()) return "the input can have only one value";
  if (edit.ranks.begin >= ranks) return fmt::format("the last rank is {}", ranks - 1);
  if (edit.launches.begin >= launches) return fmt::format("the last launch is {}", launches - 1);
  if (edit.rows.begin >= domain.rows) return fmt::format("the last row is {}", domain.rows - 1);
  if (edit.columns.begin >= domain.columns) return fmt::format("the last column is {}", domain.columns - 1);
  if (edit.has_choices() &&
      (edit.choices.begin < domain.choices.begin || edit.choices.end > domain.choices.end)) {
    return fmt::format("the choices are {} to {}", domain.choices.begin, domain.choices.end - 1);
  }
  if (edit.action != InputEdit::Action::kFill) return std::nullopt;
  if (domain.distinct && domain.columns > 1) return "a row may not repeat a value";
  if (edit.value < domain.low || edit.value > domain.high ||
      (domain.whole && edit.value != std::floor(edit.value))) {
    return fmt::format("the distribution has {} from {} to {}", domain.whole ? "whole numbers" : "values",
                       domain.low, domain.high);
  }
  return std::nullopt;
}

void apply_edit(const InputEdit& edit, const Distribution& distribution, uint64_t key, int rank,
                const View& tensor) {
  const InputDomain domain = domain_of(distribution, tensor.type, tensor.shape);
  if (!domain.can_vary()) return;
  const auto row_of = [&](const View& view, int64_t row) {
    return dense_view(view.data + row * domain.columns * size_of(view.type), view.type, {domain.columns});
  };
  const int64_t end = std::min(edit.rows.end, domain.rows);
  if (edit.action == InputEdit::Action::kRedraw) {
    const Tensor other = random_tensor(tensor.type, tensor.shape, distribution,
                                       split_mix(key, static_cast<int64_t>(edit.value)));
    for (int64_t row = edit.rows.begin; row < end; ++row)
      copy_elements(row_of(other.view, row), row_of(tensor, row));
    return;
  }
  const Wheel wheel(edit, domain, rank);
  std::vector<double> values(domain.columns);
  const View wide = dense_view(reinterpret_cast<std::byte*>(values.data()), DType::kF64, {domain.columns});
  for (int64_t row = 0; row < domain.rows; ++row) {
    if (!edit.rows.has(row) && edit.action != InputEdit::Action::kOnly) continue;
    kernels::cast(row_of(tensor, row), wide);
    edit_row(edit, edit.rows.has(row), wheel, domain, split_mix(~key, row), values);
    kernels::cast(wide, row_of(tensor, row), {.rounding = Rounding::kRint, .saturate = true});
  }
}

}  // namespace flowverify::cases
