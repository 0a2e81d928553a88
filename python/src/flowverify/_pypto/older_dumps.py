"""Where the dumps of PyPTO 0.2.0 spell something otherwise than a recording does.

What 0.2.0 means otherwise is left for the checker, which knows the release from the manifest.
"""

import re
from typing import Any

from .._error import Error

_Object = dict[str, Any]

_OPCODES = {"SHMEM_PUT_UB2GM": "SHMEM_STORE", "SHMEM_GET_GM2UB": "SHMEM_LOAD", "INDEX_ADD": "INDEX_ADD_UB"}
_ATTRIBUTES = {"GmTensorParamIdxInCallFunc": "gm_tensor_param_idx_in_call"}
_ELEMENT_TYPES = {17: 18, 18: 17}
"""E5M2 comes before E4M3."""

# These steer passes or serve people. Neither the code generator nor the runtime takes an instruction or an address
# from one. The runtime reads `ori_rawshape` only to give a tensor more memory than its `rawshape` needs.
_HINTS = {
    "function": ("_sg_pg_upperbound", "_pg_skip_partition"),
    "raw tensor": ("ori_rawshape",),
    "tensor": ("subgraph_boundary", "subgraphid"),
    "operation": ("backtrace",),
    "op_attr": ("op_attr_remain_redundant_op_flag",),
}

_GLOBAL_MEMORY = 15
_INSERTING_COPY = 2
_TYPES_OF_SCALES = (4, 14)
_EPILOGUE = {"op_attr_relu_type", "op_attr_scale_value"}
_STACK_ADDRESS = "workspace_base_offset"
_ELEMENT_READ = re.compile(r'\b16,(\d+),1,"RUNTIME_GetInputDataInt32Dim\d",1,("ARG_[^"]*")')


def translate(function: _Object) -> None:
    padded = {raw["rawmagic"]: raw["rawshape"] for raw in function["rawtensors"] if raw.get("ori_rawshape")}
    _drop_hints(function, "function")
    for raw in function["rawtensors"]:
        _drop_hints(raw, "raw tensor")
        raw["datatype"] = _ELEMENT_TYPES.get(raw["datatype"], raw["datatype"])
    for tensor in function["tensors"]:
        _translate_tensor(tensor, padded.get(tensor["rawtensor"]))
    tensors = {tensor["magic"]: tensor for tensor in function["tensors"]}
    for operation in function["operations"]:
        _translate_operation(operation)
        _translate_insertion(operation, tensors)
    _translate_spills(function, tensors)
    _move_epilogues(function, tensors)


def translate_expressions(text: str) -> str:
    """In JSON that has no spaces. One function with a type takes the place of one for each number of axes."""
    return _ELEMENT_READ.sub(
        lambda call: f'16,{int(call[1]) + 1},1,"RUNTIME_GetInputData",1,{call[2]},1,"RUNTIME_int32_t"', text
    )


def _translate_tensor(tensor: _Object, padded_raw_shape: list[int] | None) -> None:
    _drop_hints(tensor, "tensor")
    shape, unpadded = tensor["shape"], tensor["validshape"]
    # A tile is padded along with its raw tensor, and keeps its own shape as `validshape`. One that outgrows its raw
    # tensor keeps the padded shape, so that the checker sees the fault.
    is_tile = tensor.get("mem_type", {}).get("asis") != _GLOBAL_MEMORY
    if is_tile and padded_raw_shape and _fits(unpadded, shape) and _fits(shape, padded_raw_shape):
        tensor["shape"] = unpadded
    # An operation's later outputs list the extents of its earlier ones before their own.
    if len(tensor.get("dynvalidshape", ())) > len(shape):
        tensor["dynvalidshape"] = tensor["dynvalidshape"][-len(shape) :]


def _translate_operation(operation: _Object) -> None:
    _drop_hints(operation, "operation")
    operation["opcode"] = _OPCODES.get(operation["opcode"], operation["opcode"])
    if "sync_queue" in operation:
        operation["sync_queue"] |= {"set_aiv_core": -1, "wait_aiv_core": -1}

    attributes = operation.get("op_attr", {})
    if "input_combine_axis_done" in attributes or "output_combine_axis_done" in attributes:
        raise Error("a kernel with force_combine_axis=True cannot be checked; combine_axis=True can")
    _drop_hints(attributes, "op_attr")
    for old in _ATTRIBUTES.keys() & attributes.keys():
        attributes[_ATTRIBUTES[old]] = attributes.pop(old)
    for constant in attributes.values():
        if isinstance(constant, dict) and "data_type" in constant:
            constant["data_type"] = _ELEMENT_TYPES.get(constant["data_type"], constant["data_type"])
    if "op_attr_EXPANDDIM" in attributes:
        attributes["op_attr_expand_dims"] = [attributes.pop("op_attr_EXPANDDIM")]
    # Here the flag only says that the input has one axis. In a recording it tells a sum from a product.
    if operation["opcode"] == "CUM_SUM":
        attributes.pop("op_attr_flag", None)
    # The modes 1 and 2 name an axis, but the device pads in the same way for both.
    if attributes.get("op_attr_copy_in_l1_padding_mode") == 2:
        attributes["op_attr_copy_in_l1_padding_mode"] = 1


def _translate_spills(function: _Object, tensors: dict[int, _Object]) -> None:
    """All that a core spills to its stack shares one raw tensor here. In a recording each has its own."""
    raws = {raw["rawmagic"]: raw for raw in function["rawtensors"]}
    for copy in function["operations"]:
        if _STACK_ADDRESS not in copy.get("op_attr", {}):
            continue
        is_out = copy["opcode"] == "COPY_OUT"
        source, target = tensors[copy["ioperands"][0]], tensors[copy["ooperands"][0]]
        tile, spilt = (source, target) if is_out else (target, source)
        # The copy repeats its tensor's address. If it has another, the attribute stays and the stage is unchecked.
        if copy["op_attr"][_STACK_ADDRESS] != spilt["mem_range"][0]:
            continue
        del copy["op_attr"][_STACK_ADDRESS]

        # The device takes its strides from the copy's shape, which is padded, and not from its raw shape.
        entries = 2 * len(tile["shape"])
        shape, raw_shape = (slice(3 + k * entries, 3 + (k + 1) * entries) for k in (1, 2))
        padded = [size for _, size in copy["attr"][shape][1::2]]
        if not is_out and _fits(tile["validshape"], tile["shape"]):
            tile["shape"] = tile["validshape"]
        copy["attr"][raw_shape] = copy["attr"][shape]
        copy["attr"][shape] = [entry for size in tile["shape"] for entry in (1, [0, size])]
        if is_out:
            own = {"rawmagic": spilt["rawtensor"] + spilt["magic"], "rawshape": padded}
            own["datatype"] = raws[tile["rawtensor"]]["datatype"]
            function["rawtensors"].append(raws[spilt["rawtensor"]] | own)
            spilt["rawtensor"] = own["rawmagic"]


def _translate_insertion(copy: _Object, tensors: dict[int, _Object]) -> None:
    """A copy that fills part of a larger tile has no mode to say so."""
    if copy["opcode"] != "L0C_COPY_L1":
        return
    source, target = tensors[copy["ioperands"][0]], tensors[copy["ooperands"][0]]
    if not _fits(target["shape"], source["shape"]):
        copy.setdefault("op_attr", {})["op_attr_local_copy_local_mode"] = _INSERTING_COPY


def _move_epilogues(function: _Object, tensors: dict[int, _Object]) -> None:
    """A product that is summed in steps has its ReLU and its scales on the first step, and a recording on the last."""
    operations = function["operations"]
    next_steps = {step["ioperands"][2]: step for step in operations if step["opcode"] == "A_MULACC_B"}
    scales = {raw["rawmagic"] for raw in function["rawtensors"] if raw["datatype"] in _TYPES_OF_SCALES}
    for first in (step for step in operations if step["opcode"] == "A_MUL_B"):
        last = first
        while last["ooperands"][0] in next_steps:
            last = next_steps.pop(last["ooperands"][0])
        if last is first:
            continue
        for name in _EPILOGUE & first.get("op_attr", {}).keys():
            last.setdefault("op_attr", {})[name] = first["op_attr"][name]
        if tensors[first["ioperands"][-1]]["rawtensor"] in scales:
            last["ioperands"].append(first["ioperands"].pop())


def _drop_hints(holder: _Object, kind: str) -> None:
    for hint in _HINTS[kind]:
        holder.pop(hint, None)


def _fits(inner: list[int], outer: list[int]) -> bool:
    return len(inner) == len(outer) and all(0 <= a <= b for a, b in zip(inner, outer, strict=True))
