"""The earlier stages from which the checker takes facts that PyPTO's late dumps lack. docs/recordings.md lists them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from .releases import Function

_SHOWS_TARGET_OFFSETS = "IntraSubgraphAdapter"
_SHOWS_LINES_OF_LEAVES = "InferDynShape"
_SHOWS_OFFSETS_OF_VIEWS = "SubgraphToFunction"

_INSERTING_COPY = 2
_LEAF = 3
_GLOBAL_MEMORY = 15


def for_blame(named: Collection[str], passes: Sequence[str]) -> set[str]:
    """Whoever names a late pass is looking for a fault, and needs the right source line."""
    late = passes[passes.index(_SHOWS_OFFSETS_OF_VIEWS) : -1]
    return {_SHOWS_LINES_OF_LEAVES, _SHOWS_OFFSETS_OF_VIEWS} if set(named).intersection(late) else set()


def for_bodies(bodies: Iterable[list[Function]]) -> set[str]:
    """Those without which these bodies would be unchecked."""
    functions = [function for body in bodies for function in body]
    operations = [operation for function in functions for operation in function["operations"]]
    calls = Counter(operation.get("calleehash") for operation in operations)
    needed = set()
    if any(each.get("op_attr", {}).get("op_attr_local_copy_local_mode") == _INSERTING_COPY for each in operations):
        needed.add(_SHOWS_TARGET_OFFSETS)
    if any(f["graphtype"] == _LEAF and calls[f["hash"]] > 1 and _has_view_of_one_call(f) for f in functions):
        needed.add(_SHOWS_OFFSETS_OF_VIEWS)
    return needed


def _has_view_of_one_call(leaf: Function) -> bool:
    """Such a view of global memory has the offset of one of the leaf's calls, and lacks those of the others."""
    views = {operation["ooperands"][0] for operation in leaf["operations"] if operation["opcode"] == "VIEW"}
    return any(
        tensor["magic"] in views
        and tensor["mem_type"]["asis"] == _GLOBAL_MEMORY
        and all(expression[0] == 0 for expression in tensor.get("dynoffset", []))
        and "RUNTIME_COA_GET_PARAM_VALID_SHAPE" not in str(tensor.get("dynvalidshape", [])[:1])
        for tensor in leaf["tensors"]
    )
