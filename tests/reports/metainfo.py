"""Reads verify_graph_data_metainfo.csv, and pairs the rows of two stages by the rules in docs/reports.md.

Those are the rules of PyPTO's pass_compare.py, which is not at hand in CI. A pair that would stop that script raises.
"""

import csv
import json
from collections import defaultdict

import ml_dtypes
import numpy as np

TYPES = {
    "FP32": "f4",
    "FP16": "f2",
    "BF16": ml_dtypes.bfloat16,
    "INT8": "i1",
    "INT16": "i2",
    "INT32": "i4",
    "INT64": "i8",
}
STORES = {"ASSEMBLE", "COPY_OUT"}
COPIES = STORES | {"COPY_IN", "RESHAPE_COPY_IN", "RESHAPE_COPY_OUT", "L0C_RESHAPE_COPY_OUT"}
KINDRED = [
    STORES,
    {"COPY_IN", "VIEW"},
    {"L1_TO_L0A", "VIEW"},
    {"L1_TO_L0B", "VIEW"},
    {"A_MUL_B", "A_MULACC_B"},
]


def numbers(row, column):
    return json.loads(row[column])


def agree(one, other, *columns):
    return all(one[column] == other[column] != "" for column in columns)


def are_kindred(one, other):
    return agree(one, other, ":opcode") or {one[":opcode"], other[":opcode"]} in KINDRED


def box(offset, shape):
    return tuple(slice(start, start + size) for start, size in zip(offset, shape, strict=True))


def lies_within(inner, outer):
    sides = zip(
        *(numbers(row, column) for row in (inner, outer) for column in (":offset", ":validshape")), strict=False
    )
    return all(0 <= start - first <= room - size for start, size, first, room in sides)


def may_pair(late, early, key, both_split):
    if not agree(late, early, ":datatype") or late[":datatype"] not in TYPES:
        return False
    if key == ":rawmagic" and not are_kindred(late, early):
        return False
    if late[":opcode"] in COPIES:
        if both_split:
            return agree(late, early, "OP_ATTR_SYM_OFFSET", ":opcode", "ROOT_CALL:opmagic")
        same_fold = late["OP_ATTR_ATOMIC"] == "False" or agree(late, early, "OP_ATTR_ATOMIC", ":opmagic")
        return same_fold and agree(late, early, "OP_ATTR_SYM_OFFSET") and are_kindred(late, early)
    if both_split:
        return lies_within(late, early) and agree(late, early, "ROOT_CALL:opmagic")
    return (key == ":magic" and agree(late, early, ":validshape")) or lies_within(late, early)


class Metainfo:
    """The file of one rank. `stages` are the names of all the recording's stages."""

    def __init__(self, folder, stages):
        self.folder = folder
        self.stages = stages
        with (folder / "verify_graph_data_metainfo.csv").open(newline="") as file:
            self.rows = list(csv.DictReader(file))
        self.first_with_file = {row["FILENAME"]: row for row in reversed(self.rows)}
        self.by_stage = defaultdict(list)
        for row in self.rows:
            phase = row["PHASE_NAME"]
            self.by_stage[phase.split("_", 2)[2] if phase.startswith("Pass_") else phase].append(row)

    def select(self, stage, opcode):
        return [row for row in self.by_stage[stage] if row[":opcode"] == opcode and row["LOOP_INFO"]]

    def values(self, row, shape=None):
        flat = np.fromfile(self.folder / row["PHASE_NAME"] / row["FILENAME"], TYPES[row[":datatype"]])
        return flat.reshape(shape or numbers(row, ":validshape")).astype(np.float64)

    def pairs(self, late, early):
        """Each row of the later stage that has a partner in the earlier one, with the values of both."""
        place = self.stages.index
        split = place("InferParamIndex")
        key = ":rawmagic" if place(early) < place("ExpandFunction") else ":magic"
        if key == ":magic" and place(early) < split <= place(late):
            key = "ROOT_CALL:rawmagic"
        partners = defaultdict(list)
        for row in self.by_stage[early]:
            column = key
            if key == "ROOT_CALL:rawmagic":
                column = "INPUT:rawmagic" if row[":opcode"] == "COPY_IN" else ":rawmagic"
            if row["LOOP_INFO"] and row[column]:
                partners[row["PATH_FUNC:func_magicname"], row["LOOP_INFO"], row[column]].append(row)
        for row in self.by_stage[late]:
            for partner in partners[row["PATH_FUNC:func_magicname"], row["LOOP_INFO"], row[key]]:
                if key == "ROOT_CALL:rawmagic" and row[":opcode"] == "COPY_IN" != partner[":opcode"]:
                    continue
                if may_pair(row, partner, key, place(early) >= split):
                    yield row, *self.compared_values(row, partner, key)
                    break

    def compared_values(self, late, early, key):
        if late[":opcode"] in STORES:
            stored = numbers(self.first_with_file[late["INPUT:FILENAMES"]], ":validshape")
            part = box(numbers(late, "OP_ATTR_SYM_OFFSET"), stored)
            return [self.values(row, numbers(late, ":rawshape"))[part].reshape(stored) for row in (late, early)]
        got, want = self.values(late), self.values(early)
        if key == ":magic" and got.shape == want.shape:
            return got, want
        within = np.subtract(numbers(late, ":offset"), numbers(early, ":offset"))
        return got, want[box(within, got.shape)].reshape(got.shape)

    def compare(self, late, early, tolerance=1e-3):
        """The rows that pass, and those that fail. Unlike the script, it takes equal infinities for equal."""
        passed, failed = [], []
        for row, got, want in self.pairs(late, early):
            (passed if np.allclose(got, want, tolerance, tolerance) else failed).append(row)
        return passed, failed
