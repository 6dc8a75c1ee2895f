"""The record of which files in a folder are ours, so that a later run replaces those and no others."""

import json
from pathlib import Path

from forebear._files import digest, keep_aside
from forebear.errors import ForebearError

MANIFEST = ".forebear.json"


def our_files(folder: Path) -> dict[str, dict[str, str]]:
    """The entries of the files that earlier runs wrote in ``folder``, and that nobody has changed since."""
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["files"]
        return {
            file.name: listed[file.name]
            for file in folder.iterdir()
            if file.name in listed and file.is_file() and digest(file) == listed[file.name]["sha256"]
        }
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def check_same_command(folder: Path, command: str) -> None:
    """Refuse a folder that holds another command's results, since some of their names are the same."""
    for entry in our_files(folder).values():
        if (other := entry.get("command")) != command:
            whose = f"'forebear {other}'" if other else "another analysis"
            raise ForebearError(
                f"{folder} holds the results of {whose}, which these would overwrite. Choose another folder."
            )


def prepare_to_replace(folder: Path, scratch: Path, command: str) -> list[Path]:
    """Record the new files in ``scratch``, and return the earlier ones that they make stale.

    Any other file that a new one would overwrite is kept under another name.
    """
    check_same_command(folder, command)
    ours = our_files(folder)
    new = {file.name: {"command": command, "sha256": digest(file)} for file in scratch.iterdir()}
    in_the_way = [folder / name for name in sorted(new.keys() - ours.keys()) if (folder / name).exists()]
    for file in in_the_way:
        if file.is_dir():
            raise ForebearError(f"Cannot write {file}, which is a folder. Move it, or write elsewhere.")
    stale = ours.keys() - new.keys()
    record = json.dumps({"format_version": 1, "files": new}, indent=1, sort_keys=True)
    (scratch / MANIFEST).write_text(record, encoding="utf-8")
    for file in in_the_way:
        if digest(file) != new[file.name]["sha256"]:
            keep_aside(file, "is not as forebear left it")
    return [folder / name for name in stale]
