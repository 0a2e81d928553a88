#include "frontend/pypto/inspect/memories.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "frontend/pypto/inspect/field_faults.h"
#include "frontend/pypto/lower/opcodes/table.h"

namespace flowverify::pypto {
namespace {

using MemorySet = uint32_t;  // a bit for each memory, by PyPTO's number

constexpr MemorySet set_of(MemoryKind memory) {
  const auto number = static_cast<int64_t>(memory);
  return number >= 0 && memory < MemoryKind::kNotChosen ? MemorySet{1} << number : 0;
}

namespace in {
constexpr MemorySet kUb = set_of(MemoryKind::kUnifiedBuffer);
constexpr MemorySet kL1 = set_of(MemoryKind::kL1);
constexpr MemorySet kL0a = set_of(MemoryKind::kLeftOperand);
constexpr MemorySet kL0b = set_of(MemoryKind::kRightOperand);
constexpr MemorySet kL0c = set_of(MemoryKind::kAccumulator);
constexpr MemorySet kFixpipe = 0x7fU << 5;
constexpr MemorySet kBias = set_of(MemoryKind::kBiasTable);
constexpr MemorySet kGlobal = set_of(MemoryKind::kGlobal);
constexpr MemorySet kLeftScales = 1U << 21;
constexpr MemorySet kRightScales = 1U << 22;
constexpr MemorySet kBehindL1 = kL0a | kL0b | kFixpipe | kBias | kLeftScales | kRightScales;
constexpr MemorySet kAny = kUb | kL1 | kL0c | kGlobal | kBehindL1;
}  // namespace in

constexpr auto kMemorySetNames = std::to_array<std::pair<MemorySet, std::string_view>>({
    {in::kUb, "UB"},
    {in::kL1, "L1"},
    {in::kL0a, "L0A"},
    {in::kL0b, "L0B"},
    {in::kL0c, "L0C"},
    {in::kFixpipe, "a fixpipe table"},
    {in::kBias, "BT"},
    {in::kGlobal, "global memory"},
    {in::kLeftScales, "the scales of L0A"},
    {in::kRightScales, "the scales of L0B"},
});

std::string memories_in_words(MemorySet memories) {
  std::vector<std::string_view> names;
  for (const auto& [set, name] : kMemorySetNames) {
    if ((set & memories) != 0) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, " or "));
}

// The last entry of each list stands for any further operands.
struct OperandMemories {
  std::vector<MemorySet> inputs;
  std::vector<MemorySet> outputs;
};

// Null for an opcode that may use any memory, or that is not known.
const OperandMemories* operand_memories(std::string_view opcode) {
  static const auto kByOpcode = [] {
    using namespace in;
    std::unordered_map<std::string_view, OperandMemories> table;
    const auto add = [&](std::initializer_list<std::string_view> opcodes, const OperandMemories& memories) {
      for (const std::string_view name : opcodes) table.emplace(name, memories);
    };
    add({"A_MUL_B", "A_MUL_Bt", "At_MUL_B", "At_MUL_Bt", "A_MULACC_B", "A_MULACC_Bt"},
        {{kL0a, kL0b, kL0c | kGlobal | kBias | kFixpipe | kLeftScales | kRightScales}, {kL0c}});
    add({"COPY_IN"}, {{kGlobal}, {kUb | kL1}});
    add({"COPY_OUT"}, {{kUb | kL1 | kL0c, kFixpipe}, {kGlobal}});
    add({"RESHAPE_COPY_IN", "TRANSPOSE_MOVEIN", "UB_COPY_IN", "PERMUTE", "PERMUTE_ELEMENT", "GATHER",
         "GATHER_IN_UB", "SHMEM_LOAD"},
        {{kGlobal}, {kUb}});
    add({"RESHAPE_COPY_OUT", "TRANSPOSE_MOVEOUT", "UB_COPY_OUT", "NCHW2NC1HWC0", "NCHW2Fractal_Z",
         "NC1HWC02NCHW", "NCDHW2NDC1HWC0", "NCDHW2FRACTAL_Z_3D", "NDC1HWC02NCDHW"},
        {{kUb}, {kGlobal, kUb}});
    add({"L1_COPY_IN", "L1_COPY_IN_CONV", "L1_COPY_IN_FractalZ", "L1_COPY_IN_DMA", "L1_COPY_IN_A_SCALE",
         "L1_COPY_IN_B_SCALE", "L1_RESHAPE_COPY_IN", "GATHER_IN_L1"},
        {{kGlobal}, {kL1}});
    add({"L1_COPY_OUT", "L1_COPY_OUT_DMA"}, {{kL1}, {kGlobal}});
    add({"L0C_COPY_OUT", "L0C_COPY_OUT_CONV", "L0C_RESHAPE_COPY_OUT"}, {{kL0c, kFixpipe}, {kGlobal}});
    add({"L0C_COPY_L1"}, {{kL0c, kFixpipe}, {kL1}});
    add({"L0C_COPY_UB", "L0C_COPY_UB_DUAL_DST"}, {{kL0c, kFixpipe}, {kUb}});
    add({"L1_TO_L0A", "L1_TO_L0At", "IMG2COL"}, {{kL1}, {kL0a}});
    add({"L1_TO_L0B", "L1_TO_L0Bt", "LOAD2D"}, {{kL1}, {kL0b}});
    add({"L1_TO_L0A_SCALE"}, {{kL1}, {kLeftScales}});
    add({"L1_TO_L0B_SCALE"}, {{kL1}, {kRightScales}});
    add({"L1_TO_BT"}, {{kL1}, {kBias}});
    add({"FIX_COPY_IN_QUANT_PRE"}, {{kL1}, {kFixpipe}});
    add({"L1_TO_L1"}, {{kL1}, {kL1}});
    add({"L1_COPY_UB"}, {{kL1}, {kUb}});
    add({"UB_COPY_L1", "UB_COPY_L1_ND"}, {{kUb}, {kL1}});
    add({"UB_COPY_ND2NZ", "REGISTER_COPY"}, {{kUb}, {kUb}});
    add({"INDEX_ADD", "INDEX_PUT"}, {{kGlobal, kUb}, {kGlobal, kUb}});
    add({"INDEX_OUTCAST"}, {{kUb, kUb, kGlobal}, {kGlobal}});
    add({"SHMEM_STORE", "ASSEMBLE_SSA"}, {{kUb, kGlobal}, {kGlobal}});
    add({"SHMEM_PUT", "SHMEM_GET", "SHMEM_SET", "SHMEM_SIGNAL"}, {{kGlobal}, {kGlobal, kUb}});
    add({"SHMEM_WAIT_UNTIL", "BIND_TENSOR", "REDUCE_ACC", "CALL"}, {{kGlobal}, {kGlobal}});
    add({"ATOMIC_RMW"}, {{kAny}, {kGlobal}});
    add({"SORTUB", "FAKE_TRANS", "DUPLICATE", "CONV2D", "CONV3D", "CONV_ADD", "HUB", "NOP"},
        {{kAny}, {kAny}});
    for (const Opcode& row : arithmetic_opcodes()) table.try_emplace(row.name, OperandMemories{{kUb}, {kUb}});
    return table;
  }();
  const auto found = kByOpcode.find(opcode);
  return found == kByOpcode.end() ? nullptr : &found->second;
}

// Where one copy can take data from a memory.
MemorySet reach_of(MemoryKind from, bool between_cores) {
  using namespace in;
  switch (from) {
    case MemoryKind::kGlobal: return kUb | kL1;
    case MemoryKind::kUnifiedBuffer: return kGlobal | (between_cores ? kL1 : 0);
    case MemoryKind::kL1: return kGlobal | kBehindL1 | (between_cores ? kUb : 0);
    case MemoryKind::kAccumulator: return kGlobal | kL1 | (between_cores ? kUb : 0);
    default: return 0;
  }
}

class MemoryCheck {
 public:
  MemoryCheck(const Function& function, const Progress& progress, bool cores_cooperate)
      : function_(function),
        copies_are_made_(progress.has_run("GenerateMoveOp")),
        // On other chips, that pass sends such moves through global memory.
        between_cores_(cores_cooperate || !progress.has_run("IntraSubgraphAdapter")),
        is_port_(function.tensors.size()) {
    for (const auto* ports : {&function.incasts, &function.outcasts}) {
      for (const Port& port : *ports) {
        if (const LogicalTensor* tensor = function.tensor(port.tensor)) is_port_[index_of(*tensor)] = true;
      }
    }
  }

  std::vector<Finding> run() && {
    for (const Operation& operation : function_.operations) {
      const auto inputs = tensors_of(function_, operation.inputs);
      const auto outputs = tensors_of(function_, operation.outputs);
      for (const auto* tensors : {&inputs, &outputs}) {
        for (const LogicalTensor* tensor : *tensors) check_tensor(operation, *tensor);
      }
      if (is_view_or_assemble(operation) || operation.opcode == "RESHAPE") {
        if (!inputs.empty() && !outputs.empty()) check_move(operation, *inputs[0], *outputs[0]);
      } else if (const OperandMemories* allowed = operand_memories(operation.opcode)) {
        check_operands(operation, "input", inputs, allowed->inputs);
        check_operands(operation, "output", outputs, allowed->outputs);
      }
    }
    return std::move(faults_).take();
  }

 private:
  size_t index_of(const LogicalTensor& tensor) const { return &tensor - function_.tensors.data(); }

  template <class... Arguments>
  void report(const Operation& operation, fmt::format_string<Arguments...> message,
              Arguments&&... arguments) {
    faults_.add(FindingKind::kPlacement, function_, operation, message,
                std::forward<Arguments>(arguments)...);
  }

  void check_tensor(const Operation& operation, const LogicalTensor& tensor) {
    const MemoryKind memory = tensor.memory;
    if ((set_of(memory) & in::kAny) == 0) {
      return report(operation, "tensor {} is in no memory of the chip: its mem_type is {}", tensor.magic,
                    static_cast<int64_t>(memory));
    }
    if (is_port_[index_of(tensor)] && memory != MemoryKind::kGlobal) {
      report(operation, "tensor {} is in {}, but an incast or an outcast must be in global memory",
             tensor.magic, chip::name_of(memory));
    }
    // Code generation gives an operand the address of a call's argument if its `tobe` is global.
    const bool must_say = function_.graph_type == GraphType::kLeaf && memory == MemoryKind::kGlobal;
    if (tensor.wanted_memory != memory && (must_say || tensor.wanted_memory != MemoryKind::kNotChosen)) {
      report(operation, "tensor {} is in {}, but its mem_type.tobe is {}", tensor.magic,
             chip::name_of(memory), chip::name_of(tensor.wanted_memory));
    }
  }

  void check_operands(const Operation& operation, std::string_view side,
                      const std::vector<const LogicalTensor*>& tensors,
                      const std::vector<MemorySet>& allowed) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const MemorySet wanted = allowed[std::min(i, allowed.size() - 1)];
      if ((set_of(tensors[i]->memory) & in::kAny & ~wanted) == 0) continue;
      report(operation, "{} {} (tensor {}) has the mem_type {}, but must be in {}", side, i,
             tensors[i]->magic, chip::name_of(tensors[i]->memory), memories_in_words(wanted));
    }
  }

  void check_move(const Operation& operation, const LogicalTensor& from, const LogicalTensor& to) {
    if (from.memory == to.memory) return;
    if (operation.opcode == "RESHAPE" || (copies_are_made_ && operation.opcode != "CONVERT")) {
      report(operation, "it copies nothing, but tensor {} is in {} and tensor {} in {}", from.magic,
             chip::name_of(from.memory), to.magic, chip::name_of(to.memory));
    } else if ((reach_of(from.memory, between_cores_) & set_of(to.memory)) == 0) {
      report(operation, "no copy on this chip leads from {} (tensor {}) to {} (tensor {})",
             chip::name_of(from.memory), from.magic, chip::name_of(to.memory), to.magic);
    }
  }

  const Function& function_;
  bool copies_are_made_;
  bool between_cores_;
  std::vector<bool> is_port_;
  FieldFaults faults_;
};

}  // namespace

bool is_view_or_assemble(const Operation& operation) {
  static constexpr auto kOpcodes =
      std::to_array<std::string_view>({"VIEW", "SLICE", "VIEW_TYPE", "ASSEMBLE", "CONTRACT", "CONVERT"});
  return std::ranges::find(kOpcodes, operation.opcode) != kOpcodes.end();
}

std::vector<Finding> check_memories(const Function& function, const Progress& progress,
                                    bool cores_cooperate) {
  if (!progress.has_run("AssignMemoryType")) return {};
  return MemoryCheck(function, progress, cores_cooperate).run();
}

}  // namespace flowverify::pypto
