#include "knowledge.h"

namespace flowverify::word_judge {

void Knowledge::include(const Knowledge& other) {
  known |= other.known;
  fenced.device |= other.fenced.device;
  fenced.system |= other.fenced.system;
  unacquired.device |= other.unacquired.device;
  unacquired.system |= other.unacquired.system;
}

void Knowledge::pass_memory_fence(Scope scope) {
  known |= unacquired.device;
  unacquired.device.reset();
  if (scope == Scope::kSystem) {
    known |= unacquired.system;
    unacquired.system.reset();
    fenced.system = known;
  }
  fenced.device = known;
}

void Knowledge::read(const Message& message, int rank, Order order, Scope scope, const FactTable& table) {
  const bool acquires = order == Order::kAcquireRelease || order == Order::kAcquire;
  known |= table.weak_part(message.system);
  (acquires ? known : unacquired.device) |= message.device[rank];
  if (scope == Scope::kSystem) (acquires ? known : unacquired.system) |= message.system;
}

ScopedFacts Knowledge::offer(const Facts& finished, Order order, Scope scope, const FactTable& table) const {
  const bool releases = order == Order::kAcquireRelease || order == Order::kRelease;
  const Facts all = known | finished;
  ScopedFacts offered = releases ? ScopedFacts{all, all} : fenced;
  if (scope == Scope::kDevice) offered.system.reset();
  offered.system |= table.weak_part(all);
  return offered;
}

}  // namespace flowverify::word_judge
