// Inline PTX that signals, waits or loops. Each lane is an agent, and its registers are scalars.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "frontend/triton/lower/inline_ptx.h"
#include "frontend/triton/lower/words.h"

namespace flowverify::triton {
namespace {

constexpr std::array<std::pair<std::string_view, ir::ExprKind>, 6> kScalarOpcodes{{
    {"add", ir::ExprKind::kWrappingAdd},
    {"sub", ir::ExprKind::kWrappingSub},
    {"mul", ir::ExprKind::kWrappingMul},
    {"and", ir::ExprKind::kBitAnd},
    {"or", ir::ExprKind::kBitOr},
    {"xor", ir::ExprKind::kBitXor},
}};

// The lanes that run, which are neighbours.
struct RunningLanes {
  int64_t first = 0;
  int64_t count = 1;
  int64_t copies = 1;            // how many threads run each
  bool is_every_thread = false;  // all the program's threads run the one lane
  int64_t first_thread = 0;      // that runs the first
};

// A tensor with fewer lanes than there are threads is repeated over them.
RunningLanes running_lanes_of(const Context& context, const Assembly& assembly) {
  if (context.own_thread) return {};
  const int64_t lanes = assembly.shape.product();
  if (!context.active_threads)
    return {0, lanes, std::max<int64_t>(context.launch.threads / std::max<int64_t>(lanes, 1), 1), lanes == 1};
  std::set<int64_t> running;
  for (const int32_t thread : *context.active_threads) running.insert(thread % std::max<int64_t>(lanes, 1));
  if (running.empty() || assembly.shape.size() > 1 || lanes > context.launch.threads ||
      *running.rbegin() - *running.begin() + 1 != std::ssize(running))
    throw Unmodelled{"inline PTX in a branch that scattered lanes take"};
  return {*running.begin(), std::ssize(running),
          (std::ssize(*context.active_threads) + std::ssize(running) - 1) / std::ssize(running), false,
          context.active_threads->front()};
}

// One lane's run of the text.
class LaneProgram {
 public:
  LaneProgram(Context& context, const Assembly& assembly, const RunningLanes& lanes)
      : context_(context), emit_(context.emit), assembly_(assembly), lanes_(lanes) {}

  void assign(const std::string& name, ir::ExprId value) {
    emit_.append(ir::Assign{register_named(name), value});
  }
  // An operand of a text with no branch gets no statement, unless the text writes it. A `while` round the
  // text then reads no tensor on its way back to the atomic, and so is a spin.
  void give_operand(const std::string& name, ir::ExprId value) {
    const auto needs_register = [&](const ptx::Instruction& each) {
      return each.opcode == "bra" ||
             (!each.operands.empty() && each.operands.front().kind != ptx::Operand::Kind::kAddress &&
              std::ranges::count(each.operands.front().atoms, ptx::Atom(name)) > 0);
    };
    if (std::ranges::any_of(assembly_.instructions, needs_register)) return assign(name, value);
    unchanged_operands_.emplace(name, value);
  }
  std::optional<ir::ExprId> value_if_set(const std::string& name) {
    if (const auto operand = unchanged_operands_.find(name); operand != unchanged_operands_.end())
      return operand->second;
    const auto known = registers_.find(name);
    return known == registers_.end() ? std::nullopt : std::optional(emit_.read(known->second));
  }
  void lower() { lower_range(0, assembly_.instructions.size(), {}); }

 private:
  // The positions of a loop's label and of the last branch back to it.
  struct Loop {
    size_t head = SIZE_MAX;
    size_t tail = SIZE_MAX;
  };

  static bool only_stores(const ptx::Instruction& instruction) {
    return instruction.opcode == "st" ||
           (instruction.opcode == "multimem" && has_qualifier(instruction, "st"));
  }

  ir::Threads own_threads() const {
    if (context_.own_thread) return running_threads(context_);
    return lanes_.is_every_thread ? ir::kEveryThread : thread_of_lanes(lanes_.count, lanes_.first_thread);
  }

  ir::ScalarId register_named(const std::string& name) {
    const auto [entry, is_new] = registers_.try_emplace(name);
    if (is_new) entry->second = emit_.builder.new_scalar(name);
    return entry->second;
  }

  // A register holds its bits as a signed number.
  ir::ExprId cut_to(DType type, ir::ExprId value) {
    return type == DType::kBool
               ? value
               : emit_.binary(ir::ExprKind::kSignExtend, value, emit_.constant(bits_of(type)));
  }

  ir::ExprId value_of(const ptx::Atom& atom, DType type) {
    if (const auto* number = std::get_if<int64_t>(&atom)) return cut_to(type, emit_.constant(*number));
    const auto& name = std::get<std::string>(atom);
    std::optional<ir::ExprId> value = value_if_set(name);
    if (!value) value = uniform_register(context_, name);
    if (!value) throw Unmodelled{fmt::format("the PTX register {}", name)};
    return *value;
  }

  ir::ExprId input(const ptx::Instruction& instruction, size_t position) {
    return value_of(plain_operand(instruction, position), type_named_by(instruction));
  }

  ir::ExprId guard_of(const ptx::Instruction& instruction) {
    if (instruction.guard.empty()) return emit_.constant(1);
    const ir::ExprId predicate = value_of(instruction.guard, DType::kBool);
    return instruction.guard_is_negated ? emit_.negation(predicate) : predicate;
  }

  void run_if(ir::ExprId condition, const std::function<void()>& body) {
    const std::optional<int64_t> decided = emit_.exprs().constant_value(condition);
    if (!decided) emit_.append(ir::If{.condition = condition, .then = emit_.builder.collect(body)});
    if (decided && *decided != 0) body();
  }
  void jump_if(ir::ExprId condition, ir::Jump::Kind kind) {
    run_if(condition, [&] { emit_.append(ir::Jump{kind}); });
  }

  void lower_range(size_t at, size_t end, Loop loop) {
    if (++depth_ > limits::kNesting) throw Unmodelled{"inline PTX whose branches nest so deeply"};
    while (at < end) {
      const ptx::Instruction& instruction = assembly_.instructions[at];
      if (instruction.opcode.empty()) {
        at = lower_label(at, end);
      } else if (instruction.opcode == "bra") {
        at = lower_branch(at, end, loop);
      } else {
        run_if(guard_of(instruction), [&] { lower_instruction(instruction); });
        ++at;
      }
    }
    --depth_;
  }

  // These two give the position from which to go on.
  size_t lower_label(size_t head, size_t end) {
    size_t tail = end - 1;
    while (tail > head && !(assembly_.instructions[tail].opcode == "bra" &&
                            target_of(assembly_, assembly_.instructions[tail]) == head))
      --tail;
    if (tail == head) return head + 1;
    ir::Block body = emit_.builder.collect([&] {
      lower_range(head + 1, tail, {head, tail});
      jump_if(emit_.negation(guard_of(assembly_.instructions[tail])), ir::Jump::Kind::kBreak);
    });
    emit_.append(ir::While{emit_.constant(1), std::move(body)});
    return tail + 1;
  }

  size_t lower_branch(size_t at, size_t end, Loop loop) {
    const ptx::Instruction& branch = assembly_.instructions[at];
    const size_t target = target_of(assembly_, branch);
    if (target == loop.head || (loop.tail != SIZE_MAX && target == loop.tail + 1)) {
      jump_if(guard_of(branch), target == loop.head ? ir::Jump::Kind::kContinue : ir::Jump::Kind::kBreak);
      return at + 1;
    }
    if (target < at || target > end) throw Unmodelled{"inline PTX whose branches cross"};
    run_if(emit_.negation(guard_of(branch)), [&] { lower_range(at + 1, target, loop); });
    return target;
  }

  void lower_instruction(const ptx::Instruction& instruction) {
    const std::string& opcode = instruction.opcode;
    if (lower_ordering_instruction(context_, instruction, own_threads())) return;
    const DType type = type_named_by(instruction);
    if (is_float(type)) refuse_instruction(instruction);
    if (opcode == "atom" || opcode == "red" || opcode == "multimem" || opcode == "ld" || opcode == "st")
      return lower_word_instruction(instruction, type);
    assign(destination_of(instruction), computed(instruction, type));
  }

  ir::ExprId computed(const ptx::Instruction& instruction, DType type) {
    const std::string& opcode = instruction.opcode;
    if (opcode == "mov" || opcode == "cvta") return input(instruction, 1);
    if (opcode == "selp")
      return emit_.select(input(instruction, 3), input(instruction, 1), input(instruction, 2));
    if (opcode == "not" && type == DType::kBool) return emit_.negation(input(instruction, 1));
    if (opcode == "setp") return compare(instruction, type);
    const auto rule =
        std::ranges::find(kScalarOpcodes, opcode, &std::pair<std::string_view, ir::ExprKind>::first);
    if (rule == kScalarOpcodes.end() ||
        instruction.qualifiers.size() != (has_qualifier(instruction, "lo") ? 2 : 1))
      refuse_instruction(instruction);
    return cut_to(type, emit_.binary(rule->second, input(instruction, 1), input(instruction, 2)));
  }

  ir::ExprId compare(const ptx::Instruction& setp, DType type) {
    const ir::Comparison comparison = comparison_of(setp);
    const bool ignores_sign = comparison == ir::Comparison::kEqual || comparison == ir::Comparison::kNotEqual;
    const auto side = [&](size_t position) {
      const ir::ExprId number = input(setp, position);
      // Flipping the sign puts signed numbers in the order of their unsigned bits.
      return is_signed(type) || ignores_sign
                 ? number
                 : emit_.binary(ir::ExprKind::kBitXor, number, emit_.constant(INT64_MIN));
    };
    return compared(emit_, side(1), comparison, side(2));
  }

  // Without a qualifier an atomic is relaxed, at the scope of its device.
  ir::Atomic word_of(const ptx::Instruction& instruction, size_t position, DType type) {
    const auto has = [&](std::string_view qualifier) { return has_qualifier(instruction, qualifier); };
    const ptx::Operand& address = address_operand(instruction, position);
    const bool is_plain = (instruction.opcode == "ld" || only_stores(instruction)) && !has("acquire") &&
                          !has("release") && !has("relaxed") && !has("volatile");
    const bool is_private = is_plain || has("cta") || has("cluster");
    return {
        .ordering = {(has("acquire") || has("acq_rel")) && !is_private,
                     (has("release") || has("acq_rel")) && !is_private, has("sys") || has("volatile")},
        .word = ir::Word{
            .address = emit_.binary(ir::ExprKind::kWrappingAdd, value_of(address.atoms.front(), DType::kI64),
                                    emit_.constant(address.offset)),
            .bytes = static_cast<int32_t>(size_of(type)),
            .sharing = is_private ? ir::Word::Sharing::kNothing : ir::Word::Sharing::kAtomics,
            .threads = instruction.opcode != "ld" && lanes_.copies > 1 ? ir::kSomeThreads : own_threads()}};
  }

  void lower_word_instruction(const ptx::Instruction& instruction, DType type) {
    using enum ir::Atomic::Kind;
    const auto has = [&](std::string_view qualifier) { return has_qualifier(instruction, qualifier); };
    const bool has_result = instruction.opcode == "atom" || instruction.opcode == "ld";
    const size_t first = has_result ? 1 : 0;
    ir::Atomic atomic = word_of(instruction, first, type);
    if (only_stores(instruction)) {
      atomic.kind = kStore;
    } else if (instruction.opcode != "ld") {
      if (!has("add") && !has("exch") && !has("cas")) refuse_instruction(instruction);
      if (lanes_.copies > 1)
        throw Unmodelled{fmt::format("an atomic in inline PTX that {} threads each run", lanes_.copies)};
      atomic.kind = has("add") ? kFetchAdd : has("exch") ? kExchange : kCompareExchange;
    }
    if (atomic.kind == kCompareExchange) atomic.expected = input(instruction, first + 1);
    if (atomic.writes()) atomic.value = input(instruction, first + (atomic.kind == kCompareExchange ? 2 : 1));
    if (has_result && destination_of(instruction) != "_")
      atomic.result = register_named(destination_of(instruction));
    if (instruction.opcode == "multimem") return send_to_members(instruction, std::move(atomic));
    emit_.append(std::move(atomic));
  }

  void send_to_members(const ptx::Instruction& instruction, ir::Atomic atomic) {
    if (!has_qualifier(instruction, "red") && !only_stores(instruction)) refuse_instruction(instruction);
    // Its default scope is the system.
    atomic.ordering.system = !has_qualifier(instruction, "gpu");
    const ir::ExprId address = atomic.word->address;
    for (const ir::ExprId distance : distances_to_members(emit_, address)) {
      atomic.word->address = emit_.binary(ir::ExprKind::kWrappingAdd, address, distance);
      emit_.append(atomic);
    }
  }

  Context& context_;
  Emitter& emit_;
  const Assembly& assembly_;
  const RunningLanes& lanes_;
  std::map<std::string, ir::ScalarId> registers_;
  std::map<std::string, ir::ExprId> unchanged_operands_;
  int depth_ = 0;
};

}  // namespace

std::vector<Value> lower_ptx_by_lane(Context& context, const Assembly& assembly) {
  Emitter& emit = context.emit;
  const RunningLanes lanes = running_lanes_of(context, assembly);
  std::vector<LaneReader> operands;
  operands.reserve(assembly.operands.size());
  for (const Value& operand : assembly.operands) operands.emplace_back(emit, operand, assembly.shape);
  std::map<size_t, LaneWriter> writers;
  for (size_t i = 0; i < assembly.results.size(); ++i) {
    if (assembly.result_is_used[i]) writers.try_emplace(i, emit, assembly.results[i], assembly.shape);
  }
  const auto run_lane = [&](ir::ExprId thread) {
    const ir::ExprId lane =
        emit.binary(ir::ExprKind::kAdd, thread, emit.constant(lanes.first - lanes.first_thread));
    LaneProgram program(context, assembly, lanes);
    if (assembly.lanes_are_threads) program.assign("%tid.x", lane);
    for (size_t i = 0; i < operands.size(); ++i)
      program.give_operand(fmt::format("${}", assembly.results.size() + i), operands[i].at(emit, lane));
    program.lower();
    for (const auto& [position_of_result, writer] : writers) {
      if (const auto value = program.value_if_set(fmt::format("${}", position_of_result)))
        writer.set(emit, lane, *value);
    }
  };
  for_each_lane(emit, lanes.count, run_lane, lanes.first_thread);
  std::vector<Value> results(assembly.results.size());
  for (const auto& [position, writer] : writers) results[position] = writer.finish(context);
  return results;
}

}  // namespace flowverify::triton
