#include "ir/alias_families.h"

#include <algorithm>
#include <numeric>

namespace flowverify::ir {

std::vector<BufferId> alias_families(const Program& program) {
  // A union-find forest, in which a parent is never above its child.
  std::vector<BufferId> parents(program.buffers.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](BufferId buffer) {
    while (parents[buffer] != buffer) buffer = parents[buffer] = parents[parents[buffer]];
    return buffer;
  };
  for (const Statement& statement : program.statements) {
    if (const auto* alias = std::get_if<Alias>(&statement.action)) {
      const auto [low, high] = std::minmax({root(alias->buffer), root(alias->from)});
      parents[high] = low;
    }
  }
  for (BufferId& parent : parents) parent = parents[parent];
  return parents;
}

}  // namespace flowverify::ir
