#include "frontend/triton/lower/inline_ptx.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "frontend/triton/lower/machine.h"

namespace flowverify::triton {
namespace {

constexpr std::string_view kThreadIndex = "%tid.x";

constexpr std::array<std::pair<std::string_view, DType>, 20> kPtxTypes{{
    {"pred", DType::kBool}, {"b8", DType::kU8},     {"b16", DType::kU16},     {"b32", DType::kU32},
    {"b64", DType::kU64},   {"u8", DType::kU8},     {"u16", DType::kU16},     {"u32", DType::kU32},
    {"u64", DType::kU64},   {"s8", DType::kI8},     {"s16", DType::kI16},     {"s32", DType::kI32},
    {"s64", DType::kI64},   {"f16", DType::kF16},   {"bf16", DType::kBF16},   {"f32", DType::kF32},
    {"f64", DType::kF64},   {"f16x2", DType::kF16}, {"bf16x2", DType::kBF16}, {"f32x2", DType::kF32},
}};

constexpr std::array<std::pair<std::string_view, ir::Comparison>, 10> kPtxComparisons{{
    {"eq", ir::Comparison::kEqual},
    {"ne", ir::Comparison::kNotEqual},
    {"lt", ir::Comparison::kBelow},
    {"le", ir::Comparison::kAtMost},
    {"gt", ir::Comparison::kAbove},
    {"ge", ir::Comparison::kAtLeast},
    {"lo", ir::Comparison::kBelow},
    {"ls", ir::Comparison::kAtMost},
    {"hi", ir::Comparison::kAbove},
    {"hs", ir::Comparison::kAtLeast},
}};

bool names_register(const ptx::Instruction& instruction, std::string_view name) {
  return std::ranges::any_of(instruction.operands, [&](const ptx::Operand& operand) {
    return std::ranges::count(operand.atoms, ptx::Atom(std::string(name))) > 0;
  });
}

// Whether it signals or waits. Strong loads and stores of many lanes or of vectors only move data.
bool uses_a_word(const Assembly& assembly, const ptx::Instruction& instruction) {
  const auto has = [&](std::string_view qualifier) { return has_qualifier(instruction, qualifier); };
  const std::vector<DType> types = types_named_by(instruction);
  if (types.empty() || is_float(types.back()) || has("v2") || has("v4") || has("v8")) return false;
  const bool is_few = assembly.shape.product() <= kMostSignalLanes || assembly.lanes_are_threads;
  const std::string& opcode = instruction.opcode;
  if (opcode == "atom") return true;
  if (opcode == "red" || (opcode == "multimem" && has("red"))) return has("release") || is_few;
  if (opcode != "ld" && opcode != "st" && !(opcode == "multimem" && has("st"))) return false;
  return has("acquire") || has("release") || ((has("relaxed") || has("volatile")) && is_few);
}

bool is_ptx_barrier(const ptx::Instruction& instruction) {
  return (instruction.opcode == "bar" || instruction.opcode == "barrier") &&
         has_qualifier(instruction, "sync") && !has_qualifier(instruction, "warp") &&
         !has_qualifier(instruction, "cluster");
}

bool needs_own_lanes(const Assembly& assembly) {
  bool has_branched = false;
  for (size_t at = 0; at < assembly.instructions.size(); ++at) {
    const ptx::Instruction& instruction = assembly.instructions[at];
    has_branched = has_branched || instruction.opcode == "bra";
    const bool is_fence = instruction.opcode == "fence" || instruction.opcode == "membar";
    if (uses_a_word(assembly, instruction) || (is_fence && (has_branched || !instruction.guard.empty())) ||
        (instruction.opcode == "bra" && target_of(assembly, instruction) < at))
      return true;
  }
  return false;
}

// Lanes cannot meet while they run apart, so a barrier at either end of the text is taken out of it.
std::vector<Value> lower_lanes_between_barriers(Context& context, Assembly assembly) {
  std::vector<ptx::Instruction>& text = assembly.instructions;
  const auto all_come_to = [](const ptx::Instruction& each) {
    return is_ptx_barrier(each) && each.guard.empty();
  };
  if (all_come_to(text.front())) {
    lower_ordering_instruction(context, text.front(), ir::kEveryThread);
    text.erase(text.begin());
  }
  if (!all_come_to(text.back())) return lower_ptx_by_lane(context, assembly);
  const ptx::Instruction barrier = text.back();
  text.pop_back();
  std::vector<Value> results = lower_ptx_by_lane(context, assembly);
  lower_ordering_instruction(context, barrier, ir::kEveryThread);
  return results;
}

Value thread_index(Context& context, const mlir::Type& type) {
  if (context.own_thread) return uniform_value(type, *context.own_thread);
  Emitter& emit = context.emit;
  const Dims shape{context.launch.threads};
  const auto number = [&](int64_t value) { return ir::Number{type.element, emit.constant(value)}; };
  Value index =
      result_from(context, type, emit.compute("arange", {number(0), number(1)}, type.element, shape), shape);
  index.of_threads.resize(context.launch.threads);
  std::iota(index.of_threads.begin(), index.of_threads.end(), 0);
  return index;
}

// Text that only copies special registers to scalar results gives values that later branches can be decided
// by.
std::optional<std::vector<Value>> as_special_registers(Context& context, const Assembly& assembly) {
  if (assembly.instructions.size() != assembly.results.size()) return std::nullopt;
  std::vector<const std::string*> names;
  for (const ptx::Instruction& move : assembly.instructions) {
    const mlir::Type& type = assembly.results[names.size()];
    if (move.opcode != "mov" || !move.guard.empty() || !type.shape.empty() || type.element != DType::kI32 ||
        move.operands.size() != 2 ||
        move.operands[0].atoms != std::vector<ptx::Atom>{fmt::format("${}", names.size())} ||
        move.operands[1].kind != ptx::Operand::Kind::kPlain)
      return std::nullopt;
    const std::string* name = names.emplace_back(std::get_if<std::string>(&plain_operand(move, 1)));
    if (name == nullptr || (*name != kThreadIndex && !uniform_register(context, *name))) return std::nullopt;
  }
  std::vector<Value> values;
  for (const std::string* name : names) {
    const mlir::Type& type = assembly.results[values.size()];
    values.push_back(*name == kThreadIndex ? thread_index(context, type)
                                           : uniform_value(type, *uniform_register(context, *name)));
  }
  return values;
}

Assembly read_assembly(Context& context, const mlir::Operation& operation) {
  const mlir::Attribute* text = operation.attribute("asm_string");
  const mlir::Attribute* constraints = operation.attribute("constraints");
  if (text == nullptr || constraints == nullptr || operation.number("packed_element") != 1)
    throw Unmodelled{"inline assembly that packs several elements into a register"};
  if (constraints->text.find_first_of("+0123456789") != std::string::npos)
    throw Unmodelled{"inline assembly with the constraints " + constraints->text};
  ptx::Parsed parsed = ptx::parse(text->text);
  if (parsed.error) throw Unmodelled{"inline assembly that is no PTX that can be read: " + *parsed.error};

  Assembly assembly{.instructions = std::move(parsed.instructions), .operands = context.operands(operation)};
  for (size_t i = 0; i < operation.results.size(); ++i) {
    assembly.results.push_back(context.result_type(operation, i));
    assembly.result_is_used.push_back(context.kernel.is_used[operation.results[i]]);
  }
  const auto names_thread = [](const ptx::Instruction& instruction) {
    return names_register(instruction, kThreadIndex);
  };
  assembly.lanes_are_threads =
      std::ranges::any_of(assembly.operands, &Value::differs_by_thread) ||
      (!context.own_thread && std::ranges::any_of(assembly.instructions, names_thread));
  assembly.shape = context.result_type(operation).shape;
  if (assembly.lanes_are_threads && !assembly.shape.empty())
    throw Unmodelled{"inline PTX on a tensor that also uses its thread's index"};
  if (assembly.lanes_are_threads) assembly.shape = {context.launch.threads};
  const auto loads_strongly = [](const ptx::Instruction& load) {
    return load.opcode == "ld" && (has_qualifier(load, "volatile") || has_qualifier(load, "relaxed"));
  };
  assembly.steers_a_loop =
      std::ranges::any_of(assembly.instructions, loads_strongly) && steers_a_loop(context, operation);
  return assembly;
}

}  // namespace

bool has_qualifier(const ptx::Instruction& instruction, std::string_view qualifier) {
  return std::ranges::find(instruction.qualifiers, qualifier) != instruction.qualifiers.end();
}

std::vector<DType> types_named_by(const ptx::Instruction& instruction) {
  std::vector<DType> types;
  for (const std::string& qualifier : instruction.qualifiers) {
    const auto known = std::ranges::find(kPtxTypes, qualifier, &std::pair<std::string_view, DType>::first);
    if (known != kPtxTypes.end()) types.push_back(known->second);
  }
  return types;
}

DType type_named_by(const ptx::Instruction& instruction) {
  const std::vector<DType> types = types_named_by(instruction);
  if (types.empty()) refuse_instruction(instruction);
  return types.back();
}

const ptx::Atom& plain_operand(const ptx::Instruction& instruction, size_t position) {
  if (position >= instruction.operands.size() ||
      instruction.operands[position].kind != ptx::Operand::Kind::kPlain)
    refuse_instruction(instruction);
  return instruction.operands[position].atoms.front();
}

const std::string& destination_of(const ptx::Instruction& instruction) {
  const auto* name = std::get_if<std::string>(&plain_operand(instruction, 0));
  if (name == nullptr) refuse_instruction(instruction);
  return *name;
}

const ptx::Operand& address_operand(const ptx::Instruction& instruction, size_t position) {
  const auto is_not_global = [](const std::string& qualifier) {
    return qualifier.starts_with("shared") || qualifier == "local" || qualifier == "param" ||
           qualifier == "const" || qualifier == "async";
  };
  if (position >= instruction.operands.size() ||
      instruction.operands[position].kind != ptx::Operand::Kind::kAddress ||
      std::ranges::any_of(instruction.qualifiers, is_not_global))
    refuse_instruction(instruction);
  return instruction.operands[position];
}

size_t target_of(const Assembly& assembly, const ptx::Instruction& branch) {
  const auto label =
      std::ranges::find(assembly.instructions, destination_of(branch), &ptx::Instruction::label);
  if (label == assembly.instructions.end()) refuse_instruction(branch);
  return label - assembly.instructions.begin();
}

ir::Comparison comparison_of(const ptx::Instruction& setp) {
  for (const auto& [name, comparison] : kPtxComparisons) {
    if (has_qualifier(setp, name) && setp.operands.size() == 3) return comparison;
  }
  refuse_instruction(setp);
}

void refuse_instruction(const ptx::Instruction& instruction) {
  throw Unmodelled{fmt::format("the inline PTX instruction {}{}{}", instruction.opcode,
                               instruction.qualifiers.empty() ? "" : ".",
                               fmt::join(instruction.qualifiers, "."))};
}

std::optional<ir::ExprId> uniform_register(Context& context, std::string_view name) {
  const size_t axis = name.size() > 2 && name[name.size() - 2] == '.'
                          ? std::string_view("xyz").find(name.back())
                          : std::string_view::npos;
  if (axis == std::string_view::npos) return std::nullopt;
  if (name == kThreadIndex) return context.own_thread;
  name.remove_suffix(2);
  if (name == "%tid") return context.emit.constant(0);
  if (name == "%ntid") return context.emit.constant(axis == 0 ? context.launch.threads : 1);
  if (name == "%ctaid") return context.launch.program_id[axis];
  if (name == "%nctaid") return context.emit.constant(context.launch.grid[axis]);
  return std::nullopt;
}

bool lower_ordering_instruction(Context& context, const ptx::Instruction& instruction, ir::Threads threads) {
  const auto has = [&](std::string_view qualifier) { return has_qualifier(instruction, qualifier); };
  const std::string& opcode = instruction.opcode;
  if (opcode == "fence" || opcode == "membar") {
    // A fence of one direction would have to be told from one of both, and a proxy's orders nothing that is
    // modelled.
    if (has("acquire") || has("release")) refuse_instruction(instruction);
    if (has("proxy") || !(has("sys") || has("gpu") || has("gl"))) return true;
    if (threads == ir::kSomeThreads) {
      fence_running_threads(context, has("sys"));
    } else {
      context.emit.append(ir::MemoryFence{has("sys"), threads});
    }
    return true;
  }
  if (is_ptx_barrier(instruction)) {
    // A second operand says how many threads meet.
    const bool is_for_all = instruction.operands.size() == 1 ||
                            plain_operand(instruction, 1) == ptx::Atom(int64_t{context.launch.threads});
    if (threads != ir::kEveryThread || !is_for_all) refuse_instruction(instruction);
    meet_threads(context);
    return true;
  }
  if (opcode == "griddepcontrol" && threads == ir::kEveryThread) {
    if (has("wait")) context.launch.machine->wait_for_earlier_grid(context.emit);
    return true;
  }
  return opcode == "nanosleep" || opcode == "prefetch" || opcode.empty();
}

std::vector<ir::ExprId> distances_to_members(Emitter& emit, ir::ExprId address) {
  constexpr int64_t kSlack = int64_t{1}
                             << 32;  // a lane that is masked off may point a little before its tensor
  const std::vector<ir::Multicast>& multicasts = emit.builder.program.address_space.multicasts;
  const auto is_unlike = [&](const ir::Multicast& other) {
    return other.members.size() != multicasts.front().members.size();
  };
  if (multicasts.empty() || std::ranges::any_of(multicasts, is_unlike))
    throw Unmodelled{"a multicast reduction, unless all multicast addresses have equally many members"};
  std::vector<ir::ExprId> distances;
  for (size_t member = 0; member < multicasts.front().members.size(); ++member) {
    // An address that is no multicast one is led far from any tensor, which its access then reports.
    ir::ExprId distance = emit.constant(ir::kAddressLimit);
    for (const ir::Multicast& multicast : multicasts) {
      using enum ir::ExprKind;
      const ir::ExprId is_near = emit.binary(
          kAnd, emit.binary(kLess, emit.constant(multicast.address - kSlack), address),
          emit.binary(kLess, address, emit.constant(multicast.address + multicast.bytes + kSlack)));
      distance = emit.select(is_near, emit.constant(multicast.members[member] - multicast.address), distance);
    }
    distances.push_back(distance);
  }
  return distances;
}

void lower_inline_assembly(Context& context, const mlir::Operation& operation) {
  const Assembly assembly = read_assembly(context, operation);
  std::optional<std::vector<Value>> results = as_special_registers(context, assembly);
  if (!results) {
    results = needs_own_lanes(assembly) ? lower_lanes_between_barriers(context, assembly)
                                        : lower_ptx_on_tensors(context, assembly);
  }
  for (size_t i = 0; i < results->size(); ++i) {
    if (assembly.result_is_used[i]) context.define(operation, std::move((*results)[i]), i);
  }
}

}  // namespace flowverify::triton
