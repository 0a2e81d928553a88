#pragma once

#include <memory>

#include "fabric/lockstep.h"

namespace flowverify::fabric {

// The fabrics of a job's first few ranks. Making one costs more than a small case does, so the last one is
// kept for the next use of its size.
class SubsetFabrics {
 public:
  explicit SubsetFabrics(Fabric& job) : job_(job) {}

  // Collective. Null on the ranks that are not among them.
  Fabric* first(int count) {
    if (count == job_.size()) return &job_;
    if (count != count_) {
      close();
      on_every_rank(job_, [&] { subset_ = job_.first(count); });
      count_ = count;
    }
    return subset_.get();
  }

  // Collective.
  void close() {
    subset_.reset();
    count_ = 0;
  }

 private:
  Fabric& job_;
  int count_ = 0;
  std::unique_ptr<Fabric> subset_;
};

}  // namespace flowverify::fabric
