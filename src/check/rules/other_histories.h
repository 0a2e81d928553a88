#pragma once

// The other places that each use of a contended counter could have had in its history.

#include <optional>
#include <vector>

#include "check/order/orders.h"
#include "check/rules/clashes.h"

namespace flowverify::check {

// A use could act on the counter after `version` changes, with all that it follows as in the run.
struct OtherPlace {
  int32_t version = 0;
  bool changes = false;  // it would then change the counter, in place of the change that did
  bool misses = false;   // as in an Alternative
};

class OtherHistories {
 public:
  OtherHistories(Orders& orders, const Counter& counter);

  // `use` is an event's first use, and a `wait_any` may be of another counter. The places come by rising
  // version.
  std::vector<OtherPlace> places_for(const Use& use);

  const std::vector<const Use*>& changes() const { return changes_; }
  // The first two uses that the calls so far have shown to come in either order, though they must not.
  const std::optional<Clash>& clash() const { return clash_; }
  // A use and a store that it weakly follows, but may still land before. No run can be steered to do that.
  const std::optional<Clash>& inversion() const { return inversion_; }

 private:
  int64_t level_at(int32_t version) const {
    return version == 0 ? counter_.initial : changes_[version - 1]->level;
  }
  int32_t oldest_version(const Use& use, int32_t weakly_behind, bool as_a_change);
  void test_change(const Use& use, int32_t version);
  void test_wait(const Use& wait, int32_t oldest, int32_t newest);

  Orders& orders_;
  const Counter& counter_;
  std::vector<const Use*> changes_;
  std::optional<Clash> clash_;
  std::optional<Clash> inversion_;
};

}  // namespace flowverify::check
