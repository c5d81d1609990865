"""Tells a file's format from its name and first bytes, and makes text readable for DuckDB."""

import codecs
import re
import shutil
from pathlib import Path, PurePosixPath

from yelp_pipeline.ingest.errors import Refused

FORMATS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".tar", ".tgz"), "tar"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".gz", ".gzip"), "gzip"),
    ".zip": "zip",
}
SIGNATURES = {
    "parquet": rb"PAR1",
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK\x03\x04",
    "tar": rb"(?s).{257}ustar",
    "json": rb'(?s)\W*\{\s*".*_id"',
    "csv": rb'.*(review|user|business)_id"?[,;|\t]',
}
HEAD_BYTES = 512
CHUNK_BYTES = 4 << 20
# A part number, as in `review.json.001`, or the codec that Parquet uses inside the file.
EXTRA_SUFFIX = r"\.((part)?[-_]?\d+|a[a-z])$|(?<=\.parquet)\.(snappy|zstd?|br|brotli|lz4)$"


def format_of(name: str, head: bytes) -> str | None:
    """The format of a file that starts with `head`, or None if it is not data."""
    path = PurePosixPath(re.sub(EXTRA_SUFFIX, "", name.lower()))
    named = "tar" if path.name.endswith(".tar.gz") else FORMATS.get(path.suffix)
    found = next((kind for kind, start in SIGNATURES.items() if re.match(start, head)), None)
    if not path.suffix:
        # Spark and Dask describe their output in files such as `_metadata`.
        return None if path.name.startswith("_") else found
    if named == "gzip" or (named in ("json", "csv") and found in ("gzip", "parquet")):
        return found or named
    return named


def as_utf8(name: str, path: Path, head: bytes, copy: Path) -> Path:
    """The path itself, or `copy` if the text is in UTF-16, as PowerShell writes it."""
    is_marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_marked and b"\0" not in head[:2]:
        return path
    try:
        with path.open(encoding="utf-16") as file, copy.open("w", encoding="utf-8") as target:
            shutil.copyfileobj(file, target, CHUNK_BYTES)
    except UnicodeError as error:
        cause = f"{name} is neither UTF-8, nor whole UTF-16 with a byte-order mark."
        raise Refused(cause, "Save it as UTF-8.") from error
    return copy


def as_plain_csv(path: Path, copy: Path) -> Path:
    """Copy a CSV file with one kind of line end, and without the repeats of its header.

    DuckDB's strict reader fails on mixed line ends, and its lax one drops values. Headers repeat
    in files that were joined with `cat`.
    """
    mark = codecs.BOM_UTF8.decode("latin-1")
    # Latin-1 passes every byte through as it is.
    with path.open(encoding="latin-1") as file, copy.open("w", encoding="latin-1") as target:
        # The header is the first line that is not blank.
        header = next(filter(str.strip, (line.removeprefix(mark) for line in file)), "")
        target.write(header)
        while lines := file.read(CHUNK_BYTES) + file.readline():
            target.write(lines.replace(mark + header, header).replace(header, "\n"))
    return copy
