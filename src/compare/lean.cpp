#include "compare/lean.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "compare/gauge.h"
#include "compare/rounded_constant.h"
#include "compare/widening.h"

namespace flowverify::compare {
namespace {

// When the directions of a part's errors are a lean.
struct Threshold {
  double share = 0;       // of the elements, by which one direction must lead
  double expected = 0;    // a share by which it may well lead in a sound kernel, and which is no evidence
  size_t values = 0;      // different goldens that must be off: equal ones err alike, so they count once
  size_t directions = 4;  // 2 leaves out up and down
};

// A sound 8-bit result is seldom a step off. A scale that is rounded to bf16 moves up to 1/16 of it.
constexpr Threshold kOf8Bits{.share = 0.125, .values = 4};
constexpr Threshold kOf8BitColumn{.share = 0.125, .expected = 0.0625, .values = 4};  // one of thousands

// A sound 16-bit result often is. A cast that truncates moves half of it.
constexpr Threshold kOf16Bits{.share = 0.4, .values = 16};
constexpr Threshold kOf16BitStretch{.share = 0.5, .values = 16, .directions = 2};

// The directions of the errors in one part of a tensor.
class Tally {
 public:
  explicit Tally(const Threshold& threshold) : threshold_(&threshold) {}

  void add(int64_t index, double got, double want) {
    using enum Lean::Direction;
    ++all_;
    if (got == want) return;
    const bool up = got > want;
    for (const Lean::Direction direction : {up == (want > 0) ? kFromZero : kTowardZero, up ? kUp : kDown}) {
      const auto which = static_cast<size_t>(direction);
      if (off_[which]++ == 0) examples_[which] = index;
    }
    if (values_.size() < threshold_->values && std::ranges::count(values_, want) == 0)
      values_.push_back(want);
  }

  std::optional<Lean> lean(int64_t first, int64_t last) const {
    // Fair coins are this many deviations apart less than once in a million tries.
    constexpr double kDeviations = 5;
    if (values_.size() < threshold_->values) return std::nullopt;
    const size_t most = std::max_element(off_.begin(), off_.begin() + threshold_->directions) - off_.begin();
    const int64_t with = off_[most];
    const int64_t against = off_[most ^ 1];
    const auto lead = static_cast<double>(with - against);
    const auto all = static_cast<double>(all_);
    if (lead <= threshold_->share * all) return std::nullopt;
    if (lead - threshold_->expected * all <= kDeviations * std::sqrt(with + against)) return std::nullopt;
    return Lean{static_cast<Lean::Direction>(most), with, against, all_, examples_[most], first, last};
  }

 private:
  const Threshold* threshold_;
  int64_t all_ = 0;
  std::array<int64_t, 4> off_{};  // by direction
  std::array<int64_t, 4> examples_{};
  std::vector<double> values_;
};

// Keeps the first stretch of a row that leans. Elements come in order.
class StretchTallies {
 public:
  StretchTallies(const Threshold& threshold, int64_t columns)
      : threshold_(threshold), columns_(columns), tally_(threshold) {}

  void add(int64_t index, double got, double want) {
    if (index >= end_) {
      end_stretch();
      const int64_t column = index % columns_;
      first_ = index - column % kStretchLength;
      end_ = std::min(first_ + kStretchLength, index - column + columns_);
    }
    tally_.add(index, got, want);
  }

  std::optional<Lean> finish() {
    end_stretch();
    return found_;
  }

 private:
  void end_stretch() {
    if (!found_) found_ = tally_.lean(first_, end_ - 1);
    tally_ = Tally(threshold_);
  }

  const Threshold& threshold_;
  int64_t columns_;
  Tally tally_;
  int64_t first_ = 0;
  int64_t end_ = 0;
  std::optional<Lean> found_;
};

class LeanFinder {
 public:
  LeanFinder(const Pairing& pairing, Tolerance::Excused excused, Gauge& gauge)
      : pairing_(pairing),
        excused_(excused),
        gauge_(gauge),
        rounded_{pairing.want},
        count_(pairing.got.count()),
        columns_(columns_of(pairing.got)) {
    if (pairing.want.type == pairing.got.type) return;
    rounded_ = uninitialized_tensor(pairing.got.type, pairing.want.shape);
    kernels::cast(pairing.want, rounded_.view, {.saturate = true});
  }

  // There is a scale for each stretch of a row or for each column, and a few wrong ones are lost in the
  // whole.
  std::optional<Lean> in_8_bits() {
    constexpr int64_t kFewestInColumn = 64;
    Tally whole(kOf8Bits);
    StretchTallies stretches(kOf8Bits, columns_);
    std::vector<Tally> columns(count_ / columns_ >= kFewestInColumn ? columns_ : 0, Tally(kOf8BitColumn));
    for_each_counted([&](int64_t index, double got, double want) {
      whole.add(index, got, want);
      stretches.add(index, got, want);
      if (!columns.empty()) columns[index % columns_].add(index, got, want);
    });
    std::optional<Lean> lean = whole.lean(0, count_ - 1);
    if (!lean) lean = stretches.finish();
    for (int64_t column = 0; !lean && column < std::ssize(columns); ++column)
      lean = columns[column].lean(column, count_ - columns_ + column);
    return lean;
  }

  // A row's own factor may be a few roundings off, so in a stretch only errors past `rtol` count.
  std::optional<Lean> in_16_bits() {
    Tally whole(kOf16Bits);
    StretchTallies stretches(kOf16BitStretch, columns_);
    for_each_counted([&](int64_t index, double got, double want) {
      whole.add(index, got, want);
      stretches.add(index, std::abs(got - want) > pairing_.tolerance.rtol * std::abs(want) ? got : want,
                    want);
    });
    const std::optional<Lean> lean = whole.lean(0, count_ - 1);
    return lean && !comes_from_a_rounded_constant() ? lean : stretches.finish();
  }

 private:
  // `want` is rounded to the type, and an excused `got` equals it. Wrong elements that are small among their
  // neighbours are left out, since a sound kernel may flush all of those.
  template <class Visit>
  void for_each_counted(Visit visit) {
    const double usual_atol = gauge_.usual_atol();
    all_pairs(pairing_.got, rounded_.view, [&](int64_t index, double got, double want) {
      const double size = std::abs(want);
      if (size == 0 || !std::isfinite(got) || gauge_.magnitudes().is_mask(want)) return true;
      if (got != want && size <= usual_atol && size <= gauge_.atol_at(index)) return true;
      visit(index, std::abs(got - want) <= excused_.atol + excused_.rtol * size ? want : got, want);
      return true;
    });
  }

  bool comes_from_a_rounded_constant() {
    RoundedConstant constant(pairing_.got.type);
    for_each_counted([&](int64_t, double got, double want) { constant.add(got, want); });
    return constant.explains_errors(count_ / columns_, gauge_.magnitudes().overall());
  }

  const Pairing& pairing_;
  Tolerance::Excused excused_;
  Gauge& gauge_;
  Tensor rounded_;
  int64_t count_;
  int64_t columns_;
};

}  // namespace

std::optional<Lean> find_lean(const Pairing& pairing, Gauge& gauge) {
  const DType type = pairing.got.type;
  if (!pairing.tolerance.lean || !is_float(type) || bits_of(type) > 16) return std::nullopt;
  LeanFinder finder(pairing, *pairing.tolerance.lean, gauge);
  return bits_of(type) == 16 ? finder.in_16_bits() : finder.in_8_bits();
}

}  // namespace flowverify::compare
