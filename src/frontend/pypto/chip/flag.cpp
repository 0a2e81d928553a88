#include "frontend/pypto/chip/flag.h"

#include <fmt/core.h>

namespace flowverify::pypto::chip {
namespace {

bool is_on_its_core(const Pipe& pipe) {
  switch (pipe.kind) {
    case PipeKind::kS:
    case PipeKind::kMte2:
    case PipeKind::kMte3: return true;
    case PipeKind::kV: return pipe.core != Core::kCube;
    case PipeKind::kM:
    case PipeKind::kMte1:
    case PipeKind::kFix: return pipe.core == Core::kCube;
    default: return false;
  }
}

}  // namespace

std::string name_of(const Flag& flag) {
  if (flag.kind == Flag::Kind::kPlain)
    return fmt::format("flag {} from {} to {}", flag.id, name_of(flag.from.kind), name_of(flag.to.kind));
  return fmt::format("cross-core flag {} from {} to {}", flag.id, name_of(flag.from.core),
                     name_of(flag.to.core));
}

bool exists(const Flag& flag) {
  constexpr int64_t kPlainIds = 8;
  constexpr int64_t kIdsOfAVectorCore = 16;
  if (flag.kind == Flag::Kind::kPlain)
    return flag.id >= 0 && flag.id < kPlainIds && is_on_its_core(flag.from) && is_on_its_core(flag.to);
  const bool second = flag.from.core == Core::kVector1 || flag.to.core == Core::kVector1;
  const int64_t first_id = flag.kind == Flag::Kind::kCrossCore && second ? kIdsOfAVectorCore : 0;
  return flag.id >= first_id && flag.id < first_id + kIdsOfAVectorCore;
}

}  // namespace flowverify::pypto::chip
