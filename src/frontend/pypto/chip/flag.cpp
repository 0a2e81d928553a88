#include "frontend/pypto/chip/flag.h"

#include <fmt/core.h>

namespace flowverify::pypto::chip {

std::string name_of(const Flag& flag) {
  if (flag.kind == Flag::Kind::kPlain)
    return fmt::format("flag {} from {} to {}", flag.id, name_of(flag.from.kind), name_of(flag.to.kind));
  return fmt::format("cross-core flag {} from {} to {}", flag.id, name_of(flag.from.core),
                     name_of(flag.to.core));
}

bool exists(const Flag& flag) {
  constexpr int64_t kPlainIds = 8;
  constexpr int64_t kIdsOfAVectorCore = 16;
  if (flag.kind == Flag::Kind::kPlain) return flag.id >= 0 && flag.id < kPlainIds;
  const bool second = flag.from.core == Core::kVector1 || flag.to.core == Core::kVector1;
  const int64_t first_id = flag.kind == Flag::Kind::kCrossCore && second ? kIdsOfAVectorCore : 0;
  return flag.id >= first_id && flag.id < first_id + kIdsOfAVectorCore;
}

}  // namespace flowverify::pypto::chip
