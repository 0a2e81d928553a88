"""The operations that `pass_verify_print` and `pass_verify_save` make.

Their scalars are only in PyPTO's text dump, where a line break or a brace in the author's text would spoil the
operation's line. So that text goes through the compiler quoted, as in a URL.
"""

from typing import Any
from urllib.parse import quote, unquote

from . import native

OPCODE = "OP_DUMP"


def quote_texts(bindings: Any) -> None:
    """The bindings are never unwrapped, so use this only in a process that will exit."""
    print_if, to_file = bindings.PrintIf, bindings.ToFile
    bindings.PrintIf = lambda condition, text, *values: print_if(condition, _quoted(text), *values)
    bindings.ToFile = lambda tensor, name, *values: to_file(tensor, _quoted(name), *values)


def complete(attributes: dict[str, Any]) -> None:
    """Gives a dumped operation its text back. A print also gets the values of `set_print_options`."""
    for key in attributes.keys() & {"op_attr_format", "op_attr_fname"}:
        attributes[key] = unquote(attributes[key])
    if "op_attr_format" in attributes:
        attributes["print_options"] = native.print_options()


def _quoted(text: str) -> str:
    return quote(text, errors="backslashreplace")
