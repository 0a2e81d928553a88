"""Scalar expressions, from the text that PyPTO prints to the prefix lists that a recording holds."""

import re

from .._error import Error

Expression = list[int | str]

_NUMBER, _NAME, _OPERATOR = 0, 1, 2
_CALL = 16
_UNARY = {"+": 0, "-": 1, "!": 2}
_EXTREMA = {"RUNTIME_Min": 17, "RUNTIME_Max": 18}
_COMPARISONS = {"RUNTIME_Eq": 8, "RUNTIME_Ne": 9}  # PyPTO 0.2.0 prints these operators as calls.
# Loosest binding first, as in C.
_BINARY: list[dict[str, int]] = [
    {"||": 20},
    {"&&": 19},
    {"==": 8, "!=": 9},
    {"<": 10, "<=": 11, ">": 12, ">=": 13},
    {"+": 3, "-": 4},
    {"*": 5, "/": 6, "%": 7},
]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_BINARY) for symbol in symbols}
_END = ""


def parse(printed: object) -> Expression:
    """`printed` is text, or anything whose `str` is an expression."""
    parser = _Parser(str(printed))
    expression = parser.expression()
    parser.expect(_END)
    return expression


def parse_list(printed: str) -> list[Expression]:
    parser = _Parser(printed)
    parser.expect("[")
    expressions = parser.items_until("]")
    parser.expect(_END)
    return expressions


def successor(expression: Expression) -> Expression:
    return [_OPERATOR, _BINARY[_PRECEDENCE["+"]]["+"], *expression, _NUMBER, 1]


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [_END, *reversed(re.findall(r"\w+|[=!<>]=|&&|\|\||\S", text))]

    def expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected()

    def expression(self, loosest: int = 0) -> Expression:
        left = self._operand()
        while (level := _PRECEDENCE.get(self._tokens[-1], -1)) >= loosest:
            left = [_OPERATOR, _BINARY[level][self._tokens.pop()], *left, *self.expression(level + 1)]
        return left

    def items_until(self, closer: str) -> list[Expression]:
        items: list[Expression] = []
        while not self._accept(closer):
            if items:
                self.expect(",")
            items.append(self.expression())
        return items

    def _operand(self) -> Expression:
        if self._accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self._tokens[-1] in _UNARY:
            symbol = self._tokens.pop()
            if symbol == "-" and self._tokens[-1].isdecimal():
                return [_NUMBER, -int(self._tokens.pop())]
            return [_OPERATOR, _UNARY[symbol], *self._operand()]
        if self._tokens[-1].isdecimal():
            return [_NUMBER, int(self._tokens.pop())]
        if not self._tokens[-1].isidentifier():
            raise self._unexpected()
        name = self._tokens.pop()
        return self._call(name) if self._accept("(") else [_NAME, name]

    def _call(self, name: str) -> Expression:
        operands = self.items_until(")")
        if name in _COMPARISONS and len(operands) == 2:
            return [_OPERATOR, _COMPARISONS[name], *operands[0], *operands[1]]
        if name not in _EXTREMA:
            operands.insert(0, [_NAME, name])
        return [_OPERATOR, _EXTREMA.get(name, _CALL), len(operands), *(item for each in operands for item in each)]

    def _accept(self, token: str) -> bool:
        if self._tokens[-1] != token:
            return False
        self._tokens.pop()
        return True

    def _unexpected(self) -> Error:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "end"
        return Error(f"cannot read the scalar expression {self._text!r}: unexpected {found}")
