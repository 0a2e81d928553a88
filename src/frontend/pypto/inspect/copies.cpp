#include "frontend/pypto/inspect/copies.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "frontend/pypto/inspect/field_faults.h"

namespace flowverify::pypto {
namespace {

constexpr int64_t kAddressMark = int64_t{1} << 62;  // an address is a raw tensor's magic with this bit set

// Raw tensors with one owner are the same memory.
Magic memory_owner(const RawTensor& raw) { return raw.owner.value_or(raw.magic); }

// The copies whose strides in global memory come from the raw shape in their `attr`.
bool takes_strides_from_attr(const Operation& operation) {
  static constexpr auto kOpcodes =
      std::to_array<std::string_view>({"COPY_IN", "COPY_OUT", "RESHAPE_COPY_IN", "RESHAPE_COPY_OUT",
                                       "L1_RESHAPE_COPY_IN", "L0C_RESHAPE_COPY_OUT", "TRANSPOSE_MOVEIN",
                                       "TRANSPOSE_MOVEOUT", "L1_COPY_IN_A_SCALE", "L1_COPY_IN_B_SCALE"});
  return std::ranges::find(kOpcodes, operation.opcode) != kOpcodes.end();
}

bool is_plain_copy(const Operation& operation) {
  return operation.opcode == "COPY_IN" || operation.opcode == "COPY_OUT";
}

// A copy between a tile and a tensor in global memory.
struct GlobalCopy {
  const Placement& placement;
  const LogicalTensor& whole;
  const LogicalTensor& tile;
  std::optional<OperandEntry> entry;  // where a call passes its address, if one does
};

std::optional<GlobalCopy> global_copy(const Function& function, const Operation& operation) {
  const auto& placement = operation.placement;
  if (!placement || placement->raw_shape.empty() || operation.inputs.empty() || operation.outputs.empty()) {
    return std::nullopt;
  }
  const LogicalTensor* whole = function.tensor(operation.inputs[0]);
  const LogicalTensor* tile = function.tensor(operation.outputs[0]);
  if (placement->in_output) std::swap(whole, tile);
  if (whole == nullptr || tile == nullptr || whole->memory != MemoryKind::kGlobal) return std::nullopt;
  return GlobalCopy{*placement, *whole, *tile, operand_entry(function.terms, placement->raw_shape[0])};
}

// CodegenPreproc numbers a leaf's copies in the order of their operands among the call's arguments.
void check_parameter_numbers(const Function& leaf, FieldFaults& faults) {
  constexpr std::string_view kName = "gm_tensor_param_idx_in_call";
  std::multimap<int64_t, const Operation*> numbered;
  bool has_gaps = false;  // a gather takes a number for each operand, and keeps only the last
  for (const Operation& operation : leaf.operations) {
    has_gaps |= operation.opcode.starts_with("GATHER") || operation.opcode.starts_with("PERMUTE");
    if (const auto* number = operation.value_of<int64_t>(kName)) {
      numbered.emplace(*number, &operation);
    } else if (const auto copy = global_copy(leaf, operation);
               copy && copy->entry && is_plain_copy(operation)) {
      faults.add(FindingKind::kPlacement, leaf, operation, "it copies an argument of its call, but has no {}",
                 kName);
    }
  }

  int64_t next = 0;
  const Operation* previous = nullptr;
  int64_t previous_start = 0;
  for (const auto& [number, operation] : numbered) {
    if (number < next || (number > next && !has_gaps) || number > 3 * std::ssize(leaf.operations)) {
      return faults.add(FindingKind::kPlacement, leaf, *operation,
                        "its {} is {}, but the next number of its leaf is {}", kName, number, next);
    }
    next = number + 1;
    const auto copy = global_copy(leaf, *operation);
    if (!copy || !copy->entry || !is_plain_copy(*operation)) continue;
    if (previous != nullptr && copy->entry->start < previous_start) {
      return faults.add(FindingKind::kPlacement, leaf, *operation,
                        "its {} is {}, but it must be below that of {}, whose operand the call passes later",
                        kName, number, chip::name_of(*previous));
    }
    previous = operation;
    previous_start = copy->entry->start;
  }
}

class CopyCheck {
 public:
  CopyCheck(const Function& root, const ArgumentShapes& shapes, const Release& release, FieldFaults& faults)
      : root_(root), values_(root, shapes), release_(release), faults_(faults) {
    for (const auto* ports : {&root.incasts, &root.outcasts}) {
      for (const Port& port : *ports) note_argument_sizes(port);
    }
  }

  void check_own_copies() { check_operations({root_, values_}); }

  void check_call(const Operation& call, const Function& leaf) {
    const auto operands = operands_of(root_, call);
    if (call.inputs.size() != leaf.incasts.size() || call.outputs.size() != leaf.outcasts.size() ||
        operands.size() != call.inputs.size() + call.outputs.size()) {
      return;  // running the stage reports it
    }
    const KnownValues values(leaf, values_, call);
    Scope scope{leaf, values, &call};
    for (size_t i = 0; i < operands.size(); ++i) {
      const Port& port = i < leaf.incasts.size() ? leaf.incasts[i] : leaf.outcasts[i - leaf.incasts.size()];
      const LogicalTensor* inner = leaf.tensor(port.tensor);
      if (inner == nullptr) continue;
      const RawTensor& outer = root_.raws[operands[i]->raw];
      scope.passed.try_emplace(leaf.raws[inner->raw].magic, &outer);
      scope.owners.try_emplace(memory_owner(leaf.raws[inner->raw]), memory_owner(outer));
    }
    check_operations(scope);
    if (release_.dumps_addresses) check_argument_lists(scope, operands);
  }

 private:
  // The root, or a leaf in one of its calls.
  struct Scope {
    const Function& function;
    const KnownValues& values;
    const Operation* call = nullptr;
    std::unordered_map<Magic, const RawTensor*> passed;  // the root's raw tensors, by the leaf's
    std::unordered_map<Magic, Magic> owners;             // likewise, their owners

    // A leaf that several calls share describes the raw tensors of the first.
    const RawTensor& raw_of(const LogicalTensor& tensor) const {
      const RawTensor& own = function.raws[tensor.raw];
      const auto found = passed.find(own.magic);
      return found == passed.end() ? own : *found->second;
    }
    std::string in_call() const { return call == nullptr ? "" : fmt::format(" in CALL#{}", call->magic); }
  };

  void note_argument_sizes(const Port& port) {
    const LogicalTensor* tensor = root_.tensor(port.tensor);
    if (tensor == nullptr || !(tensor->shape == root_.raws[tensor->raw].shape)) return;
    for (int axis = 0; axis < std::ssize(tensor->valid); ++axis) {
      if (root_.terms.callee(tensor->valid[axis]) != "RUNTIME_GetInputShapeDim") continue;
      if (const auto size = values_.of(tensor->valid[axis]))
        open_sizes_[{&root_.raws[tensor->raw], axis}] = *size;
    }
  }

  // A size that the graph leaves open is that of the kernel's argument, or else whatever its first use says.
  int64_t size_of(const RawTensor& raw, int axis, int64_t given, const Scope& scope) {
    if (const auto packed = packed_spills_.find(&raw); packed != packed_spills_.end())
      return packed->second[axis];
    if (raw.shape[axis] >= 0) return raw.shape[axis];
    const bool is_the_roots = root_.raw(raw.magic) == &raw || scope.call == nullptr;
    return is_the_roots ? open_sizes_.try_emplace({&raw, axis}, given).first->second : given;
  }

  // A leaf may spill a padded tile without its padding, as long as all copies of that memory step alike.
  void note_spill(const Scope& scope, const GlobalCopy& copy, const RawTensor& raw) {
    if (scope.call == nullptr || root_.raw(raw.magic) == &raw || !spills_.insert(&raw).second) return;
    Dims given;
    for (const TermId size : copy.placement.raw_shape) given.push_back(scope.values.of(size).value_or(-1));
    if (given == copy.tile.shape && std::ranges::equal(given, raw.shape, std::less_equal{}))
      packed_spills_.emplace(&raw, given);
  }

  template <class Given>
  void check_raw_shape(const Scope& scope, const Operation& operation, const RawTensor& raw,
                       const Given& given) {
    for (int axis = 0; axis < raw.shape.size(); ++axis) {
      const std::optional<int64_t> size = given(axis);
      if (!size || *size == size_of(raw, axis, *size, scope)) continue;
      faults_.add(FindingKind::kOutOfBounds, scope.function, operation,
                  "it is given a raw shape with {} in dimension {}{}, but raw tensor {} has {} there", *size,
                  axis, scope.in_call(), raw.magic, size_of(raw, axis, *size, scope));
    }
  }

  void check_passed_raw_shape(const Scope& scope, const Operation& operation, const RawTensor& raw,
                              OperandEntry entry) {
    if (entry.dimensions != raw.shape.size()) return;
    entry.list = OperandList::kRawShape;
    check_raw_shape(scope, operation, raw, [&](int axis) {
      entry.axis = axis;
      return scope.values.argument(entry.position());
    });
  }

  // A pass may give each tile of a get a raw tensor of its own, and leave the whole's raw shape in the
  // get. A size that is too large does no harm until the get steps along an axis before it. It steps from row
  // to row by the pitch that was compiled into its leaf, and otherwise by this raw shape.
  void check_raw_shape_of_get(const Scope& scope, const Operation& get, const GlobalCopy& copy) {
    const RawTensor& raw = scope.raw_of(copy.whole);
    const int dimensions = raw.shape.size();
    if (copy.entry->dimensions != dimensions) return;
    const auto passed = [&](OperandList list, int axis) {
      return scope.values.argument(OperandEntry{copy.entry->start, dimensions, list, axis}.position());
    };
    const auto stays_at_start = [&](int axis) {
      return std::ssize(copy.placement.offset) == dimensions &&
             scope.values.of(copy.placement.offset[axis]) == 0 &&
             (axis >= dimensions - 2 || raw.shape[axis] == 1);
    };
    int first_step = 0;
    while (first_step < dimensions && stays_at_start(first_step)) ++first_step;
    check_raw_shape(scope, get, raw, [&](int axis) {
      const std::optional<int64_t> size = passed(OperandList::kRawShape, axis);
      const bool is_harmless = axis <= first_step && raw.shape[axis] >= 0 && size > raw.shape[axis];
      return is_harmless ? std::nullopt : size;
    });
  }

  // The memory that an argument is the address of, if it is one.
  std::optional<Magic> addressed_by(std::optional<int64_t> argument) const {
    if (!argument || *argument < kAddressMark) return std::nullopt;
    const RawTensor* raw = root_.raw(*argument - kAddressMark);
    return raw == nullptr ? *argument - kAddressMark : memory_owner(*raw);
  }

  void check_address(const Scope& scope, const Operation& operation, const LogicalTensor& tensor,
                     int64_t start) {
    if (!release_.dumps_addresses) return;
    const auto owner = scope.owners.find(memory_owner(scope.function.raws[tensor.raw]));
    if (owner == scope.owners.end()) return;  // the tensor is the leaf's own
    const auto addressed = addressed_by(scope.values.argument(start));
    if (addressed == owner->second) return;
    faults_.add(FindingKind::kPlacement, scope.function, operation,
                "argument {}{} is {}, but tensor {} is passed as raw tensor {}", start, scope.in_call(),
                addressed ? fmt::format("the address of raw tensor {}", *addressed) : "no address",
                tensor.magic, owner->second);
  }

  void check_operations(const Scope& scope) {
    for (const Operation& operation : scope.function.operations) {
      if (const auto copy = global_copy(scope.function, operation)) check_copy(scope, operation, *copy);
      if (scope.call == nullptr) continue;
      check_tile_offsets(scope, operation);
      if (operation.opcode.starts_with("SHMEM_")) check_transfer_strides(scope, operation);
      for (const LogicalTensor* view : tensors_of(scope.function, operation.outputs)) {
        if (view->memory != MemoryKind::kGlobal || view->offset.empty()) continue;
        const auto entry = operand_entry(scope.function.terms, view->offset[0]);
        if (!entry) continue;
        check_address(scope, operation, *view, entry->start);
        check_passed_raw_shape(scope, operation, scope.raw_of(*view), *entry);
      }
    }
  }

  // Generated code finds a tile by its `offset` in some instructions, and by its `dynoffset` in others. The
  // run goes by the second, and the on-chip checks by the first.
  void check_tile_offsets(const Scope& scope, const Operation& operation) {
    if (scope.function.graph_type != GraphType::kLeaf) return;
    for (const LogicalTensor* tile : operands_of(scope.function, operation)) {
      const Dims& fixed = tile->residence.offset;
      if (tile->memory == MemoryKind::kGlobal || std::ssize(tile->offset) != fixed.size()) continue;
      if (has_other_type_than_its_owner(scope.function, *tile)) continue;
      for (int axis = 0; axis < fixed.size(); ++axis) {
        const int64_t passed = scope.values.of(tile->offset[axis]).value_or(fixed[axis]);
        if (passed == fixed[axis]) continue;
        faults_.add(FindingKind::kPlacement, scope.function, operation,
                    "tensor {} has the offset {} in dimension {}, but its dynoffset{} is {}", tile->magic,
                    fixed[axis], axis, scope.in_call(), passed);
      }
    }
  }

  // PyPTO leaves the dynoffset of such a view stale, and the code that it generates for one goes by the
  // offset.
  static bool has_other_type_than_its_owner(const Function& leaf, const LogicalTensor& tile) {
    const RawTensor& raw = leaf.raws[tile.raw];
    const RawTensor* owner = leaf.raw(memory_owner(raw));
    return owner != nullptr && owner->type != raw.type;
  }

  void check_copy(const Scope& scope, const Operation& operation, const GlobalCopy& copy) {
    const RawTensor& raw = scope.raw_of(copy.whole);
    if (copy.entry) check_address(scope, operation, copy.whole, copy.entry->start);
    if (copy.entry && operation.opcode == "SHMEM_GET") check_raw_shape_of_get(scope, operation, copy);
    if (!takes_strides_from_attr(operation)) return;
    if (std::ssize(copy.placement.raw_shape) == raw.shape.size()) {
      note_spill(scope, copy, raw);
      check_raw_shape(scope, operation, raw,
                      [&](int axis) { return scope.values.of(copy.placement.raw_shape[axis]); });
    }
    check_layout(scope, operation, raw);
    if (is_plain_copy(operation)) check_tile_shape(scope, operation, copy);
  }

  // The runtime goes by this shape when it works out which calls of other bodies a call must wait for.
  void check_tile_shape(const Scope& scope, const Operation& operation, const GlobalCopy& copy) {
    Dims given;
    for (const TermId size : copy.placement.shape) given.push_back(scope.values.of(size).value_or(-1));
    if (std::ranges::count(given, -1) > 0 || std::ranges::count(copy.tile.shape, -1) > 0) return;
    const bool may_transpose = operation.attribute("op_attr_copy_in_mode") != nullptr ||
                               operation.attribute("op_attr_copy_out_mode") != nullptr;
    if (given == copy.tile.shape || (may_transpose && std::ranges::is_permutation(given, copy.tile.shape)))
      return;
    faults_.add(FindingKind::kOutOfBounds, scope.function, operation,
                "it is given the shape {}{}, but its tile, tensor {}, has {}", to_string(given),
                scope.in_call(), copy.tile.magic, to_string(copy.tile.shape));
  }

  // The lowering keeps all tensors row-major. That is true to the device while all copies of a tensor agree
  // on its layout, and those that take it for NZ agree with its shape on the size of its matrices.
  void check_layout(const Scope& scope, const Operation& operation, const RawTensor& raw) {
    const auto* is_nz = operation.value_of<int64_t>("op_attr_is_nz");
    if (is_nz == nullptr) return;
    if (layouts_.try_emplace(&raw, *is_nz).first->second != *is_nz) {
      faults_.add(FindingKind::kUnsupported, scope.function, operation,
                  "its op_attr_is_nz is {}, but another copy of raw tensor {} has {}", *is_nz, raw.magic,
                  layouts_[&raw]);
    }
    if (*is_nz == 0 || raw.shape.size() < 2) return;
    const auto require = [&](std::string_view name, int axis, bool may_be_stacked) {
      const auto* given = operation.value_of<int64_t>(name);
      const int64_t size = raw.shape[axis];
      if (given == nullptr || *given == 0 || size < 0 || *given == size) return;
      if (may_be_stacked && *given > 0 && size % *given == 0) return;
      faults_.add(FindingKind::kUnsupported, scope.function, operation,
                  "its {} is {}, which lays out the NZ tensor otherwise than its rawshape {} does", name,
                  *given, to_string(raw.shape));
    };
    const int last = raw.shape.size() - 1;
    for (const std::string_view rows : {"op_attr_outer_value", "op_attr_curH"}) require(rows, last - 1, true);
    for (const std::string_view columns : {"op_attr_inner_value", "op_attr_curW"})
      require(columns, last, false);
  }

  // A transfer's row pitch is compiled into its leaf, so each call must pass tensors that have it.
  void check_transfer_strides(const Scope& scope, const Operation& operation) {
    const auto check = [&](const std::vector<Magic>& operands, size_t position) {
      const LogicalTensor* tensor =
          position < operands.size() ? scope.function.tensor(operands[position]) : nullptr;
      if (tensor == nullptr) return;
      const Dims& own = scope.function.raws[tensor->raw].shape;
      const Dims& passed = scope.raw_of(*tensor).shape;
      if (own.empty() || passed.empty() || own.back() == passed.back()) return;
      faults_.add(FindingKind::kOutOfBounds, scope.function, operation,
                  "tensor {} has the rawshape {}, but is passed one with {}{}", tensor->magic, to_string(own),
                  to_string(passed), scope.in_call());
    };
    const std::string_view opcode = operation.opcode;
    if (opcode == "SHMEM_PUT") check(operation.inputs, 2);
    if (opcode == "SHMEM_GET") check(operation.outputs, 0);
    if (opcode == "SHMEM_PUT" || opcode == "SHMEM_GET" || opcode == "SHMEM_STORE") check(operation.inputs, 1);
  }

  // No field says which list an operation without `attr` reads. But the lists of a call's operands come first
  // and in their order, so the memories first appear in the same order among both. Each part of a mix leaf is
  // given the lists of the whole leaf, so there they need only be present.
  void check_argument_lists(const Scope& scope, const std::vector<const LogicalTensor*>& operands) {
    std::unordered_map<Magic, int64_t> first_lists;
    int64_t start = 1;
    for (const std::vector<TermId>& list : scope.call->operand_arguments) {
      if (const auto addressed = addressed_by(scope.values.argument(start)))
        first_lists.try_emplace(*addressed, start);
      start += std::ssize(list);
    }
    const std::string& name = scope.function.name;
    const bool is_mix_part = name.find("_leaf") != name.rfind("_leaf");
    std::unordered_set<Magic> seen;
    int64_t previous = 0;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Magic owner = memory_owner(root_.raws[operands[i]->raw]);
      if (!seen.insert(owner).second) continue;
      const auto list = first_lists.find(owner);
      if (list == first_lists.end() || (list->second < previous && !is_mix_part)) {
        return faults_.add(FindingKind::kPlacement, root_, *scope.call,
                           "its arguments lack the address of raw tensor {} where it passes tensor {}", owner,
                           operands[i]->magic);
      }
      previous = list->second;
      if (i < scope.function.incasts.size())
        check_gathered(scope, scope.function.incasts[i].tensor, *operands[i], previous);
    }
  }

  // A gather reads its operands straight from global memory, by their lists.
  void check_gathered(const Scope& scope, Magic incast, const LogicalTensor& operand, int64_t start) {
    const auto reader = std::ranges::find_if(scope.function.operations, [&](const Operation& operation) {
      return std::ranges::count(operation.inputs, incast) > 0;
    });
    if (reader == scope.function.operations.end() || !reader->opcode.starts_with("GATHER")) return;
    check_passed_raw_shape(scope, *reader, root_.raws[operand.raw],
                           {.start = start, .dimensions = operand.shape.size()});
  }

  const Function& root_;
  KnownValues values_;
  Release release_;
  FieldFaults& faults_;
  std::map<std::pair<const RawTensor*, int>, int64_t> open_sizes_;  // by axis
  std::set<const RawTensor*> spills_;
  std::map<const RawTensor*, Dims> packed_spills_;
  std::unordered_map<const RawTensor*, int64_t> layouts_;
};

}  // namespace

std::vector<Finding> check_copies(const std::vector<Function>& body, const Callees& callees,
                                  const ArgumentShapes& shapes, const Progress& progress,
                                  const Release& release) {
  // ReplaceTensor moves tensors into larger ones, and leaves it to PreGraphProcess to update their copies.
  const bool is_stale = progress.has_run("ReplaceTensor") && !progress.has_run("PreGraphProcess");
  if (!progress.has_run("GenerateMoveOp") || is_stale) return {};

  FieldFaults faults;
  if (progress.has_run("CodegenPreproc")) {
    for (size_t i = 0; i + 1 < body.size(); ++i) check_parameter_numbers(body[i], faults);
  }
  CopyCheck check(body.back(), shapes, release, faults);
  check.check_own_copies();
  for (const Operation& call : body.back().operations) {
    if (call.opcode != "CALL") continue;
    if (const Function* leaf = callees.of(body.back(), call)) check.check_call(call, *leaf);
  }
  return std::move(faults).take();
}

}  // namespace flowverify::pypto
