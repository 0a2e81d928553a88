#include "frontend/pypto/inspect/codegen.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "frontend/pypto/inspect/field_faults.h"
#include "frontend/pypto/inspect/memories.h"
#include "frontend/pypto/lower/operations.h"
#include "frontend/pypto/lower/prints.h"

namespace flowverify::pypto {
namespace {

using Integers = std::vector<int64_t>;

bool broadcasts_by_attribute(const Operation& operation) {
  static constexpr auto kOpcodes = std::to_array<std::string_view>(
      {"ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "EXPANDEXPDIF", "AXPY"});
  return std::ranges::find(kOpcodes, operation.opcode) != kOpcodes.end();
}

bool is_flagged(const Operation& operation, std::string_view name, size_t position) {
  const auto* flags = operation.value_of<Integers>(name);
  return flags != nullptr && position < flags->size() && (*flags)[position] != 0;
}

// The axis of a tile in L1 that a product sums over, going by the copy that takes it to L0.
std::optional<int64_t> summed_axis_for(std::string_view opcode) {
  if (opcode == "L1_TO_L0A" || opcode == "L1_TO_L0Bt") return 1;
  if (opcode == "L1_TO_L0B" || opcode == "L1_TO_L0At") return 0;
  return std::nullopt;
}

class CodegenCheck {
 public:
  CodegenCheck(const Function& function, const Progress& progress, const Release& release)
      : function_(function),
        release_(release),
        has_block_operands_(progress.has_run("AxisCombine")),
        is_prepared_(function.graph_type == GraphType::kLeaf && progress.has_run("CodegenPreproc")) {}

  std::vector<Finding> run() && {
    for (const Operation& operation : function_.operations) {
      if (operation.opcode == "BRCB")
        block_broadcasts_.insert(operation.outputs.begin(), operation.outputs.end());
      if (summed_axis_for(operation.opcode) && !operation.inputs.empty()) {
        copies_to_l0_[operation.inputs[0]].push_back(&operation);
      }
    }
    for (const Operation& operation : function_.operations) {
      if (is_print(operation)) continue;  // no code is generated for it
      if (has_no_effect(operation)) {
        check_nothing_is_unread(operation);
        continue;
      }
      check_scalar_extraction(operation);
      check_static_valid_shape(operation);
      if (broadcasts_by_attribute(operation)) {
        release_.names_repeated_operands ? check_broadcast(operation) : check_block_operand(operation);
      }
      if (operation.opcode == "COPY_IN") check_load_for_product(operation);
      if (operation.opcode == "L0C_COPY_UB" || operation.opcode == "UB_COPY_L1") check_copy_mode(operation);
      if (is_prepared_) check_columns(operation);
    }
    if (is_prepared_) check_declarations();
    if (function_.graph_type == GraphType::kLeaf) check_early_releases();
    return std::move(faults_).take();
  }

 private:
  template <class... Arguments>
  void misfits(const Operation& operation, fmt::format_string<Arguments...> message,
               Arguments&&... arguments) {
    faults_.add(FindingKind::kOutOfBounds, function_, operation, message,
                std::forward<Arguments>(arguments)...);
  }

  // The lowering skips these operations, and so does not look for attributes that it does not know.
  void check_nothing_is_unread(const Operation& operation) {
    for (const Attribute& attribute : operation.attributes) {
      if (find_field(Holder::kAttribute, attribute.name) != nullptr) continue;
      faults_.add(FindingKind::kUnsupported, function_, operation, "its attribute {} is not known",
                  attribute.name);
    }
  }

  // With this mark, arithmetic with a scalar is compiled to a copy of one element.
  void check_scalar_extraction(const Operation& operation) {
    constexpr int64_t kExtract = 0;
    const auto* mark = operation.value_of<int64_t>("op_emuop_opc");
    const auto* scalar = operation.value_of<std::vector<Element>>("SCALAR");
    if (mark == nullptr || *mark != kExtract || scalar == nullptr) return;
    const auto is_zero = [](const Element& element) {
      return element.value == decltype(element.value)(int64_t{0}) ||
             element.value == decltype(element.value)(0.0);
    };
    const auto is_one_element = [](const LogicalTensor* tensor) {
      return std::ranges::count(tensor->shape, 1) == tensor->shape.size();
    };
    if (operation.opcode == "ADDS" && std::ranges::all_of(*scalar, is_zero) &&
        std::ranges::all_of(tensors_of(function_, operation.outputs), is_one_element)) {
      return;
    }
    misfits(operation, "its op_emuop_opc is {}, which makes it a copy of one element, but it does more",
            *mark);
  }

  // The scheduler goes by it when it joins two copies to the vector cores into one.
  void check_static_valid_shape(const Operation& operation) {
    const auto* stated = operation.value_of<Integers>("op_attr_static_valid_shape");
    const auto outputs =
        stated == nullptr ? std::vector<const LogicalTensor*>() : tensors_of(function_, operation.outputs);
    if (outputs.empty()) return;
    const LogicalTensor& output = *outputs[0];
    bool fits = std::ranges::equal(*stated, output.shape, std::less_equal());
    for (size_t axis = 0; fits && axis < std::min(stated->size(), output.valid.size()); ++axis) {
      const Term& extent = function_.terms[output.valid[axis]];
      fits = extent.kind != Term::Kind::kConstant || extent.value == (*stated)[axis];
    }
    if (fits) return;
    misfits(operation, "its op_attr_static_valid_shape is [{}], which is not the valid extent of tensor {}",
            fmt::join(*stated, ", "), output.magic);
  }

  // The instruction repeats an operand along one of the last two axes only if the attribute names it there.
  // Naming one that should not be repeated changes the values, which running the stage shows.
  void check_broadcast(const Operation& operation) {
    const auto operands = operands_of(function_, operation);
    if (function_.graph_type == GraphType::kTensor || operation.inputs.size() != 2 || operands.size() < 3)
      return;
    const Dims& result = operands[2]->shape;
    const auto* given = operation.value_of<Integers>("op_attr_brc_operand");
    Integers named = given == nullptr ? Integers(result.size()) : *given;
    if (named.empty() || std::ssize(named) != result.size()) return;

    if (const auto* block = operation.value_of<int64_t>("brcb_idx");
        block != nullptr && *block != named.back()) {
      misfits(operation, "its brcb_idx is {}, but op_attr_brc_operand has {} for the last axis", *block,
              named.back());
    }
    const int last = result.size() - 1;
    if (last > 0 && is_flagged(operation, "op_attr_output_combine_axis", 0)) {
      named[last - 1] = std::exchange(named[last], 0);  // a column is handled as a row
    }
    for (int input = 0; input < 2; ++input) {
      const LogicalTensor& tensor = *operands[input];
      if (tensor.shape.size() != result.size()) continue;
      const Dims& raw = function_.raws[tensor.raw].shape;
      for (int axis = 0; axis <= last; ++axis) {
        const bool is_single =
            tensor.shape[axis] == 1 || (axis == last && block_broadcasts_.contains(tensor.magic));
        // Along an outer axis, the instruction also repeats an operand whose raw tensor has one element.
        const bool is_implied = axis < last - 1 && axis < raw.size() && raw[axis] == 1;
        if (!is_single || is_implied || tensor.shape[axis] >= result[axis] || named[axis] == input + 1)
          continue;
        misfits(
            operation,
            "tensor {} must be repeated along axis {}, so op_attr_brc_operand should have {} there, not {}",
            tensor.magic, axis, input + 1, named[axis]);
      }
    }
  }

  // With only `brcb_idx`, the instruction repeats that operand along the last axis. Without it, EXPANDEXPDIF
  // repeats its second operand's row. Any other operand must have been expanded.
  void check_block_operand(const Operation& operation) {
    const auto operands = operands_of(function_, operation);
    if (!has_block_operands_ || operation.inputs.size() != 2 || operands.size() < 3) return;
    const Dims& result = operands[2]->shape;
    const auto* block = operation.value_of<int64_t>("brcb_idx");
    const int last = result.size() - 1;
    for (int input = 0; input < 2; ++input) {
      const LogicalTensor& tensor = *operands[input];
      for (int axis = 0; axis <= last && tensor.shape.size() == result.size(); ++axis) {
        const bool is_single =
            tensor.shape[axis] == 1 || (axis == last && block_broadcasts_.contains(tensor.magic));
        const bool is_repeated = block != nullptr
                                     ? axis == last && *block == input + 1
                                     : axis == last - 1 && input == 1 && operation.opcode == "EXPANDEXPDIF";
        if (!is_single || is_repeated || tensor.shape[axis] >= result[axis]) continue;
        misfits(operation,
                "tensor {} must be repeated along axis {}, but it is not expanded, and no brcb_idx names it",
                tensor.magic, axis);
      }
    }
  }

  // A load for a product zeroes the tile if nothing is to be summed, and pads the summed axis for MX scales.
  void check_load_for_product(const Operation& operation) {
    const auto copies =
        operation.outputs.empty() ? copies_to_l0_.end() : copies_to_l0_.find(operation.outputs[0]);
    if (copies == copies_to_l0_.end()) return;
    const auto require = [&](std::string_view name, const auto& wanted_by) {
      const auto* given = operation.value_of<int64_t>(name);
      const auto agrees = [&](const Operation* copy) { return wanted_by(*copy).value_or(*given) == *given; };
      if (given == nullptr || std::ranges::any_of(copies->second, agrees)) return;
      const Operation& copy = *copies->second.front();
      misfits(operation, "its {} is {}, but {} needs {}", name, *given, chip::name_of(copy),
              wanted_by(copy).value_or(0));
    };
    require("op_attr_copy_in_l1_k_index", [](const Operation& copy) { return summed_axis_for(copy.opcode); });
    require("op_attr_copy_in_l1_padding_mode", [](const Operation& copy) {
      const auto* is_mx = copy.value_of<int64_t>("op_attr_is_mx");
      return is_mx == nullptr ? std::nullopt : std::optional(*is_mx);
    });
  }

  // A copy between cores takes just one offset: that into its target if it inserts, and else that into its
  // source.
  void check_copy_mode(const Operation& operation) {
    constexpr int64_t kExtract = 1;
    constexpr int64_t kInsert = 2;
    constexpr int64_t kMove = 3;
    const auto* mode = operation.value_of<int64_t>("op_attr_local_copy_local_mode");
    if (mode == nullptr || !operation.placement) return;
    if (*mode < kExtract || *mode > kMove)
      return misfits(operation, "its op_attr_local_copy_local_mode is {}, which the device lacks", *mode);
    const auto is_past_start = [&](TermId id) {
      return function_.terms[id].kind == Term::Kind::kConstant && function_.terms[id].value != 0;
    };
    const bool drops_offset = *mode == kInsert
                                  ? !operation.placement->in_output &&
                                        std::ranges::any_of(operation.placement->offset, is_past_start)
                                  : std::ranges::any_of(operation.target_offset.value_or(Dims()),
                                                        [](int64_t at) { return at != 0; });
    if (!drops_offset) return;
    misfits(operation,
            "its op_attr_local_copy_local_mode is {}, with which the device ignores the offset into its {}",
            *mode, *mode == kInsert ? "source" : "target");
  }

  // A column in the UB has rows of one element, which most instructions can only take as a single row. An
  // operand's combine-axis flag asks for that. Nothing where either way is right.
  std::optional<bool> wants_one_row(const Operation& operation, const LogicalTensor& tensor,
                                    bool is_input) const {
    const Dims& raw = function_.raws[tensor.raw].shape;
    if (raw.size() < 2) return std::nullopt;
    if (raw.back() != 1 || tensor.memory == MemoryKind::kGlobal) return false;
    if (tensor.memory != MemoryKind::kUnifiedBuffer) return std::nullopt;
    if (!is_input && operation.opcode.starts_with("ROW")) {
      return operation.opcode == "ROWSUMLINE" ? std::nullopt : std::optional(false);
    }
    if (is_input && operation.opcode == "BRCB") return false;
    const auto outputs = tensors_of(function_, operation.outputs);
    const auto is_wide = [&](const LogicalTensor* output) {
      const Dims& shape = function_.raws[output->raw].shape;
      return !shape.empty() && shape.back() != 1;
    };
    const bool may_widen = broadcasts_by_attribute(operation) || operation.opcode == "EXPAND";
    if (may_widen && std::ranges::any_of(outputs, is_wide)) return std::nullopt;
    // PyPTO flags only the operations that it lists for vector cores, and copies.
    const bool is_flagged_kind = operation.attribute("op_attr_input_combine_axis") != nullptr ||
                                 operation.attribute("op_attr_output_combine_axis") != nullptr ||
                                 operation.opcode == "COPY_IN" || operation.opcode == "COPY_OUT";
    return is_flagged_kind ? std::optional(true) : std::nullopt;
  }

  void check_columns(const Operation& operation) {
    for (const bool is_input : {true, false}) {
      const std::string_view name = is_input ? "op_attr_input_combine_axis" : "op_attr_output_combine_axis";
      const auto tensors = tensors_of(function_, is_input ? operation.inputs : operation.outputs);
      for (size_t i = 0; i < tensors.size(); ++i) {
        const bool flagged = is_flagged(operation, name, i);
        if (wants_one_row(operation, *tensors[i], is_input).value_or(flagged) == flagged) continue;
        misfits(operation, "its {}[{}] is {}, but must be {} for tensor {}, whose rawshape is {}", name, i,
                flagged, !flagged, tensors[i]->magic, to_string(function_.raws[tensors[i]->raw].shape));
      }
    }
  }

  // Generated code has a variable for each range of addresses. It is declared at the first operand that has
  // that range and `need_alloc`.
  void check_declarations() {
    std::set<std::tuple<MemoryKind, int64_t, int64_t>> declared;
    const auto range_of = [](const LogicalTensor& tensor) {
      return std::tuple(tensor.memory, tensor.residence.bytes.begin, tensor.residence.bytes.end);
    };
    for (const Operation& operation : function_.operations) {
      const auto operands = operands_of(function_, operation);
      for (const LogicalTensor* tensor : operands) {
        if (tensor->declares_buffer) declared.insert(range_of(*tensor));
      }
      if (has_no_effect(operation) || is_view_or_assemble(operation) || operation.opcode == "RESHAPE")
        continue;
      for (const LogicalTensor* tensor : operands) {
        if (tensor->memory == MemoryKind::kGlobal || declared.contains(range_of(*tensor))) continue;
        faults_.add(FindingKind::kPlacement, function_, operation,
                    "tensor {} is in bytes {} to {} of {}, but no tensor with need_alloc has declared them",
                    tensor->magic, tensor->residence.bytes.begin, tensor->residence.bytes.end,
                    chip::name_of(tensor->memory));
      }
    }
  }

  // CopyOutResolve numbers a leaf's outcasts by their last copies out. A call with the number k lets the
  // readers of the outcasts up to k start before the leaf has ended. The lowering has no such order, so a
  // stage with a call that is not too early is unchecked.
  void check_early_releases() {
    constexpr int64_t kRelease = 1 << 16;
    const auto is_call = [](const Operation& operation) {
      return operation.opcode.starts_with("AICPU_CALL");
    };
    if (std::ranges::none_of(function_.operations, is_call)) return;
    std::unordered_map<Magic, const Operation*> last_copies;
    for (const Port& outcast : function_.outcasts) last_copies[outcast.tensor] = nullptr;
    for (const Operation& operation : function_.operations) {
      if (!operation.placement || !operation.placement->in_output || is_view_or_assemble(operation)) continue;
      if (operation.outputs.empty() || !last_copies.contains(operation.outputs[0])) continue;
      last_copies[operation.outputs[0]] = &operation;
    }

    int64_t complete = 0;
    for (const Operation& operation : function_.operations) {
      const auto last =
          operation.outputs.empty() ? last_copies.end() : last_copies.find(operation.outputs[0]);
      if (last != last_copies.end() && last->second == &operation) ++complete;
      if (!is_call(operation)) continue;
      const auto* code = operation.value_of<int64_t>("AICPU_CALL");
      if (code != nullptr && *code >= kRelease + complete && *code < 2 * kRelease) {
        faults_.add(FindingKind::kRace, function_, operation,
                    "its AICPU_CALL releases the readers of {} outcasts, but only {} have been copied out",
                    *code - kRelease + 1, complete);
      }
    }
  }

  const Function& function_;
  Release release_;
  bool has_block_operands_;                     // the pass that sets `brcb_idx` has run
  bool is_prepared_;                            // CodegenPreproc has run on it
  std::unordered_set<Magic> block_broadcasts_;  // the results of BRCB
  std::unordered_map<Magic, std::vector<const Operation*>> copies_to_l0_;  // by the tile in L1
  FieldFaults faults_;
};

}  // namespace

std::vector<Finding> check_codegen_attributes(const Function& function, const Progress& progress,
                                              const Release& release) {
  return CodegenCheck(function, progress, release).run();
}

}  // namespace flowverify::pypto
