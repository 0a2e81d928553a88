// Writes a protocol as `.fv` text, one op on each line.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "protocol.h"

namespace flowverify::judge {
namespace {

std::string text_of(const Number& number) {
  std::vector<std::string> terms;
  const auto add = [&](int factor, const std::string& name) {
    terms.push_back(factor == 1 ? name : fmt::format("{} * {}", factor, name));
  };
  if (number.variable != kNoId) {
    std::string term = number.variable == kFirstMailSlot ? "mail[0]" : fmt::format("t{}", number.variable);
    if (number.turn != 0) term = fmt::format("({} + {})", term, number.turn);
    add(number.factor, number.modulus == 0 ? term : fmt::format("({} % {})", term, number.modulus));
  }
  if (number.per_launch != 0) add(number.per_launch, "launch");
  if (number.constant != 0 || terms.empty()) terms.push_back(std::to_string(number.constant));
  return fmt::format("{}", fmt::join(terms, " + "));
}

std::string name_of(Memory memory, bool team) {
  constexpr std::array kNames{"source", "w", "buffer", "scratch", "y"};
  return team && memory == Memory::kWindow ? "team_w" : kNames[static_cast<size_t>(memory)];
}

std::string sliced(Memory memory, const Op& op) {
  const Patch& patch = op.patch;
  const std::string first = text_of(patch.column);
  const int length = (patch.columns - 1) * patch.step + 1;
  const std::string end = patch.column.variable == kNoId ? std::to_string(patch.column.constant + length)
                                                         : fmt::format("{} + {}", first, length);
  return fmt::format("{}[{}:{}, {}:{}{}]", name_of(memory, op.team), patch.row, patch.row + patch.rows, first,
                     end, patch.step == 1 ? "" : fmt::format(":{}", patch.step));
}

std::string statement_of(const Op& op) {
  using Kind = Op::Kind;
  const std::string from = sliced(op.from, op);
  const std::string to = sliced(op.to, op);
  const std::string peer = op.peer.constant == kEveryRank ? "all" : text_of(op.peer);
  const std::string remote = fmt::format("{} @ {}", sliced(Memory::kWindow, op), peer);
  const std::string counter = fmt::format("{}[{}]", op.team ? "team_c" : "c", op.index);
  const std::string value = text_of(op.value);
  const char* const async = op.async ? "async " : "";
  const char* const reset = op.reset ? ", reset" : "";
  switch (op.kind) {
    case Kind::kPut: return fmt::format("{}put({}, {})", async, from, remote);
    case Kind::kPutAdd: return fmt::format("{}put({}, {}, add)", async, from, remote);
    case Kind::kGet:
      if (op.to == Memory::kFresh) return fmt::format("get({})", remote);
      return fmt::format("{}get({}, {})", async, remote, to);
    case Kind::kCompute:
      return op.to == Memory::kFresh ? from + " + 1" : fmt::format("{} = {} + 1", to, from);
    case Kind::kClear: return fmt::format("clear({})", to);
    case Kind::kAdd: return fmt::format("signal({} @ {}, add {})", counter, peer, value);
    case Kind::kSet: return fmt::format("signal({} @ {}, set {})", counter, peer, value);
    case Kind::kZero: return fmt::format("clear({})", counter);
    case Kind::kWaitAtLeast: return fmt::format("wait({} >= {}{})", counter, value, reset);
    case Kind::kWaitEqual: return fmt::format("wait({} == {}{})", counter, value, reset);
    case Kind::kFence: return "fence";
    case Kind::kQuiet: return "quiet";
    case Kind::kBarrier: return op.team ? "barrier(team)" : "barrier";
    case Kind::kSync: return "sync";
    case Kind::kMail: return fmt::format("{}put({}, mail[{}] @ {})", async, value, op.index, peer);
    case Kind::kLoad: return fmt::format("mail[{}]", op.index);
    case Kind::kParallel: return fmt::format("parallel t{} in 0..{} {{", op.id, value);
    case Kind::kFor: return fmt::format("for t{} in 0..{} {{", op.id, value);
    case Kind::kIf: return fmt::format("if {} == {} {{", value, op.equals);
  }
  return {};
}

std::string line_of(const Op& op, bool dataflow) {
  const bool has_value =
      op.kind == Op::Kind::kLoad ||
      ((op.kind == Op::Kind::kCompute || op.kind == Op::Kind::kGet) && op.to == Memory::kFresh);
  std::string line = statement_of(op);
  if (has_value || (dataflow && gives_token(op))) line = fmt::format("t{} = {}", op.id, line);
  std::vector<std::string> after;
  for (const int id : op.after) after.push_back(fmt::format("t{}", id));
  if (op.after_tensor != Memory::kFresh) after.push_back(name_of(op.after_tensor, false));
  return after.empty() ? line : fmt::format("{} after {}", line, fmt::join(after, ", "));
}

template <class Test>
bool any_op(const Block& block, const Test& test) {
  return std::ranges::any_of(
      block, [&](const Op& op) { return test(op) || any_op(op.body, test) || any_op(op.otherwise, test); });
}

class TextWriter {
 public:
  explicit TextWriter(Protocol& protocol) : protocol_(protocol) {}

  std::string text() {
    add(0, fmt::format("launches {}", protocol_.launches));
    std::vector<std::string> parts;
    for (const std::vector<int>& part : protocol_.teams)
      parts.push_back(fmt::format("[{}]", fmt::join(part, ", ")));
    if (!parts.empty()) add(0, fmt::format("group team = [{}]", fmt::join(parts, ", ")));
    add(0, fmt::format("kernel generated({} y: {}) {{", copies_its_output() ? "inout" : "out", type_));
    if (protocol_.dataflow) add(1, "order dataflow");
    add(1, fmt::format("window w: {} = 0; counter c[{}]", type_, kCounters));
    if (!parts.empty())
      add(1, fmt::format("window team_w: {} in team = 0; counter team_c[{}] in team", type_, kCounters));
    add(1, fmt::format("window mail: i32[{}] = 0", kMailSlots));
    add(1, fmt::format("source = zeros({0}); buffer = zeros({0})", type_));
    for (size_t rank = 0; rank < protocol_.ranks.size(); ++rank) {
      add(1, fmt::format("if rank == {} {{", rank));
      add_block(protocol_.ranks[rank], 2, false);
      add(1, "}");
    }
    return fmt::format("{}\n}}\n", fmt::join(lines_, "\n"));
  }

 private:
  // An `out` argument starts unwritten, so a copy of it could end as an `uninitialized-read`.
  bool copies_its_output() const {
    return std::ranges::any_of(protocol_.ranks, [](const Block& block) {
      return any_op(block, [](const Op& op) { return op.from == Memory::kOutput; });
    });
  }

  void add(size_t depth, const std::string& line) { lines_.push_back(std::string(2 * depth, ' ') + line); }

  void add_block(Block& block, size_t depth, bool in_agent) {
    const auto uses_scratch = [](const Op& op) {
      return op.from == Memory::kScratch || op.to == Memory::kScratch;
    };
    for (Op& op : block) {
      add(depth, line_of(op, protocol_.dataflow));
      op.line = static_cast<int>(lines_.size());
      if (!has_body(op.kind)) continue;
      const bool starts_agents = op.kind == Op::Kind::kParallel;
      if (starts_agents && !in_agent && any_op(op.body, uses_scratch))
        add(depth + 1, fmt::format("scratch = zeros({})", type_));
      add_block(op.body, depth + 1, in_agent || starts_agents);
      if (!op.otherwise.empty()) add(depth, "} else {");
      add_block(op.otherwise, depth + 1, in_agent);
      add(depth, "}");
    }
  }

  Protocol& protocol_;
  std::string type_ = fmt::format("i32[{}, {}]", kRows, kColumns);
  std::vector<std::string> lines_;
};

}  // namespace

std::string write_out(Protocol& protocol) { return TextWriter(protocol).text(); }

}  // namespace flowverify::judge
