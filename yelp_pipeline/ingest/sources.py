"""Finds the data files under a path, and unpacks any archives and gzip files among them."""

import gzip
import re
import tarfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from yelp_pipeline.core.files import checksum, digest
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.formats import CHUNK_BYTES, HEAD_BYTES, as_plain_csv, as_utf8, format_of

FIX_SOURCE = "Give the Yelp zip or tar, a folder of its files, or one file."
ARCHIVES = ("zip", "tar", "gzip")
# The official download nests two archives, has about 20 members, and unpacks to twice its size.
MAX_DEPTH = 4
MAX_MEMBERS = 10_000
MAX_EXPANSION = 100
ALWAYS_ALLOWED_BYTES = 64 << 20
# The same bytes under another value of these are other rows. Under another date they are a repeat.
ROW_PARTITIONS = ("business_id", "user_id", "is_open", "stars", "state", "city")
NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
ARCHIVE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    UnicodeError,
    RuntimeError,  # zipfile raises this for a password or an unknown compression method.
)


@dataclass(frozen=True)
class DataFile:
    name: str
    """As the user knows it, such as `Yelp-JSON.zip/Yelp JSON/yelp_dataset.tar/review.json`."""
    format: str | None = None
    """None for a file that is not data, such as the terms of use."""
    checksum: str = ""
    path: Path = Path()


def partitions_of(name: str) -> dict[str, str | None]:
    """The columns that Hive partitioning moved into folder names, as in `state=PA/0.parquet`.

    DuckDB's own option would also read the folders above the source, and none in an archive.
    """
    pairs = (folder.partition("=") for folder in PurePosixPath(name).parts[:-1])
    return {
        unquote(key): None if value in NULL_PARTITIONS else unquote(value)
        for key, equals, value in pairs
        if equals
    }


def identity(name: str, path: Path, head: bytes) -> str:
    """The checksum, together with the values that the file has only in its folders' names."""
    partitions = partitions_of(name).items()
    moved = {key: v for key, v in partitions if key in ROW_PARTITIONS and key.encode() not in head}
    return digest(checksum(path), moved) if moved else checksum(path)


def is_system_file(name: str) -> bool:
    """Whether it is a hidden file, or one that a file manager or an editor leaves behind."""
    parts = (part for part in PurePosixPath(name).parts if part != "..")
    return any(part.startswith((".", "__MACOSX", "~$")) for part in parts)


def natural_order(name: str) -> list[str]:
    """A sort key that puts part 2 before part 10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]


def list_source(source: Path, home: Path) -> dict[str, Path]:
    """The files of a file or folder, by name. A home inside the folder is no part of it."""
    if source.is_file():
        return {source.name: source}
    if not source.is_dir():
        raise Refused(f"There is no file or folder at {source}.", FIX_SOURCE)
    holds_home = home.resolve().is_relative_to(source.resolve())
    return {
        name: path
        for path in source.rglob("*")
        if not is_system_file(name := path.relative_to(source).as_posix())
        and path.is_file()
        and not (holds_home and path.resolve().is_relative_to(home.resolve()))
    }


class Unpacker:
    """Unpacks one delivered file into `folder`, under random names and within the size limits."""

    def __init__(self, delivered: Path, folder: Path) -> None:
        self.folder = folder
        self.bytes_left = max(MAX_EXPANSION * delivered.stat().st_size, ALWAYS_ALLOWED_BYTES)
        self.members_left = MAX_MEMBERS

    def unpack(self, name: str, path: Path, depth: int = 0) -> Iterator[DataFile]:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        kind = format_of(name, head)
        if kind is None:
            yield DataFile(name)
        elif kind in ARCHIVES:
            yield from self.open_archive(name, path, kind, depth)
        else:
            readable = path if kind == "parquet" else as_utf8(name, path, head, self.new_path())
            if kind == "csv":
                readable = as_plain_csv(readable, self.new_path())
            yield DataFile(name, kind, identity(name, path, head), readable)

    def new_path(self) -> Path:
        return self.folder / uuid.uuid4().hex

    def open_archive(self, name: str, path: Path, kind: str, depth: int) -> Iterator[DataFile]:
        if depth == MAX_DEPTH:
            cause = f"{name} has archives nested more than {MAX_DEPTH} deep."
            raise Refused(cause, "Unpack the outer ones first.")
        try:
            for inner, stream in self.members(name, path, kind):
                if format_of(inner, stream.peek(HEAD_BYTES)) is None:
                    yield DataFile(inner)
                else:
                    yield from self.unpack(inner, self.save(inner, stream), depth + 1)
        except ARCHIVE_ERRORS as error:
            cause = f"{name} is cut short, damaged or not a {kind} file: {error}."
            raise Refused(cause, "Download or copy it again.") from error
        if depth:
            path.unlink()

    def members(self, name: str, path: Path, kind: str) -> Iterator[tuple[str, Any]]:
        if kind == "gzip":
            # DuckDB reads gzip too, but on one thread and without checking its checksum.
            with gzip.open(path) as stream:
                yield re.sub(r"(?i)\.gz(ip)?(?!.*\.gz|.*/)", "", name), stream
            return
        for inner, member in zip_members(path) if kind == "zip" else tar_members(path):
            self.members_left -= 1
            if self.members_left < 0:
                raise Refused(f"{name} holds more than {MAX_MEMBERS:,} files.", "Unpack it first.")
            if not is_system_file(inner):
                yield f"{name}/{PurePosixPath(inner)}", member

    def save(self, name: str, stream: IO[bytes]) -> Path:
        path = self.new_path()
        with path.open("wb") as file:
            while chunk := stream.read(CHUNK_BYTES):
                self.bytes_left -= file.write(chunk)
                if self.bytes_left < 0:
                    cause = f"{name} unpacks to more than {MAX_EXPANSION} times its archive's size."
                    raise Refused(cause, "If it really is Yelp data, unpack it first.")
        return path


def zip_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                with archive.open(member) as stream:
                    yield member.filename, stream


def tar_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Regular files only. The official tar is really gzip, which `tarfile` sees for itself."""
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, stream
        # `tarfile` misses a truncation between members, and does not read gzip's checksum.
        ending = archive.fileobj.read(CHUNK_BYTES)
        if not ending or any(ending):
            raise tarfile.ReadError("its end marker is missing")
