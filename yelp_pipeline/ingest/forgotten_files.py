"""Rewriting delivered files without forgotten users' rows, each in its own format."""

import codecs
import csv
import gzip
import io
import shutil
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest.forgotten_rows import RowEraser
from yelp_pipeline.ingest.formats import HEAD_BYTES, format_of
from yelp_pipeline.ingest.readers import MAX_LINE_BYTES
from yelp_pipeline.ingest.sources import (
    ALWAYS_ALLOWED_BYTES,
    ARCHIVE_ERRORS,
    ARCHIVES,
    MAX_DEPTH,
    MAX_EXPANSION,
    partitions_of,
    tar_members,
    zip_members,
)

UNREADABLE = (*ARCHIVE_ERRORS, csv.Error, pa.ArrowException, OSError, OverflowError, ValueError)
GZIP_START = b"\x1f\x8b"
SNIFFED_BYTES = 1 << 20


class FileEraser:
    def __init__(self, rows: RowEraser, home: Home) -> None:
        self.rows, self.home, self.bytes_left = rows, home, 0

    def erase(self, paths: Iterable[Path]) -> list[Path]:
        """Replace the files that hold their rows, and return those that cannot be read."""
        unreadable = []
        for path in paths:
            self.bytes_left = max(MAX_EXPANSION * path.stat().st_size, ALWAYS_ALLOWED_BYTES)
            try:
                self._erase(path.as_posix(), path, 0)
            except UNREADABLE as error:
                # A fault of the machine has a number, unlike Arrow's for a damaged file.
                if getattr(error, "errno", None) or isinstance(error, MemoryError):
                    raise
                unreadable.append(path)
        return unreadable

    def _erase(self, name: str, path: Path, depth: int) -> bool:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        # A file whose suffix ingest passes over may still hold rows.
        kind = format_of(name, head) or format_of("unnamed", head)
        with self.home.temporary_folder() as folder:
            copy = folder / "copy"
            if self.rows.is_theirs(partitions_of(name)):
                copy.touch()
                changed = bool(head)
            elif kind in ARCHIVES:
                changed = self._archive(name, path, str(kind), copy, depth)
            elif kind == "parquet":
                changed = self._parquet(path, copy)
            else:
                changed = self._text(path, head, kind == "csv", copy)
            if changed:
                with atomic_write(path) as temporary:
                    shutil.move(copy, temporary)
                    shutil.copymode(path, temporary)
        return changed

    def _archive(self, name: str, path: Path, kind: str, copy: Path, depth: int) -> bool:
        if depth == MAX_DEPTH:
            raise RuntimeError("The archives are nested too deep.")
        members, changed = [], False
        for index, (inner, stream) in enumerate(archive_members(name, path, kind)):
            with (member := copy.with_name(str(index))).open("wb") as file:
                while chunk := stream.read(SNIFFED_BYTES):
                    self.bytes_left -= file.write(chunk)
                    if self.bytes_left < 0:
                        raise RuntimeError("The archive unpacks to too much.")
            changed |= self._erase(inner, member, depth + 1)
            members.append((inner, member))
        if changed:
            write_archive(members, kind, path, copy)
        return changed

    def _parquet(self, path: Path, copy: Path) -> bool:
        changed = False
        with pq.ParquetFile(path) as source, pq.ParquetWriter(copy, source.schema_arrow) as target:
            for batch in source.iter_batches():
                kept = self.rows.value(rows := batch.to_pylist())
                changed |= kept != rows
                target.write(batch if kept == rows else pa.Table.from_pylist(kept, batch.schema))
        return changed

    def _text(self, path: Path, head: bytes, is_csv: bool, copy: Path) -> bool:
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding, errors = ("utf-16", "strict") if is_wide else ("utf-8", "surrogateescape")
        changed = False
        with (
            path.open(encoding=encoding, errors=errors, newline="") as source,
            copy.open("w", encoding=encoding, errors=errors, newline="") as target,
        ):
            pairs = ((each, self.rows.text(each)) for each in json_records(source))
            for record, kept in self._csv_records(source) if is_csv else pairs:
                changed |= kept != record
                target.write(kept)
        return changed

    def _csv_records(self, source: IO[str]) -> Iterator[tuple[str, str]]:
        """Each record as it is written, and as it is to be kept."""
        csv.field_size_limit(MAX_LINE_BYTES)
        dialect, lines = csv_dialect(source), []
        reader = csv.reader((lines.append(line) or line for line in source), **dialect)  # type: ignore[func-returns-value]
        header = [name.lstrip("\ufeff") for name in next(reader, [])]
        yield "".join(lines), "".join(lines)
        lines.clear()
        for values in reader:
            record, row = "".join(lines), dict(zip(header, values, strict=False))
            lines.clear()
            if len(values) != len(header):
                yield record, self.rows.unparsed(record)
            elif (kept := self.rows.value(row)) is None or kept == row:
                yield record, record if kept else ""
            else:
                written = csv.writer(buffer := io.StringIO(), lineterminator="\n", **dialect)
                written.writerow(kept[name] for name in header)
                yield record, buffer.getvalue()


def json_records(source: IO[str]) -> Iterator[str]:
    """A whole array, or else the lines, with those that continue an object joined to it."""
    record = source.readline()
    if record.lstrip("\ufeff \t").startswith("["):
        record += source.read()
    for line in source:
        if line.startswith("{") or not record.lstrip("\ufeff").startswith("{") or is_whole(record):
            yield record
            record = ""
        record += line
    yield record


def is_whole(record: str) -> bool:
    """The closing brace of an indented object does not count."""
    last = record[record.rfind("\n", 0, -1) + 1 :]
    return last.rstrip().endswith("}") and not last[0].isspace()


def csv_dialect(source: IO[str]) -> dict:
    """The delimiter, and the escape with which more of the first rows have the header's length."""
    sample = source.readlines(SNIFFED_BYTES)
    source.seek(0)
    delimiter = max(",;\t|", key="".join(sample[:1]).count)

    def whole_rows(dialect: dict) -> int:
        lengths = [len(row) for row in csv.reader(sample, **dialect)]
        return lengths.count(lengths[0]) - len(lengths) if lengths else 0

    return max(({"delimiter": delimiter, "escapechar": c} for c in (None, "\\")), key=whole_rows)


def archive_members(name: str, path: Path, kind: str) -> Iterator[tuple[str, IO[bytes]]]:
    if kind == "gzip":
        with gzip.open(path) as stream:
            yield Path(name).stem, stream  # type: ignore[misc]
    else:
        yield from zip_members(path) if kind == "zip" else tar_members(path)


def write_archive(members: list[tuple[str, Path]], kind: str, original: Path, copy: Path) -> None:
    if kind == "gzip":
        with members[0][1].open("rb") as source, gzip.open(copy, "wb", 1) as target:
            shutil.copyfileobj(source, target)
    elif kind == "zip":
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            for name, path in members:
                zipped.write(path, name)
    else:
        with original.open("rb") as file:
            is_gzip = file.read(2) == GZIP_START
        with (
            tarfile.open(copy, "w:gz", compresslevel=1)
            if is_gzip
            else tarfile.open(copy, "w") as tar
        ):
            for name, path in members:
                tar.add(path, name)
