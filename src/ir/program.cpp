#include "ir/program.h"

namespace flowverify::ir {

std::vector<const Block*> blocks_in(const Statement& statement) {
  if (const auto* loop = std::get_if<For>(&statement.action)) return {&loop->body};
  if (const auto* agents = std::get_if<Parallel>(&statement.action)) return {&agents->body};
  if (const auto* loop = std::get_if<While>(&statement.action)) return {&loop->body};
  if (const auto* branch = std::get_if<If>(&statement.action)) return {&branch->then, &branch->otherwise};
  return {};
}

}  // namespace flowverify::ir
