"""Turns recordings into seeds for recording_fuzzer: python recording_seeds.py SEED_FOLDER RECORDING..."""

import json
import sys
from itertools import combinations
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


def in_place(manifest: dict) -> dict | None:
    """With an argument that is the same tensor as an earlier one, if two have one type and shape."""
    for first, second in combinations(manifest["arguments"], 2):
        if first["name"].split()[1:] == second["name"].split()[1:]:
            alias = {**second, "same_as": first["name"]}
            return {**manifest, "arguments": [alias if each is second else each for each in manifest["arguments"]]}
    return None


def with_variants(manifest: dict) -> dict | None:
    """With the even and the odd ranks as two variants of the same kernel, if it has several ranks."""
    if manifest["ranks"] < 2:
        return None
    own = {key: manifest[key] for key in ("kernel", "control", "stages")}
    own["arguments"] = [only(argument, "name", "slots", "format") for argument in manifest["arguments"]]
    return {
        **only(manifest, *(manifest.keys() - {"control", "stages"})),
        "arguments": [only(argument, "name", "tolerance", "unwritten") for argument in manifest["arguments"]],
        "variants": [{"ranks": list(range(first, manifest["ranks"], 2)), **own} for first in (0, 1)],
    }


def only(members: dict, *keys: str) -> dict:
    return {key: value for key, value in members.items() if key in keys}


def write_seeds(folder: Path, target: Path) -> None:
    """The recording must have no variants."""
    manifest = json.loads((folder / "recording.json").read_text())
    names = typed_names(folder, manifest)
    arguments = [{**argument, "name": names[argument["name"]]} for argument in manifest["arguments"]]
    for argument in arguments:
        if "same_as" in argument:
            argument["same_as"] = names[argument["same_as"]]
    bodies: dict = {}
    first: dict = {}
    for index, stage in enumerate(manifest["stages"]):
        if "file" not in stage:
            continue
        bodies.update(json.loads((folder / stage["file"]).read_text(), object_hook=trimmed))
        first = first or dict(bodies)
        if index > 0 and stage["name"] not in STAGES:
            continue
        # A later stage is read against the first, so its seed has both.
        contents = [first, bodies] if index > 0 else [first]
        stages = [{"name": each["name"]} for each in manifest["stages"][: index + 1]]
        stages[0]["file"], stages[-1]["file"] = "1", str(len(contents))
        plain = {**manifest, "arguments": arguments, "stages": [each for each in stages if "file" in each]}
        newer = {**plain, "version": 2, "stages": stages, "later_data": [manifest["data"]]}
        forms = {"": plain, "-skipping": newer, "-in-place": in_place(newer), "-variants": with_variants(newer)}
        for suffix, form in forms.items():
            text = "\n".join(json.dumps(part, separators=(",", ":")) for part in [form, *contents])
            for name, typed in names.items():
                text = text.replace(f'"ARG_{name}"', f'"ARG_{typed}"')
            if form and len(text) <= MAX_BYTES:
                (target / f"{folder.name}-{stage['name']}{suffix}").write_text(text)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for recording in sys.argv[2:]:
        write_seeds(Path(recording), Path(sys.argv[1]))
