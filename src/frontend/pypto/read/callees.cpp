#include "frontend/pypto/read/callees.h"

namespace flowverify::pypto {

Callees::Callees(const Bodies& bodies) {
  for (const auto& [name, functions] : bodies) {
    for (size_t i = 0; i + 1 < functions.size(); ++i) {
      leaves_.try_emplace({&functions.back(), functions[i].hash}, &functions[i]);
      leaves_.try_emplace({nullptr, functions[i].hash}, &functions[i]);
    }
  }
}

const Function* Callees::of(const Function& root, const Operation& call) const {
  auto found = leaves_.find({&root, call.callee});
  if (found == leaves_.end()) found = leaves_.find({nullptr, call.callee});
  return found == leaves_.end() ? nullptr : found->second;
}

}  // namespace flowverify::pypto
