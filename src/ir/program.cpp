#include "ir/program.h"

namespace flowverify::ir {
namespace {

// `Held` is Block, and is const if `action` is.
template <class Held>
std::vector<Held*> blocks_held_by(auto& action) {
  if (auto* loop = std::get_if<For>(&action)) return {&loop->body};
  if (auto* agents = std::get_if<Parallel>(&action)) return {&agents->body};
  if (auto* loop = std::get_if<While>(&action)) return {&loop->body};
  if (auto* branch = std::get_if<If>(&action)) return {&branch->then, &branch->otherwise};
  return {};
}

}  // namespace

std::vector<const Block*> blocks_in(const Statement& statement) {
  return blocks_held_by<const Block>(statement.action);
}

std::vector<Block*> blocks_in(Statement& statement) { return blocks_held_by<Block>(statement.action); }

Threads threads_of(const Action& action) {
  if (const auto* atomic = std::get_if<Atomic>(&action))
    return atomic->word ? atomic->word->threads : kEveryThread;
  if (const auto* fence = std::get_if<MemoryFence>(&action)) return fence->threads;
  if (const auto* load = std::get_if<Load>(&action)) return load->from.threads;
  if (const auto* store = std::get_if<Store>(&action)) return store->to.threads;
  const auto* copy = std::get_if<Copy>(&action);
  return copy != nullptr ? copy->threads : kEveryThread;
}

std::string describe_calls(const Program& program, Location where) {
  std::string calls;
  for (int32_t id = where.caller; id != kNone; id = program.callers[id].caller) {
    const Location& call = program.callers[id];
    calls += (calls.empty() ? "" : ", ") + program.files[call.file] + ":" + std::to_string(call.line);
  }
  return calls;
}

}  // namespace flowverify::ir
