"""Turns recordings into seeds for recording_fuzzer: python recording_seeds.py SEED_FOLDER RECORDING..."""

import json
import sys
from pathlib import Path

# A stage's name decides which checks apply to it.
STAGES = [
    "ExpandFunction",
    "GraphPartition",
    "PreGraphProcess",
    "SubgraphToFunction",
    "AddAlloc",
    "OoOSchedule",
    "InsertSync",
    "CodegenPreproc",
]
MAX_BYTES = 80_000
UNREAD = {"kind", "life_range", "nodetype", "static", "subfunc_param", "tile"}


def trimmed(members: dict) -> dict:
    """Mutations of what the importer never reads would be wasted."""
    unread = UNREAD - {"tile"} if "view" in members else UNREAD
    if members.get("ooperands"):
        unread = unread | {"sync_queue"}
    return {
        key: value
        for key, value in members.items()
        if key == "_total_subgraph_count" or (key not in unread and not key.startswith("_"))
    }


def typed_names(folder: Path, manifest: dict) -> dict[str, str]:
    data = (folder / manifest["data"][0]).read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    inputs = {argument["name"]: header[f"input/{argument['name']}"] for argument in manifest["arguments"]}
    return {name: " ".join([name, it["dtype"].lower(), *map(str, it["shape"])]) for name, it in inputs.items()}


def write_seeds(folder: Path, target: Path) -> None:
    manifest = json.loads((folder / "recording.json").read_text())
    names = typed_names(folder, manifest)
    arguments = [{**argument, "name": names[argument["name"]]} for argument in manifest["arguments"]]
    bodies: dict = {}
    first: dict = {}
    for index, stage in enumerate(manifest["stages"]):
        bodies.update(json.loads((folder / stage["file"]).read_text(), object_hook=trimmed))
        first = first or dict(bodies)
        if index > 0 and stage["name"] not in STAGES:
            continue
        # A later stage is read against the first, so its seed has both.
        stages, contents = ([manifest["stages"][0], stage], [first, bodies]) if index > 0 else ([stage], [bodies])
        parts = [{**manifest, "arguments": arguments, "stages": stages}, *contents]
        text = "\n".join(json.dumps(part, separators=(",", ":")) for part in parts)
        for name, typed in names.items():
            text = text.replace(f'"ARG_{name}"', f'"ARG_{typed}"')
        if len(text) <= MAX_BYTES:
            (target / f"{folder.name}-{stage['name']}").write_text(text)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for recording in sys.argv[2:]:
        write_seeds(Path(recording), Path(sys.argv[1]))
