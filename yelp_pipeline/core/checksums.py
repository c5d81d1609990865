"""A folder's list of sizes and checksums, by which damage to its files is found."""

from pathlib import Path

from yelp_pipeline.core.files import checksum, read_record, write_json
from yelp_pipeline.core.parallel import parallel_map

CHECKSUMS = ".checksums.json"


def write_checksums(folder: Path) -> None:
    files = [path for path in sorted(folder.rglob("[!.]*")) if path.is_file()]
    listed = {
        str(path.relative_to(folder)): [path.stat().st_size, found]
        for path, found in zip(files, parallel_map(checksum, files), strict=True)
    }
    write_json(folder / CHECKSUMS, {"files": listed})


def read_checksums(folder: Path) -> dict[str, list] | None:
    """The size and checksum of each file by its relative path, or None if the list is lost."""
    return read_record(folder / CHECKSUMS).get("files")


def damaged_files(folder: Path, listed: dict[str, list], quick: bool = False) -> list[str]:
    """The listed files that are missing or changed. A quick check compares only known sizes."""

    def is_intact(name: str) -> bool:
        path, (size, expected) = folder / name, listed[name]
        if not path.is_file() or size not in (None, path.stat().st_size):
            return False
        return (quick and size is not None) or checksum(path) == expected

    results = zip(listed, parallel_map(is_intact, listed), strict=True)
    return [name for name, intact in results if not intact]
