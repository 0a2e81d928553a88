"""Makes mutants of a Triton recording, by editing the text of its kernels' first stage."""

import json
import re
import shutil
from dataclasses import dataclass

ADDPTR = re.compile(r'^(\s*)(%[\w.]+) = "tt\.addptr"\(([^,]+), [^)]+\).*: \((.+), ((?:tensor<[\dx]+)?i\d+>?)\) -> .*')
CONDITION = re.compile(r'^(\s*"scf\.condition"\()%[\w.#]+')


def replacing(pattern, replacement):
    return lambda line: re.sub(pattern, replacement, line) if re.search(pattern, line) else None


def drop_wait(line):
    """The loop ends after one look."""
    if not CONDITION.match(line):
        return replacing(r"@!?%\w+ bra (\w+);(?!.*\1:)", "")(line)
    return '%mutant = "arith.constant"() <{value = false}> : () -> i1\n' + CONDITION.sub(r"\1%mutant", line)


def shift_offset(line):
    """The pointers move on by one element."""
    if not (found := ADDPTR.match(line)):
        return None
    _, result, _, pointers, offsets = found.groups()
    one = f"dense<1> : {offsets}" if offsets.startswith("tensor") else f"1 : {offsets}"
    return "\n".join(
        [
            line.replace(result, "%unshifted", 1),
            f'%mutant = "arith.constant"() <{{value = {one}}}> : () -> {offsets}',
            f'{result} = "tt.addptr"(%unshifted, %mutant) : ({pointers}, {offsets}) -> {pointers}',
        ]
    )


EDITS = {
    "drop_wait": drop_wait,
    "drop_barrier": replacing(r'^\s*"ttg\.barrier".*', ""),
    "weaken_order": replacing(r"sem = [234] : i32", "sem = 1 : i32"),
    "weaken_ptx_order": replacing(r"\.(release|acquire)\b", ".relaxed"),
    "weaken_scope": replacing(r"scope = 3 : i32", "scope = 1 : i32"),
    "weaken_ptx_scope": replacing(r"\.sys\b(?=[\w.]*\.cas)", ".gpu"),
    "shift_offset": shift_offset,
}


@dataclass(frozen=True)
class Mutant:
    kernel: str
    edit: str
    number: int  # among the lines of the kernel that the edit fits

    @property
    def name(self):
        return f"{self.kernel}.{self.edit}.{self.number}"


def edited(text, edit):
    """Each text that the edit makes of this one."""
    lines = text.splitlines()
    changes = [(at, EDITS[edit](line)) for at, line in enumerate(lines)]
    return ["\n".join([*lines[:at], new, *lines[at + 1 :]]) for at, new in changes if new is not None]


def write_mutants(recording, folder):
    """Writes each as a recording in `folder`. A mutant has the same edit in every rank's copy of one kernel."""
    files = {}
    for kernel in json.loads((recording / "triton.json").read_text())["kernels"]:
        files.setdefault(kernel["name"], set()).add(kernel["stages"][0])
    mutants = []
    for kernel, paths in files.items():
        for edit in EDITS:
            texts = {path: edited((recording / path).read_text(), edit) for path in paths}
            for number in range(min(map(len, texts.values()))):
                mutants.append(Mutant(kernel, edit, number))
                copy = shutil.copytree(recording, folder / mutants[-1].name)
                for path in paths:
                    (copy / path).write_text(texts[path][number])
    return mutants
