#include "frontend/fv/print/statement_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace flowverify::fv {
namespace {

constexpr int kAboveComparisons = 5;  // a precedence

std::string float_text(double value) {
  if (std::isnan(value)) return std::signbit(value) ? "-nan" : "nan";
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string fill_text(uint64_t bits, DType type) {
  if (bits == 0) return "0";
  const auto* element = reinterpret_cast<const std::byte*>(&bits);
  if (!is_float(type)) return std::to_string(load_int(element, type));
  return float_text(load_double(element, type));
}

std::string literal_text(const ir::Number& number) {
  const bool whole = !is_float(number.type) && std::abs(number.literal) < 0x1p63;
  return whole ? std::to_string(static_cast<int64_t>(number.literal)) : float_text(number.literal);
}

// The words that differ from the default, each after a comma.
std::string ordering_text(const ir::Ordering& ordering, bool reads, bool writes) {
  const std::string_view order = order_word(ordering, reads, writes);
  return fmt::format("{}{}{}", order.empty() ? "" : ", ", order, ordering.system ? "" : ", device");
}

std::string threads_text(ir::Threads threads) {
  if (threads == ir::kEveryThread) return "";
  return threads >= 0                  ? fmt::format(", thread {}", threads)
         : threads == ir::kSomeThreads ? ", some threads"
                                       : ", thread of lane";
}

std::string word_options_text(const ir::Word& word) {
  constexpr std::array<std::string_view, 3> kSharings{"", ", plain", ", block"};
  constexpr std::array<std::string_view, 3> kTimings{"", ", async", ", after_copy"};
  return fmt::format("{}{}{}", kSharings.at(static_cast<size_t>(word.sharing)),
                     kTimings.at(static_cast<size_t>(word.timing)), threads_text(word.threads));
}

// The language has no escapes, so a text with both kinds of quotation mark loses one kind.
std::string in_quotes(std::string text) {
  const char mark = text.find('"') == std::string::npos ? '"' : '\'';
  std::ranges::replace(text, mark, '"');
  return mark + text + mark;
}

std::string attribute_text(const ir::AttributeInfo& attribute, double value) {
  switch (attribute.kind) {
    case ir::AttributeInfo::Kind::kFloat: return float_text(value);
    case ir::AttributeInfo::Kind::kBool: return value != 0 ? "true" : "false";
    case ir::AttributeInfo::Kind::kChoice:
      if (value >= 0 && value < static_cast<double>(attribute.choices.size())) {
        return std::string(attribute.choices[static_cast<size_t>(value)]);
      }
      [[fallthrough]];
    default: return fmt::format("{:.0f}", value);
  }
}

// Those that differ from their presets, each after a comma.
std::string attributes_text(const ir::Operation& operation, const ir::Attributes& values) {
  std::string text;
  for (size_t i = 0; i < std::min(operation.attributes.size(), values.size()); ++i) {
    const ir::AttributeInfo& attribute = operation.attributes[i];
    const auto spell = [&](double value) { return attribute_text(attribute, value); };
    if (attribute.kind == ir::AttributeInfo::Kind::kIntList) {
      text += fmt::format(", {}=[{}]", attribute.name, listed(std::span(values).subspan(i), spell));
    } else if (values[i] != attribute.preset) {
      text += fmt::format(", {}={}", attribute.name, spell(values[i]));
    }
  }
  return text;
}

class StatementWriter {
 public:
  StatementWriter(const ir::Program& program, Spelling& spelling)
      : program_(program),
        spell_(spelling),
        texts_(program.statements.size()),
        unshaped_(program.buffers.size(), ir::kNone),
        entered_(program.bodies.size()) {}

  std::vector<std::string> run() && {
    walk(program_.main);
    return std::move(texts_);
  }

  std::string operator()(const ir::Compute& compute) {
    const ir::Operation& operation = ir::operation(compute.operation);
    const std::string givens = infer_outputs(compute);
    const std::string outputs =
        listed(compute.outputs, [&](const ir::Region& one) { return spell_.region(one); });
    const std::string inputs =
        listed(compute.inputs, [&](const ir::Operand& one) { return operand(compute, one); });
    const std::string attributes = attributes_text(operation, compute.attributes);
    if (operation.name == "copy" && givens.empty()) return fmt::format("{} = {}", outputs, inputs);
    if (operation.name == "cast" && !type_of(compute.inputs[0]).shape.empty()) {
      return fmt::format("{} = {}({}{})", outputs, name_of(type_of(compute.outputs[0]).type), inputs,
                         attributes);
    }
    return fmt::format("{} = {}({}{}{})", outputs, operation.name, inputs, attributes, givens);
  }

  std::string operator()(const ir::Transfer& transfer) {
    const bool is_get = transfer.kind == ir::Transfer::Kind::kGet;
    if (is_get) shape_if_unshaped(transfer.local, type_of(transfer.remote).shape.size());
    const std::string_view async = transfer.async ? "async " : "";
    const std::string local = spell_.region(transfer.local);
    const std::string remote =
        fmt::format("{} @ {}", spell_.region(transfer.remote), spell_.expr(transfer.peer));
    if (is_get) return fmt::format("{}get({}, {})", async, remote, local);
    return fmt::format("{}put({}, {}{}{}){}", async, local, remote,
                       transfer.kind == ir::Transfer::Kind::kPutAdd ? ", add" : "",
                       transfer.viewed ? ", view_of=" + spell_.region(*transfer.viewed) : "",
                       queue_text(transfer.queue));
  }

  std::string operator()(const ir::Signal& signal) const {
    return fmt::format("signal({} @ {}, {} {}{}){}", spell_.region(signal.counters),
                       signal.peer == ir::kNone ? "all" : spell_.expr(signal.peer),
                       signal.set ? "set" : "add", spell_.expr(signal.value),
                       ordering_text(signal.ordering, false, true), queue_text(signal.queue));
  }

  std::string operator()(const ir::Wait& wait) const {
    return fmt::format("{}{}({} {} {}{}{}{})", result_text(wait.result), wait.any ? "wait_any" : "wait",
                       spell_.region(wait.counters), symbol_of(wait.comparison),
                       spell_.expr(wait.value, kAboveComparisons), wait.reset ? ", reset" : "",
                       wait.take ? ", take" : "",
                       ordering_text(wait.ordering, true, wait.reset || wait.take));
  }

  std::string operator()(const ir::Atomic& atomic) const {
    std::string operands;
    for (const ir::ExprId id : {atomic.expected, atomic.value}) {
      if (id != ir::kNone) operands += ", " + spell_.expr(id);
    }
    const std::string target =
        atomic.word ? spell_.word(*atomic.word)
                    : fmt::format("{} @ {}", spell_.region(atomic.counter), spell_.expr(atomic.peer));
    return fmt::format("{}{}({}{}{}{})", result_text(atomic.result), ir::atomic_name(atomic.kind), target,
                       operands, ordering_text(atomic.ordering, atomic.reads(), atomic.writes()),
                       atomic.word ? word_options_text(*atomic.word) : "");
  }

  std::string operator()(const ir::Load& load) {
    shape_if_unshaped(load.output, static_cast<int>(load.from.shape.size()));
    std::string rest = load.other ? ", other=" + bare_operand(*load.other) : "";
    if (load.until) {
      rest += fmt::format(", until {} {}",
                          load.until->equal ? "==" : "!=", spell_.expr(load.until->bits, kAboveComparisons));
    }
    return fmt::format("{} = load({}{})", spell_.region(load.output), spell_.pointers(load.from),
                       rest + threads_text(load.from.threads));
  }

  std::string operator()(const ir::Store& store) const {
    const auto* number = std::get_if<ir::Number>(&store.value);
    const std::string value = bare_operand(store.value);
    const std::string_view combine = combine_word(store.combine);
    return fmt::format("store({}, {}{}{}{})", spell_.pointers(store.to),
                       number ? fmt::format("{}({})", name_of(number->type), value) : value,
                       combine.empty() ? "" : ", ", combine,
                       (store.system ? "" : ", device") + threads_text(store.to.threads));
  }

  std::string operator()(const ir::Copy& copy) const {
    constexpr std::array<std::string_view, 3> kPrefixes{"async ", "buffered ", ""};
    return fmt::format("{}copy_bytes({}, {}, {})", kPrefixes.at(static_cast<size_t>(copy.done)),
                       spell_.address(copy.from), spell_.address(copy.to), spell_.expr(copy.bytes));
  }

  std::string operator()(const ir::MemoryFence& fence) const {
    if (fence.threads != ir::kEveryThread)
      return fmt::format("memory_fence({}{})", fence.system ? "system" : "device",
                         threads_text(fence.threads));
    return fence.system ? "memory_fence" : "memory_fence(device)";
  }

  std::string operator()(const ir::Poll& poll) {
    shape_if_unshaped(poll.output, type_of(poll.window).shape.size());
    const std::string value = bare_operand(poll.value);
    return fmt::format("{} = poll({} {} {})", spell_.region(poll.output), spell_.region(poll.window),
                       poll.equal ? "==" : "!=", value);
  }

  std::string operator()(const ir::Collective& collective) {
    constexpr std::array<std::string_view, 4> kNames{"all_gather", "all_to_all", "all_reduce",
                                                     "reduce_scatter"};
    constexpr std::array<int, 4> kAddedDimensions{1, 0, 0, -1};
    const auto kind = static_cast<size_t>(collective.kind);
    shape_if_unshaped(collective.output, type_of(collective.input).shape.size() + kAddedDimensions.at(kind));
    std::string rest =
        collective.fold == ir::kNone ? "" : fmt::format(", {}", ir::operation(collective.fold).name);
    if (const std::string& group = spell_.groups[collective.group]; !group.empty()) rest += ", " + group;
    return fmt::format("{} = {}({}{})", spell_.region(collective.output), kNames.at(kind),
                       spell_.region(collective.input), rest);
  }

  std::string operator()(const ir::Declare& declare) {
    unshaped_[declare.buffer] = declare.shape ? ir::kNone : current_;
    if (!declare.shape) return declaration(declare.buffer, "?");
    spell_.dimensions[declare.buffer] = static_cast<int>(declare.shape->size());
    const ir::Buffer& buffer = program_.buffers[declare.buffer];
    const bool filled = declare.fill && buffer.kind != ir::Buffer::Kind::kCounters;
    return declaration(declare.buffer, spell_.exprs(*declare.shape)) +
           (filled ? " = " + fill_text(*declare.fill, buffer.type) : "") +
           (buffer.atomic_bytes != 0 ? fmt::format(" atomic {}", buffer.atomic_bytes) : "");
  }

  std::string operator()(const ir::Alias& alias) {
    spell_.dimensions[alias.buffer] = spell_.dimensions[alias.from];
    unshaped_[alias.buffer] = unshaped_[alias.from];
    return fmt::format("alias {} = {}", spell_.buffers[alias.buffer], spell_.buffers[alias.from]);
  }

  std::string operator()(const ir::Rebind& /*rebind*/) const {
    const ir::Statement& statement = program_.statements[current_];
    return fmt::format("{} = [{}]", tokens_text(statement.gives), tokens_text(statement.after));
  }

  std::string operator()(const ir::For& loop) {
    std::string text = fmt::format("for {} in {}..{}", spell_.scalars[loop.index], spell_.expr(loop.begin),
                                   spell_.expr(loop.end));
    if (loop.step != ir::kNone && program_.exprs.constant_value(loop.step) != 1) {
      text += " step " + spell_.expr(loop.step);
    }
    walk(loop.body);
    return loop.barrier ? text + " barrier" : text;
  }

  std::string operator()(const ir::Parallel& agents) {
    std::string text = fmt::format("parallel {} in {}..{}", spell_.scalars[agents.index],
                                   spell_.expr(agents.begin), spell_.expr(agents.end));
    walk(agents.body);
    return text;
  }

  std::string operator()(const ir::While& loop) {
    std::string text = "while " + spell_.expr(loop.condition);
    walk(loop.body);
    return text;
  }

  std::string operator()(const ir::If& branch) {
    std::string text = "if " + spell_.expr(branch.condition);
    walk(branch.then);
    walk(branch.otherwise);
    return text;
  }

  std::string operator()(const ir::Call& call) {
    if (!entered_[call.body]) {
      entered_[call.body] = true;
      walk(program_.bodies[call.body].block);
    }
    return "call " + spell_.bodies[call.body];
  }

  std::string operator()(const ir::Barrier& barrier) const {
    const std::string& group = spell_.groups[barrier.group];
    return group.empty() ? "barrier" : fmt::format("barrier({})", group);
  }

  std::string operator()(const ir::Assign& assign) const {
    return fmt::format("{} = {}", spell_.scalars[assign.scalar], spell_.expr(assign.value));
  }

  std::string operator()(const ir::Jump& jump) const {
    return std::array{"break", "continue", "return"}.at(static_cast<size_t>(jump.kind));
  }

  std::string operator()(const ir::Fail& fail) const {
    if (fail.kind == FindingKind::kAssertion) return "assert false, " + in_quotes(one_line(fail.message));
    // This does not compile, so a printed program cannot pass where its source fails.
    return fmt::format("fail({}: {})", name_of(fail.kind), one_line(fail.message));
  }

  std::string operator()(const ir::Clear& clear) const {
    return fmt::format("clear({})", spell_.region(clear.region));
  }
  std::string operator()(const ir::Interlock& interlock) const {
    return fmt::format("interlock({}{}{})", spell_.region({interlock.buffer}),
                       interlock.parallel ? ", parallel" : "", interlock.only_writes ? ", only_writes" : "");
  }
  std::string operator()(const ir::Handover& handover) const {
    return fmt::format("{}({})", handover.takes ? "take_over" : "hand_over", spell_.region(handover.region));
  }
  std::string operator()(const ir::Probe& probe) const {
    return fmt::format("probe({})", spell_.region(probe.region));
  }
  std::string operator()(const ir::Fence& /*fence*/) const { return "fence"; }
  std::string operator()(const ir::Quiet& /*quiet*/) const { return "quiet"; }
  std::string operator()(const ir::Sync& /*sync*/) const { return "sync"; }
  std::string operator()(const ir::ThreadBarrier& /*barrier*/) const { return "thread_barrier"; }
  std::string operator()(const ir::Join& /*join*/) const { return "join()"; }

 private:
  void walk(const ir::Block& block) {
    for (const ir::StatementId id : block) {
      current_ = id;
      texts_[id] = std::visit(*this, program_.statements[id].action);
    }
  }

  std::string bare_operand(const ir::Operand& value) const {
    const auto* number = std::get_if<ir::Number>(&value);
    if (!number) return spell_.region(std::get<ir::Region>(value));
    return number->expr == ir::kNone ? literal_text(*number) : spell_.expr(number->expr, kAboveComparisons);
  }

  std::string result_text(ir::ScalarId result) const {
    return result == ir::kNone ? "" : spell_.scalars[result] + " = ";
  }
  std::string queue_text(ir::ExprId queue) const {
    return queue == ir::kNone ? "" : " on " + spell_.expr(queue);
  }

  std::string declaration(ir::BufferId id, const std::string& sizes) const {
    const ir::Buffer& buffer = program_.buffers[id];
    const std::string& name = spell_.buffers[id];
    const std::string shape = sizes.empty() ? "" : fmt::format("[{}]", sizes);
    if (buffer.kind == ir::Buffer::Kind::kLocal)
      return fmt::format("{}: {}{}", name, name_of(buffer.type), shape);
    const std::string group = spell_.groups[buffer.group].empty() ? "" : " in " + spell_.groups[buffer.group];
    if (buffer.kind == ir::Buffer::Kind::kCounters) return fmt::format("counter {}{}{}", name, shape, group);
    return fmt::format("window {}: {}{}{}", name, name_of(buffer.type), shape, group);
  }

  // Only its first writer tells how many dimensions a Declare with no shape has.
  void shape_if_unshaped(const ir::Region& region, int dimensions) {
    const ir::StatementId declared = std::exchange(unshaped_[region.buffer], ir::kNone);
    if (declared == ir::kNone) return;
    const ir::BufferId buffer = std::get<ir::Declare>(program_.statements[declared].action).buffer;
    spell_.dimensions[buffer] = spell_.dimensions[region.buffer] =
        std::clamp(dimensions, 0, limits::kDimensions);
    texts_[declared] = declaration(
        buffer, listed(std::vector<std::string_view>(spell_.dimensions[buffer], "?"), std::identity()));
  }

  std::vector<std::string> sizes_of(const ir::Region& region) const {
    std::vector<std::string> sizes;
    for (const ir::Axis& axis : region.axes) {
      if (axis.extent != ir::kNone) sizes.push_back(spell_.expr(axis.extent));
    }
    for (int axis = 0; region.axes.empty() && axis < type_of(region).shape.size(); ++axis) {
      sizes.push_back(region.frame.empty() ? fmt::format("{}.shape[{}]", spell_.buffers[region.buffer], axis)
                                           : spell_.expr(region.frame[axis]));
    }
    return sizes;
  }

  ir::TensorType type_of(const ir::Region& region) const {
    int64_t count = region.frame.empty() ? spell_.dimensions[region.buffer] : std::ssize(region.frame);
    if (!region.axes.empty()) {
      count = std::count_if(region.axes.begin(), region.axes.end(),
                            [](const ir::Axis& axis) { return axis.extent != ir::kNone; });
    }
    return {program_.buffers[region.buffer].type,
            Dims::filled(static_cast<int>(std::min<int64_t>(count, limits::kDimensions)), ir::kUnknownSize)};
  }

  ir::TensorType type_of(const ir::Operand& operand) const {
    const auto* number = std::get_if<ir::Number>(&operand);
    return number ? ir::TensorType{number->type} : type_of(std::get<ir::Region>(operand));
  }

  // Shapes the outputs, and returns the fewest of `dtype=` and `shape=` that let the compiler infer them.
  std::string infer_outputs(const ir::Compute& compute) {
    const ir::Operation& operation = ir::operation(compute.operation);
    std::vector<ir::TensorType> inputs;
    inputs.reserve(compute.inputs.size());
    for (const ir::Operand& input : compute.inputs) inputs.push_back(type_of(input));
    const ir::TensorType first = type_of(compute.outputs[0]);
    const bool shaped = unshaped_[compute.outputs[0].buffer] == ir::kNone;
    const bool broadcasts = operation.name == "copy" && inputs[0].shape.empty();

    for (const int givens : {0, 1, 2, 3}) {
      std::vector<ir::OutputType> outputs(compute.outputs.size());
      if ((givens & 1) != 0) outputs[0].type = first.type;
      if ((givens & 2) != 0) outputs[0].shape = first.shape;
      try {
        operation.infer(inputs, compute.attributes, outputs);
      } catch (const ir::OperandError&) {
        continue;
      }
      if (outputs[0].type != first.type) continue;
      if (shaped && !broadcasts && outputs[0].shape->size() != first.shape.size()) continue;
      for (size_t i = 0; i < outputs.size(); ++i)
        shape_if_unshaped(compute.outputs[i], outputs[i].shape->size());
      std::string text = (givens & 1) != 0 ? fmt::format(", dtype={}", name_of(first.type)) : "";
      if ((givens & 2) != 0)
        text += fmt::format(", shape=[{}]", listed(sizes_of(compute.outputs[0]), std::identity()));
      return text;
    }
    return "";
  }

  std::string operand(const ir::Compute& compute, const ir::Operand& input) const {
    const auto* number = std::get_if<ir::Number>(&input);
    if (!number) return spell_.region(std::get<ir::Region>(input));
    const std::string text = number->expr != ir::kNone ? spell_.expr(number->expr) : literal_text(*number);
    // A bare number takes the type of the tensor that it is assigned to, or that is its fellow operand.
    const ir::Operation& operation = ir::operation(compute.operation);
    const auto is_value = [](const ir::InputInfo& info) { return info.role == ir::InputInfo::Role::kValue; };
    const auto is_region = [&](const ir::Operand& one) {
      return std::holds_alternative<ir::Region>(one) && type_of(one).type == number->type;
    };
    const bool bare = operation.name == "copy" ||
                      (std::all_of(operation.inputs.begin(), operation.inputs.end(), is_value) &&
                       std::any_of(compute.inputs.begin(), compute.inputs.end(), is_region));
    return bare ? text : fmt::format("{}({})", name_of(number->type), text);
  }

  const ir::Program& program_;
  Spelling& spell_;
  std::vector<std::string> texts_;
  std::vector<ir::StatementId> unshaped_;  // for each buffer, its Declare while that lacks a shape
  std::vector<bool> entered_;              // for each body
  ir::StatementId current_ = ir::kNone;
};

}  // namespace

std::vector<std::string> spell_statements(const ir::Program& program, Spelling& spelling) {
  return StatementWriter(program, spelling).run();
}

}  // namespace flowverify::fv
