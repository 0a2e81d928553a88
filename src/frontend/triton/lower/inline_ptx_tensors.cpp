// Inline PTX that only computes and moves data. It runs once, on tensors that hold a register of every lane.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/triton/lower/inline_ptx.h"

namespace flowverify::triton {
namespace {

struct PtxFunction {
  std::string_view opcode;
  std::string_view operation;  // of the IR's table
  size_t inputs = 1;
};

constexpr std::array<PtxFunction, 20> kPtxFunctions{{
    {"add", "add", 2},
    {"sub", "subtract", 2},
    {"mul", "multiply", 2},
    {"div", "divide", 2},
    {"and", "bitwise_and", 2},
    {"or", "bitwise_or", 2},
    {"xor", "bitwise_xor", 2},
    {"shl", "left_shift", 2},
    {"shr", "right_shift", 2},
    {"fma", "fma", 3},
    {"not", "invert"},
    {"neg", "negative"},
    {"abs", "abs"},
    {"ex2", "exp2"},
    {"lg2", "log2"},
    {"rcp", "reciprocal"},
    {"sqrt", "sqrt"},
    {"rsqrt", "rsqrt"},
    {"tanh", "tanh"},
    {"sin", "sin"},
}};

// Qualifiers of arithmetic that change its result by no more than a device's own error.
constexpr std::array<std::string_view, 5> kHarmlessQualifiers{"rn", "approx", "full", "ftz", "lo"};

// By ir::Comparison.
constexpr std::array<std::string_view, 6> kComparingOperations{"greater_equal", "equal",   "not_equal",
                                                               "less_equal",    "greater", "less"};

bool is_pair(const ptx::Instruction& instruction) {
  return std::ranges::any_of(instruction.qualifiers,
                             [](const std::string& word) { return word.ends_with("x2"); });
}

class TensorProgram {
 public:
  TensorProgram(Context& context, const Assembly& assembly)
      : context_(context), emit_(context.emit), assembly_(assembly), shape_(assembly.shape) {
    for (size_t i = 0; i < assembly.operands.size(); ++i)
      registers_.emplace(fmt::format("${}", assembly.results.size() + i),
                         full_tensor(emit_, assembly.operands[i], shape_));
    if (assembly.lanes_are_threads) {
      registers_.emplace("%tid.x", emit_.compute("arange", {number(DType::kI32, 0), number(DType::kI32, 1)},
                                                 DType::kI32, shape_));
    }
  }

  std::vector<Value> lower() {
    for (at_ = 0; at_ < assembly_.instructions.size(); ++at_) {
      std::erase_if(skips_, [&](const Skip& skip) { return skip.until == at_; });
      lower_instruction(assembly_.instructions[at_]);
    }
    std::vector<Value> results(assembly_.results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!assembly_.result_is_used[i]) continue;
      const std::string name = fmt::format("${}", i);
      const DType type = stored_type(assembly_.results[i]);
      results[i] = result_from(context_, assembly_.results[i],
                               registers_.contains(name) ? read(name, type) : filled(type, 0), shape_);
    }
    return results;
  }

 private:
  // The lanes that did not take a branch run what it skips.
  struct Skip {
    size_t until = 0;
    ir::Region lanes_that_run;
  };

  ir::Number number(DType type, int64_t value) { return {type, emit_.constant(value)}; }
  ir::Region as(const ir::Region& tensor, DType type) {
    return std::get<ir::Region>(reinterpreted(emit_, tensor, type));
  }

  ir::Region filled(DType type, int64_t bits) {
    const DType integer = is_float(type) ? signed_type_of_size(size_of(type)) : type;
    return as(emit_.compute("copy", {number(integer, bits)}, integer, shape_), type);
  }

  // A register may be wider or narrower than the instruction that reads it.
  ir::Region read(const ptx::Atom& atom, DType type) {
    if (const auto* bits = std::get_if<int64_t>(&atom)) return filled(type, *bits);
    const auto& name = std::get<std::string>(atom);
    const auto known = registers_.find(name);
    if (known == registers_.end()) {
      const std::optional<ir::ExprId> special = uniform_register(context_, name);
      if (!special) throw Unmodelled{"the PTX register " + name};
      return emit_.compute("copy", {ir::Number{type, *special}}, type, shape_);
    }
    const DType held = type_of(emit_, known->second);
    if (held == type || (size_of(held) == size_of(type) && held != DType::kBool && type != DType::kBool))
      return as(known->second, type);
    if (is_float(held) || is_float(type))
      throw Unmodelled{"the PTX register " + name + " as a float of another size"};
    return emit_.compute("cast", {known->second}, type);
  }

  ir::Region guard_of(const ptx::Instruction& instruction, bool negated) {
    const ir::Region predicate = read(instruction.guard, DType::kBool);
    return negated == instruction.guard_is_negated ? predicate
                                                   : emit_.compute("logical_not", {predicate}, DType::kBool);
  }

  // The lanes that run the current instruction, or nothing if all do.
  std::optional<ir::Region> running_lanes() {
    const ptx::Instruction& instruction = assembly_.instructions[at_];
    std::optional<ir::Region> lanes;
    const auto narrow = [&](const ir::Region& more) {
      lanes = lanes ? emit_.compute("logical_and", {*lanes, more}, DType::kBool) : more;
    };
    for (const Skip& skip : skips_) narrow(skip.lanes_that_run);
    if (!instruction.guard.empty()) narrow(guard_of(instruction, false));
    return lanes;
  }

  void write(const ptx::Atom& atom, const ir::Region& value) {
    const auto* name = std::get_if<std::string>(&atom);
    if (name == nullptr) refuse_instruction(assembly_.instructions[at_]);
    const std::optional<ir::Region> lanes = registers_.contains(*name) ? running_lanes() : std::nullopt;
    const DType type = type_of(emit_, value);
    registers_.insert_or_assign(
        *name, lanes ? emit_.compute("where", {*lanes, value, read(atom, type)}, type) : value);
  }

  void lower_instruction(const ptx::Instruction& instruction) {
    const std::string& opcode = instruction.opcode;
    if (opcode == "bra") {
      // Lanes that an earlier branch has sent further on must not take this one.
      if (instruction.guard.empty() || !skips_.empty()) refuse_instruction(instruction);
      return skips_.push_back({target_of(assembly_, instruction), guard_of(instruction, true)});
    }
    const bool is_partial = context_.active_threads || !skips_.empty() || !instruction.guard.empty();
    if (lower_ordering_instruction(context_, instruction, is_partial ? ir::kSomeThreads : ir::kEveryThread))
      return;
    if (opcode == "ld" || (opcode == "multimem" && has_qualifier(instruction, "ld_reduce")))
      return lower_ld(instruction);
    if (opcode == "st" || opcode == "red" || opcode == "multimem") return lower_st(instruction);
    if (opcode == "mov" && instruction.operands.size() == 2) return lower_mov(instruction);
    write(destination_of(instruction), computed(instruction));
  }

  ir::Region computed(const ptx::Instruction& instruction) {
    const std::string& opcode = instruction.opcode;
    const std::vector<DType> types = types_named_by(instruction);
    const DType type = type_named_by(instruction);
    const auto input = [&](size_t position) { return read(plain_operand(instruction, position), type); };
    if (is_pair(instruction)) refuse_instruction(instruction);
    if (opcode == "cvta") return input(1);
    if (opcode == "setp")
      return emit_.compute(kComparingOperations[static_cast<size_t>(comparison_of(instruction))],
                           {input(1), input(2)}, DType::kBool);
    if (opcode == "selp")
      return emit_.compute("where", {read(plain_operand(instruction, 3), DType::kBool), input(1), input(2)},
                           type);
    const auto is_harmless = [](const std::string& word) {
      return std::ranges::count(kHarmlessQualifiers, word) > 0;
    };
    if (std::ranges::count_if(instruction.qualifiers, is_harmless) + types.size() !=
        instruction.qualifiers.size())
      refuse_instruction(instruction);
    if (opcode == "cvt" && types.size() == 2 && (is_float(types[0]) || !is_float(type)))
      return emit_.compute("cast", {input(1)}, types[0]);
    const auto function = std::ranges::find(kPtxFunctions, opcode, &PtxFunction::opcode);
    if (function == kPtxFunctions.end() || (opcode == "div" && !is_float(type)))
      refuse_instruction(instruction);
    std::vector<ir::Operand> inputs;
    for (size_t position = 1; position <= function->inputs; ++position) inputs.emplace_back(input(position));
    return emit_.compute(type == DType::kBool && opcode == "not" ? "logical_not" : function->operation,
                         std::move(inputs), type);
  }

  Dims with_parts(int64_t parts) const {
    if (shape_.size() == limits::kDimensions)
      throw Unmodelled{"inline PTX on a tensor of so many dimensions"};
    Dims shape = shape_;
    shape.push_back(parts);
    return shape;
  }

  // The registers of a vector, along a new last axis.
  ir::Region joined(const ptx::Operand& vector, DType type) {
    std::vector<ir::Operand> parts;
    for (const ptx::Atom& atom : vector.atoms)
      parts.emplace_back(emit_.compute("reshape", {read(atom, type)}, type, with_parts(1)));
    return emit_.compute("concatenate", std::move(parts), type, std::nullopt, {-1});
  }

  void write_parts(const ptx::Operand& vector, const ir::Region& tensor) {
    for (int64_t part = 0; part < std::ssize(vector.atoms); ++part) {
      ir::Region column = tensor;
      for (const int64_t extent : shape_) column.axes.push_back({emit_.constant(0), emit_.constant(extent)});
      column.axes.push_back({.offset = emit_.constant(part)});
      write(vector.atoms[part], emit_.compute("copy", {column}, type_of(emit_, tensor), shape_));
    }
  }

  void lower_mov(const ptx::Instruction& move) {
    const DType type = type_named_by(move);
    const ptx::Operand& to = move.operands[0];
    const ptx::Operand& from = move.operands[1];
    const size_t parts = std::max(to.atoms.size(), from.atoms.size());
    if (parts == 1) return write(to.atoms.front(), read(from.atoms.front(), type));
    if (size_of(type) % parts != 0 || to.atoms.size() == from.atoms.size()) refuse_instruction(move);
    const DType part = unsigned_type_of_size(size_of(type) / parts);
    write_parts(to,
                as(joined(from, from.atoms.size() == 1 ? type : part), to.atoms.size() == 1 ? type : part));
  }

  // Each lane names `elements` neighbours of that type.
  ir::Pointers pointers_of(const ptx::Operand& address, DType type, int64_t elements) {
    // Each running thread has a scalar for itself.
    if (!shape_.empty()) require_all_lanes(context_, shape_);
    const auto column = [&](const ir::Region& lanes) {
      return emit_.compute("reshape", {lanes}, type_of(emit_, lanes), with_parts(1));
    };
    ir::Pointers pointers{.base = emit_.constant(address.offset),
                          .shape = emit_.constants(with_parts(elements)),
                          .strides = emit_.constants(Dims::filled(shape_.size(), 0)),
                          .offsets = column(read(address.atoms.front(), DType::kI64))};
    pointers.threads = running_threads(context_);
    pointers.vector_bytes = static_cast<int32_t>(elements * static_cast<int64_t>(size_of(type)));
    pointers.strides.push_back(emit_.constant(static_cast<int64_t>(size_of(type))));
    if (const std::optional<ir::Region> lanes = running_lanes()) pointers.mask = column(*lanes);
    return pointers;
  }

  ir::Region load_from(ir::Pointers pointers, DType type) {
    ir::Region output = emit_.new_tensor(type);
    emit_.append(ir::Load{.from = std::move(pointers), .output = output});
    return output;
  }

  // The pointers of each member of the multicast that these name.
  std::vector<ir::Pointers> members_of(const ir::Pointers& pointers) {
    std::vector<ir::Pointers> members;
    for (const ir::ExprId distance :
         distances_to_members(emit_, emit_.exprs().load(pointers.offsets->buffer, {})))
      members.emplace_back(pointers).base = emit_.binary(ir::ExprKind::kWrappingAdd, pointers.base, distance);
    return members;
  }

  void lower_ld(const ptx::Instruction& load) {
    const ptx::Operand& address = address_operand(load, 1);
    if (assembly_.steers_a_loop || has_qualifier(load, "acquire")) refuse_instruction(load);
    const DType type = type_named_by(load);
    const ptx::Operand& to = load.operands.front();
    const ir::Pointers pointers = pointers_of(address, type, std::ssize(to.atoms) * (is_pair(load) ? 2 : 1));
    ir::Region lanes;
    if (load.opcode == "ld") {
      lanes = load_from(pointers, type);
    } else {
      if (!has_qualifier(load, "add")) refuse_instruction(load);
      const DType sum = has_qualifier(load, "acc::f32") ? DType::kF32 : type;
      for (const ir::Pointers& member : members_of(pointers)) {
        const ir::Region term = emit_.compute("cast", {load_from(member, type)}, sum);
        lanes = lanes.buffer == ir::kNone ? term : emit_.compute("add", {lanes, term}, sum);
      }
      lanes = emit_.compute("cast", {lanes}, type);
    }
    write_parts(to, is_pair(load) ? as(lanes, unsigned_type_of_size(2 * size_of(type))) : lanes);
  }

  void lower_st(const ptx::Instruction& store) {
    const ptx::Operand& address = address_operand(store, 0);
    const bool adds = store.opcode == "red" || has_qualifier(store, "red");
    // A tensor with fewer lanes than there are threads is repeated over them, so it would be added several
    // times.
    const bool repeats = !context_.own_thread && shape_.product() < context_.launch.threads;
    if (store.operands.size() != 2 || has_qualifier(store, "release") ||
        (adds && (repeats || !has_qualifier(store, "add"))))
      refuse_instruction(store);
    const DType type = type_named_by(store);
    const ptx::Operand& from = store.operands[1];
    const ir::Region value =
        as(joined(from, is_pair(store) ? unsigned_type_of_size(2 * size_of(type)) : type), type);
    ir::Pointers pointers = pointers_of(address, type, std::ssize(from.atoms) * (is_pair(store) ? 2 : 1));
    pointers.are_multicast = store.opcode == "multimem";
    emit_.append(ir::Store{
        std::move(pointers), value, adds ? ir::Store::Combine::kAdd : ir::Store::Combine::kReplace,
        has_qualifier(store, "sys") || (store.opcode == "multimem" && !has_qualifier(store, "gpu"))});
  }

  Context& context_;
  Emitter& emit_;
  const Assembly& assembly_;
  Dims shape_;
  std::map<std::string, ir::Region> registers_;  // each has `shape_`
  std::vector<Skip> skips_;
  size_t at_ = 0;
};

}  // namespace

std::vector<Value> lower_ptx_on_tensors(Context& context, const Assembly& assembly) {
  return TensorProgram(context, assembly).lower();
}

}  // namespace flowverify::triton
