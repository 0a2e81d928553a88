import pytest

from flowverify import Error
from flowverify._pypto.expression import parse, parse_list, successor

A, B, C = [1, "a"], [1, "b"], [1, "c"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7", [0, 7]),
        ("-7", [0, -7]),
        ("(-a)", [2, 1, *A]),
        ("(!a)", [2, 2, *A]),
        ("(a--1)", [2, 4, *A, 0, -1]),
        ("(a-b-c)", [2, 4, 2, 4, *A, *B, *C]),
        ("(a-(b-c))", [2, 4, *A, 2, 4, *B, *C]),
        ("a+b%c", [2, 3, *A, 2, 7, *B, *C]),
        ("(a!=b)", [2, 9, *A, *B]),
        ("(a<=b)", [2, 11, *A, *B]),
        ("a||b&&c", [2, 20, *A, 2, 19, *B, *C]),
        ("RUNTIME_Max(a, RUNTIME_Min(b, c))", [2, 18, 2, *A, 2, 17, 2, *B, *C]),
        ("RUNTIME_Ne(a, RUNTIME_Eq(b, c))", [2, 9, *A, 2, 8, *B, *C]),
        ("RUNTIME_GetHcclRankId(1)", [2, 16, 2, 1, "RUNTIME_GetHcclRankId", 0, 1]),
        ("f()", [2, 16, 1, 1, "f"]),
    ],
)
def test_text_becomes_a_prefix_list(text, expected):
    assert parse(text) == expected


def test_lists():
    assert parse_list("[]") == []
    assert parse_list("[a,f(b,c)]") == [A, [2, 16, 3, 1, "f", *B, *C]]


def test_successor_adds_one():
    assert successor(A) == parse("a+1")


@pytest.mark.parametrize("text", ["", "(a", "a b", "a+", "1.5", "f(a,)", "(a<:min:>b)", "<object at 0x7f>"])
def test_other_text_is_refused(text):
    with pytest.raises(Error, match="cannot read the scalar expression"):
        parse(text)
