"""A folder's list of sizes and checksums, by which damage to its files is found."""

from pathlib import Path

from yelp_pipeline.core.files import MAX_COPY_BYTES, atomic_write, checksum, read_record, write_json
from yelp_pipeline.core.parallel import parallel_map

CHECKSUMS = ".checksums.json"

_known: dict[tuple[int, ...], str] = {}


def write_checksums(folder: Path) -> None:
    files = [path for path in sorted(folder.rglob("[!.]*")) if path.is_file()]
    listed = {
        str(path.relative_to(folder)): [path.stat().st_size, found]
        for path, found in zip(files, parallel_map(known_checksum, files), strict=True)
    }
    write_json(folder / CHECKSUMS, {"files": listed})


def known_checksum(path: Path) -> str:
    """The checksum, without reading a large file that this process has read under another name."""
    return _known.get(_identity(path)) or _read_checksum(path)


def _read_checksum(path: Path) -> str:
    found = checksum(path)
    if path.stat().st_size > MAX_COPY_BYTES:
        _known[_identity(path)] = found
    return found


def _identity(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


def link_duplicates(folder: Path, earlier: Path | None) -> None:
    """Store once each large file that the folder has twice, or that the `earlier` one has too."""
    originals: dict[str, Path] = {}
    for each in filter(None, (earlier, folder)):
        for name, (size, found) in (read_checksums(each) or {}).items():
            path, original = each / name, originals.setdefault(found, each / name)
            is_duplicate = each == folder and size > MAX_COPY_BYTES and original.is_file()
            if is_duplicate and not path.samefile(original) and known_checksum(original) == found:
                with atomic_write(path) as temporary:
                    temporary.hardlink_to(original)


def read_checksums(folder: Path) -> dict[str, list] | None:
    """The size and checksum of each file by its relative path, or None if the list is lost."""
    return read_record(folder / CHECKSUMS).get("files")


def damaged_files(folder: Path, listed: dict[str, list], quick: bool = False) -> list[str]:
    """The listed files that are missing or changed. A quick check compares only known sizes."""

    def is_intact(name: str) -> bool:
        path, (size, expected) = folder / name, listed[name]
        if not path.is_file() or size not in (None, path.stat().st_size):
            return False
        return (quick and size is not None) or _read_checksum(path) == expected

    results = zip(listed, parallel_map(is_intact, listed), strict=True)
    return [name for name, intact in results if not intact]
