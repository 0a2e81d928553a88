"""Checks the rules that keep the folders under src/ apart.

1. A folder includes only the folders that src/CMakeLists.txt lets it use.
2. The inside of a front end is private to it and to the source files directly in src/frontend.
3. `trace` and `check` reach no MPI, so the analysis is a pure function that any process can run.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

SOURCE = Path(__file__).resolve().parent.parent / "src"
WITHOUT_MPI = ("trace", "check")
MPI_LIBRARIES = ("MPI::", "HDF5::")  # the parallel HDF5 brings MPI with it
MPI_HEADERS = ("mpi.h", "hdf5.h", "flowverify/flowverify.h")


@dataclass(frozen=True)
class Folder:
    reaches: set[str]  # itself, and every folder that it may include
    links: list[str]


@dataclass(frozen=True)
class Include:
    file: PurePosixPath  # relative to src/
    line: int
    header: PurePosixPath


def read_folders(source: Path) -> dict[str, Folder]:
    """A folder can use only those that are listed before it."""
    folders: dict[str, Folder] = {}
    pattern = r"^flowverify_module\((\w+)(?:\s+USES([a-z_\s]+?))?(?:\s+LINKS([^)]+))?\)"
    for name, uses, links in re.findall(pattern, (source / "CMakeLists.txt").read_text(), re.MULTILINE):
        folders[name] = Folder({name}.union(*(folders[used].reaches for used in uses.split())), links.split())
    return folders


def read_includes(source: Path) -> Iterator[Include]:
    for path in sorted([*source.rglob("*.h"), *source.rglob("*.cpp")]):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if included := re.match(r'\s*#\s*include\s*["<]([^">]+)', line):
                yield Include(PurePosixPath(path.relative_to(source)), number, PurePosixPath(included[1]))


def front_end_of(path: PurePosixPath) -> str | None:
    return path.parts[1] if len(path.parts) > 2 and path.parts[0] == "frontend" else None


def objection_to(include: Include, folders: dict[str, Folder]) -> str | None:
    folder, target = include.file.parts[0], str(include.header.parent).split("/")[0]
    if ".." in include.header.parts or (target in folders and target not in folders[folder].reaches):
        return f"{folder} may not include {include.header}"

    front_end = front_end_of(include.header)
    # A header directly in src/frontend would pass what it includes on to every other folder.
    is_behind_interface = str(include.file.parent) == "frontend" and include.file.suffix == ".cpp"
    if front_end is not None and front_end != front_end_of(include.file) and not is_behind_interface:
        return f"{include.header} is private to its front end; use frontend/front_end.h"

    for pure in WITHOUT_MPI:
        if folder in folders[pure].reaches and str(include.header) in MPI_HEADERS:
            return f"{pure} must reach no MPI, but {folder} includes {include.header}"
    return None


def faults_in(source: Path) -> Iterator[str]:
    folders = read_folders(source)
    for pure in WITHOUT_MPI:
        for reached in sorted(folders[pure].reaches):
            for library in folders[reached].links:
                if library.startswith(MPI_LIBRARIES):
                    yield f"{source / 'CMakeLists.txt'}: {pure} must reach no MPI, but {reached} links {library}"
    for include in read_includes(source):
        if objection := objection_to(include, folders):
            yield f"{source / include.file}:{include.line}: {objection}"


def main() -> int:
    faults = list(faults_in(SOURCE))
    print("\n".join(faults) or "includes point one way")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
