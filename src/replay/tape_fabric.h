#pragma once

#include <deque>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "fabric/fabric.h"

namespace flowverify::replay {

// One rank's connection to the others. Given a live fabric, it records all that arrives. Without one, it
// plays the record back, so that the rank can run again alone.
class TapeFabric final : public fabric::Fabric {
 public:
  TapeFabric(int rank, int size) : rank_(rank), size_(size) {}

  void record_from(fabric::Fabric* live) { live_ = live; }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  uint32_t exchange(fabric::Parcels& parcels, uint32_t flags) override {
    if (live_ != nullptr) {
      const uint32_t agreed = live_->exchange(parcels, flags);
      tape_.emplace_back(parcels, agreed);
      return agreed;
    }
    if (tape_.empty()) throw std::logic_error("the replayed rank went on after all others had ended");
    std::tie(parcels, flags) = std::move(tape_.front());
    tape_.pop_front();
    return flags;
  }

  fabric::Parcels all_to_all(const fabric::Parcels& parcels) override {
    fabric::Parcels arrived = parcels;
    exchange(arrived, 0);
    return arrived;
  }

  void broadcast(Bytes& bytes, int root) override { bytes = all_to_all(fabric::Parcels(size_, bytes))[root]; }

  std::unique_ptr<Fabric> first(int) override { throw std::logic_error("a program cannot split its ranks"); }

 private:
  int rank_;
  int size_;
  fabric::Fabric* live_ = nullptr;
  std::deque<std::pair<fabric::Parcels, uint32_t>> tape_;
};

}  // namespace flowverify::replay
