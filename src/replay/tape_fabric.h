#pragma once

#include <deque>
#include <memory>
#include <stdexcept>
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
  fabric::Layout layout() const override { return {.ranks = size_}; }

  uint32_t exchange(fabric::Parcels& parcels, uint32_t flags) override {
    return (live_ != nullptr ? record({live_->exchange(parcels, flags)}, parcels) : play(parcels)).flags;
  }

  fabric::Agreement sleep(fabric::Parcels& arrived) override {
    return live_ != nullptr ? record(live_->sleep(arrived), arrived) : play(arrived);
  }

  void broadcast(Bytes& /*bytes*/, int /*root*/) override {
    throw std::logic_error("a program cannot broadcast");
  }
  std::unique_ptr<Fabric> first(int) override { throw std::logic_error("a program cannot split its ranks"); }

 private:
  fabric::Agreement record(fabric::Agreement agreement, const fabric::Parcels& arrived) {
    return tape_.emplace_back(arrived, agreement).second;
  }

  fabric::Agreement play(fabric::Parcels& arrived) {
    if (tape_.empty()) throw std::logic_error("the replayed rank went on after all others had ended");
    const fabric::Agreement agreement = tape_.front().second;
    arrived = std::move(tape_.front().first);
    tape_.pop_front();
    return agreement;
  }

  int rank_;
  int size_;
  fabric::Fabric* live_ = nullptr;
  std::deque<std::pair<fabric::Parcels, fabric::Agreement>> tape_;
};

}  // namespace flowverify::replay
