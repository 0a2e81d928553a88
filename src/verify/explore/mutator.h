#pragma once

// Makes up trials at random, or near one that came close to a goal. The same seed gives the same trials.

#include <cstdint>

#include "base/split_mix.h"
#include "verify/explore/search_space.h"

namespace flowverify::verify {

// A trial that it gives may not be one that can run.
class Mutator {
 public:
  Mutator(SearchSpace& space, uint64_t seed) : space_(space), seed_(seed) {}

  Trial random_trial();

  // A trial in which some count or value differs by about `distance`.
  Trial near(Trial trial, uint64_t distance);

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(split_mix(seed_, draws_++) % count); }
  bool one_in(int64_t count) { return below(count) == 0; }
  int64_t within(cases::Span span) { return span.begin + below(span.size()); }
  int64_t mostly_small(int64_t count);  // below `count`, and as likely to have few digits as many

  void set_parameter(const frontend::RangedParameter& parameter, int64_t value, Trial& trial);
  cases::InputEdit random_edit(const Variant& variant, int ranks);
  cases::InputEdit edit_of_some_rows(const Variant& variant, const Trial& trial, int64_t rows);
  bool move_by(int64_t step, const cases::InputDomain& domain, cases::InputEdit& edit);

  SearchSpace& space_;
  uint64_t seed_;
  uint64_t draws_ = 0;
};

}  // namespace flowverify::verify
