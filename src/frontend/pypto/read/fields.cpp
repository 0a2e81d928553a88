#include "frontend/pypto/read/fields.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace flowverify::pypto {
namespace {

constexpr auto kHolderNames = std::to_array<std::string_view>(
    {"function", "raw tensor", "tensor", "mem_type", "storage", "operation", "sync_queue", "op_attr"});

constexpr auto kFieldGroups = [] {
  using enum Holder;
  using enum FieldGroup::Use;
  constexpr std::string_view kByRun = "running the stage";
  constexpr std::string_view kOnChip = "the [on-chip checks](on-chip.md)";
  constexpr std::string_view kByPartition = "the checks of [partitions](#partitions)";
  constexpr std::string_view kByMemories = "the checks of [memories](#memories)";
  constexpr std::string_view kByCalls = "the checks of [copies and calls](#copies-and-calls)";
  constexpr std::string_view kByCodegen = "the checks of [code generation](#code-generation)";
  constexpr std::string_view kLabel =
      "They name the object for people, and select no instruction or address.";
  constexpr std::string_view kRepeats = "It repeats other keys of the same object.";
  return std::to_array<FieldGroup>({
      {kFunction, kChecked, "graphtype hash incasts outcasts operations rawtensors tensors", kByRun},
      {kFunction, kChecked, "_total_subgraph_count", kByPartition},
      {kRawTensor, kChecked, "rawmagic actual_rawmagic datatype", kByRun},
      {kRawTensor, kChecked, "rawshape", "running the stage, and the checks of [padding](#padding)"},
      {kTensor, kChecked, "magic rawtensor shape offset dynoffset dynvalidshape", kByRun},
      {kTensor, kChecked, "mem_type", kByMemories},
      {kTensor, kChecked, "mem_id mem_range storage", kOnChip},
      {kTensor, kChecked, "need_alloc", kByCodegen},
      {kMemoryType, kChecked, "asis tobe", kByMemories},
      {kStorage, kChecked, "length start", kOnChip},
      {kOperation, kChecked, "opcode ioperands ooperands itokens otokens calleehash op_attr", kByRun},
      {kOperation, kChecked, "attr",
       "running the stage, and the checks of [copies and calls](#copies-and-calls)"},
      {kOperation, kChecked, "subgraphid", kByPartition},
      {kOperation, kChecked, "mixSubgraphCore sync_queue", kOnChip},
      {kSyncQueue, kChecked, "core_type set_aiv_core pipe_id tri_core_type wait_aiv_core trig_pipe event_id",
       kOnChip},
      {kAttribute, kChecked, "IS_CUBE", kByPartition},
      {kAttribute, kChecked, "last_use INPLACE_IDX INPLACE_INFO exclude_buffer_reuse SUB_BLOCK_IDX", kOnChip},
      {kAttribute, kChecked, "op_attr_row_pad", "the checks of [padding](#padding)"},
      {kAttribute, kChecked,
       "gm_tensor_param_idx_in_call op_attr_outer_value op_attr_inner_value op_attr_curH op_attr_curW",
       kByCalls},
      {kAttribute, kChecked,
       "op_attr_input_combine_axis op_attr_output_combine_axis op_attr_static_valid_shape op_emuop_opc "
       "op_attr_copy_in_l1_k_index op_attr_copy_in_l1_padding_mode AICPU_CALL",
       kByCodegen},

      {kFunction, kHint, "kind rawname func_magicname funcmagic parent_funcmagic root_func_magic file line",
       kLabel},
      {kFunction, kHint, "_opseed _rawid _funcid",
       "They are the counters from which new objects get numbers."},
      {kFunction, kHint,
       "_auto_mix_partition _mg_vec_parallel_lb _ooo_preschedule_method _sg_mg_copyin_upper_bound "
       "_sg_parallel_num _sg_partition_algorithm _sg_pg_lowerbound",
       "They are options of the passes, whose work is checked."},
      {kFunction, kHint, "programs",
       "It lists a root's leaves by number. The recording holds those leaves, and a call finds its own by "
       "hash."},
      {kFunction, kHint,
       "global_tensors topo aic_ready_subgraph_ids aiv_ready_subgraph_ids aicpu_ready_subgraph_ids",
       "They schedule static graphs. For a recorded kernel, `dev_encode.cpp` derives the order from the "
       "operands of the calls."},
      {kFunction, kHint, "subfunc_param",
       "The code generator for chips 2201 and 3510 (`codegen/npu/cloudnpu`) takes a leaf's parameters from "
       "the call's arguments instead."},
      {kFunction, kHint, "static", kRepeats},
      {kRawTensor, kHint, "kind symbol", kLabel},
      {kRawTensor, kHint, "format",
       "Code generation takes the layout from the copy's `op_attr_is_nz` (`codegen_mte.cpp`), which is "
       "checked."},
      {kTensor, kHint, "kind nodetype",
       "The dump derives them from the object's class, and from `incasts` and `outcasts`."},
      {kTensor, kHint, "validshape",
       "Code generation takes extents from `shape` and `dynvalidshape` (`codegen_op.cpp`)."},
      {kTensor, kHint, "life_range", "The scheduler notes it, and code generation does not read it."},
      {kStorage, kHint, "id type", "The runtime places a tensor by `start` and `length` (`dev_encode.cpp`)."},
      {kOperation, kHint, "kind opmagic file line unrolled semantic_label", kLabel},
      {kOperation, kHint, "latency",
       "It is the scheduler's estimate. The order that it leads to is checked."},
      {kOperation, kHint, "tile", "It is the tile shape that the passes cut by. The tiles are checked."},
      {kOperation, kHint, "in_param_loc out_param_loc",
       "The code generator for chips 2201 and 3510 (`codegen_op_cloudnpu.cpp`) finds an operand by its place "
       "among the call's arguments instead."},
      {kOperation, kHint, "static", kRepeats},
      {kSyncQueue, kHint, "gm_buf_id offset", "Code generation prints neither (`codegen_scalar.cpp`)."},
      {kAttribute, kHint,
       "vec_merge_hashOrder vec_merge_subgraphCount cube_merge_hashOrder cube_merge_subgraphCount "
       "l1_reuse_hashOrder l1_reuse_subgraphCount reduce_copy_pre_subgraph_id",
       "The passes that merge subgraphs leave them for people who tune the merging. Code generation reads "
       "none."},
      {kAttribute, kHint,
       "DONT_TOUCH IS_GLOBAL_INPUT NeedCopy requires_boundary_copy op_emuop_GetTensorData_index "
       "op_attr_act_m op_attr_act_k op_attr_act_n op_attr_matmul_nz_attr",
       "They steer later passes, whose work is checked. Code generation reads none."},
      {kAttribute, kHint, "op_attr_l1_to_l0_offset op_attr_l1_to_l0_tile",
       "Code generation takes the offset and the extents from `attr` and from the operands "
       "(`codegen_op.cpp`)."},
  });
}();

}  // namespace

std::string_view name_of(Holder holder) { return kHolderNames.at(static_cast<size_t>(holder)); }

std::span<const FieldGroup> field_groups() { return kFieldGroups; }

const FieldGroup* find_field(Holder holder, std::string_view key) {
  static const auto kByKey = [] {
    std::array<std::unordered_map<std::string_view, const FieldGroup*>, kHolderNames.size()> by_key;
    for (const FieldGroup& group : kFieldGroups) {
      for (size_t start = 0; start < group.keys.size();) {
        const size_t end = std::min(group.keys.find(' ', start), group.keys.size());
        by_key[static_cast<size_t>(group.holder)].emplace(group.keys.substr(start, end - start), &group);
        start = end + 1;
      }
    }
    return by_key;
  }();
  const auto& fields = kByKey[static_cast<size_t>(holder)];
  const auto found = fields.find(key);
  return found == fields.end() ? nullptr : found->second;
}

}  // namespace flowverify::pypto
