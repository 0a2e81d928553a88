// Writes a program as `.fv` text, one op on each line.

#include <fmt/format.h>

#include <array>

#include "program.h"

namespace flowverify::word_judge {
namespace {

// These are in the order of their enumerations.
constexpr std::array kComparisons{"==", "!=", "<", "<=", ">", ">="};
constexpr std::array kOpposites{"!=", "==", ">=", ">", "<=", "<"};
constexpr std::array kMemories{"c", "w", "polled", "buffer"};
constexpr std::array kOrders{"", ", relaxed", ", acquire", ", release"};
constexpr std::array kFinishes{"", ", take", ", reset"};

template <class Names, class Enumeration>
const char* name_in(const Names& names, Enumeration value) {
  return names[static_cast<size_t>(value)];
}

std::string text_of(const Number& number) {
  if (number.is_constant()) return std::to_string(number.evaluate(0, 0));
  std::vector<std::string> terms;
  const auto add = [&](int factor, const std::string& name) {
    terms.push_back(factor == 1 ? name : fmt::format("{} * {}", factor, name));
  };
  if (number.variable != kNone) add(number.factor, fmt::format("v{}", number.variable));
  if (number.per_launch != 0) add(number.per_launch, "launch");
  if (number.turn != 0) terms.push_back(std::to_string(number.turn));
  const std::string sum = fmt::format("{}", fmt::join(terms, " + "));
  if (number.modulus != 0) return fmt::format("{} + ({}) % {}", number.constant, sum, number.modulus);
  return number.constant == 0 ? sum : fmt::format("{} + {}", number.constant, sum);
}

std::string first_of(const Slice& slice) {
  return fmt::format("{}[{}]", name_in(kMemories, slice.memory), text_of(slice.first));
}

std::string all_of(const Slice& slice) {
  Number end = slice.first;
  end.constant += slice.count;
  return fmt::format("{}[{}:{}]", name_in(kMemories, slice.memory), text_of(slice.first), text_of(end));
}

std::string meeting(const std::string& value, const Test& test) {
  return fmt::format("{} {} {}", value, name_in(kComparisons, test.comparison), text_of(test.bound));
}

std::string failing(const std::string& value, const Test& test) {
  return fmt::format("{} {} {}", value, name_in(kOpposites, test.comparison), text_of(test.bound));
}

std::string call_on_counter(const Op& op) {
  const std::string word = fmt::format("{} @ {}", first_of(op.target), text_of(op.target.rank));
  const std::string value = text_of(op.value);
  const std::string last = fmt::format("{}{}{}", name_in(kFinishes, op.finish), name_in(kOrders, op.order),
                                       op.scope == Scope::kDevice ? ", device" : "");
  switch (op.kind) {
    case Kind::kSignalAdd: return fmt::format("signal({}, add {}{})", word, value, last);
    case Kind::kSignalSet: return fmt::format("signal({}, set {}{})", word, value, last);
    case Kind::kClear: return fmt::format("clear({})", first_of(op.target));
    case Kind::kWait: return fmt::format("wait({}{})", meeting(first_of(op.target), *op.test), last);
    case Kind::kWaitAny: return fmt::format("wait_any({}{})", meeting(all_of(op.target), *op.test), last);
    case Kind::kLoad: return fmt::format("load({}{})", word, last);
    case Kind::kStore: return fmt::format("store({}, {}{})", word, value, last);
    case Kind::kFetchAdd: return fmt::format("fetch_add({}, {}{})", word, value, last);
    case Kind::kExchange: return fmt::format("exchange({}, {}{})", word, value, last);
    default: return fmt::format("compare_exchange({}, {}, {}{})", word, text_of(op.expected), value, last);
  }
}

std::string spin_condition(const Op& op) { return failing(call_on_counter(op), *op.test); }

std::string statement_on_counter(const Op& op) {
  const std::string call = call_on_counter(op);
  const bool spins = is_atomic(op.kind) && op.test;
  if (op.result == kNone) return spins ? fmt::format("while {} {{ }}", spin_condition(op)) : call;
  const std::string kept = fmt::format("v{}", op.result);
  if (!spins) return fmt::format("{} = {}", kept, call);
  return fmt::format("{0} = {1}; while {2} {{ {0} = {1} }}", kept, call, failing(kept, *op.test));
}

// Gives a tensor a name of its own, and keeps its first element if the op has a result.
std::string keeping(const Op& op, const std::string& tensor) {
  const std::string named = fmt::format("t{} = {}", op.line, tensor);
  return op.result == kNone ? named : fmt::format("{}; v{} = i64(t{}[0])", named, op.result, op.line);
}

std::string statement_of(const Op& op) {
  if (uses_counter(op.kind)) return statement_on_counter(op);
  const std::string elements = all_of(op.target);
  const std::string remote = fmt::format("{} @ {}", elements, text_of(op.target.rank));
  const std::string local = op.local ? all_of(*op.local) : text_of(op.value);
  switch (op.kind) {
    case Kind::kPut: return fmt::format("put({}, {})", local, remote);
    case Kind::kGet: return fmt::format("get({}, {})", remote, local);
    case Kind::kRead: return keeping(op, elements + " + 0");
    case Kind::kWrite: return fmt::format("{} = {}", elements, text_of(op.value));
    case Kind::kPoll: return keeping(op, fmt::format("poll({})", meeting(elements, *op.test)));
    case Kind::kMemoryFence: return op.scope == Scope::kDevice ? "memory_fence(device)" : "memory_fence";
    case Kind::kFence: return "fence";
    case Kind::kQuiet: return "quiet";
    case Kind::kBarrier: return "barrier";
    case Kind::kSync: return "sync";
    case Kind::kAssert: return "assert " + meeting(text_of(op.value), *op.test);
    default:
      return fmt::format("while {} {} {} {{ }}", spin_condition(op.blocks[0][0]),
                         op.kind == Kind::kSpinBoth ? "or" : "and", spin_condition(op.blocks[0][1]));
  }
}

class ProgramWriter {
 public:
  std::string text_of_program(Program& program) {
    add(0, fmt::format("launches {}", program.launches));
    add(0, "kernel generated(out y: i32[1]) {");
    add(1, fmt::format("counter c[{}]; window w: i32[{}] = 0", kCounters, kElements));
    add(1, fmt::format("window polled: i32[{}] = {}{}", kElements, program.first_polled_value,
                       program.atomic_pairs ? " atomic 8" : ""));
    add(1, fmt::format("buffer = zeros(i32[{}]); y[:] = 0", kElements));
    for (size_t rank = 0; rank < program.ranks.size(); ++rank)
      add_branch(1, fmt::format("rank == {}", rank), program.ranks[rank]);
    add(0, "}");
    return fmt::format("{}\n", fmt::join(lines_, "\n"));
  }

 private:
  void add(size_t depth, const std::string& line) { lines_.push_back(std::string(2 * depth, ' ') + line); }

  void add_branch(size_t depth, const std::string& condition, Block& block, Block* otherwise = nullptr) {
    add(depth, fmt::format("if {} {{", condition));
    for (Op& op : block) add_op(depth + 1, op);
    if (otherwise != nullptr && !otherwise->empty()) {
      add(depth, "} else {");
      for (Op& op : *otherwise) add_op(depth + 1, op);
    }
    add(depth, "}");
  }

  void add_agents(size_t depth, Op& op) {
    add(depth, fmt::format("parallel a{} in 0..{} {{", op.line, op.blocks.size()));
    for (size_t agent = 0; agent < op.blocks.size(); ++agent)
      add_branch(depth + 1, fmt::format("a{} == {}", op.line, agent), op.blocks[agent]);
    add(depth, "}");
  }

  void add_op(size_t depth, Op& op) {
    op.line = static_cast<int>(lines_.size()) + 1;
    if (op.kind == Kind::kParallel) return add_agents(depth, op);
    if (op.kind == Kind::kIf)
      return add_branch(depth, meeting(text_of(op.value), *op.test), op.blocks[0], &op.blocks[1]);
    for (Block& spins : op.blocks) {
      for (Op& spin : spins) spin.line = op.line;
    }
    add(depth, fmt::format("{}{}{}", op.async ? "async " : "", statement_of(op),
                           op.queue == kNone ? "" : fmt::format(" on {}", op.queue)));
  }

  std::vector<std::string> lines_;
};

}  // namespace

std::string write_out(Program& program) { return ProgramWriter().text_of_program(program); }

}  // namespace flowverify::word_judge
