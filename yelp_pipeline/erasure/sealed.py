"""Changing files in a folder that has checksums, such as a release, while it is being read.

The changes are made in a tree of hard links. The changed files and their new checksums then move
into the folder as a redo log, in one rename, and from there each replaces its original.
"""

from pathlib import Path

from yelp_pipeline.core.checksums import CHECKSUMS, read_checksums
from yelp_pipeline.core.files import checksum, remove, sync, write_json

REDO_LOG = ".erasing"


def files_in(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def changed_files(folder: Path, copy: Path) -> list[str]:
    """`copy` is a `link_tree` of the folder, in which files have been replaced by renaming."""
    return [name for name in files_in(copy) if not (copy / name).samefile(folder / name)]


def commit(folder: Path, copy: Path) -> None:
    if not (changed := changed_files(folder, copy)):
        return
    if listed := read_checksums(folder):
        for name in listed.keys() & changed:
            listed[name] = [(copy / name).stat().st_size, checksum(copy / name)]
        write_json(copy / CHECKSUMS, {"files": listed})
    for name in set(files_in(copy)) - {*changed, CHECKSUMS}:
        remove(copy / name)
    copy.rename(folder / REDO_LOG)
    sync(folder)
    replay(folder)


def replay(folder: Path) -> None:
    """Complete a commit, if one was cut short."""
    for name in files_in(folder / REDO_LOG):
        (folder / REDO_LOG / name).replace(folder / name)
    remove(folder / REDO_LOG)
