"""The files of one batch, and a memory of their checksums that makes a repeat instant."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.core.files import digest, read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.ingest.sources import DataFile, Unpacker, natural_order

REMEMBERED_FILES = 1000
# Smaller files are read again faster than it is worth trusting their timestamps.
REMEMBER_FROM_BYTES = 1 << 20
# For each delivered file, the name, format and checksum of the files in it.
CACHE_SHAPE = TypeAdapter(dict[str, list[tuple[str, str | None, str]]])


def stamp(path: Path) -> str:
    """Changes when the file does. Unlike the modified time, the changed time cannot be set."""
    status = path.stat()
    return digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Delivery:
    def __init__(self, home: Home, source: Path, paths: Mapping[str, Path]) -> None:
        self.source, self.paths = source, paths
        self.stamps = {name: stamp(path) for name, path in paths.items()}
        self.memory = home.state / "checksums.json"
        self.unpacked: dict[str, list[DataFile]] = {}

    def unpack(self, folder: Path, seen: Collection[str]) -> list[DataFile]:
        """The plain files in name order. An archive of only `seen` checksums is not opened."""
        try:
            remembered = CACHE_SHAPE.validate_python(read_record(self.memory))
        except ValidationError:
            remembered = {}

        def contents(name: str) -> list[DataFile]:
            known = [DataFile(*each) for each in remembered.get(self.stamps[name] + name, [])]
            if name not in self.unpacked:
                if known and all(file.checksum in seen for file in known if file.format):
                    return known
                path = self.paths[name]
                self.unpacked[name] = list(Unpacker(path, folder).unpack(name, path))
            return self.unpacked[name]

        found = dict(zip(self.paths, parallel_map(contents, self.paths), strict=True))
        self.require_unchanged()
        remembered |= {
            self.stamps[name] + name: [(file.name, file.format, file.checksum) for file in files]
            for name, files in found.items()
            if self.paths[name].stat().st_size >= REMEMBER_FROM_BYTES
        }
        write_json(self.memory, dict(list(remembered.items())[-REMEMBERED_FILES:]))
        everything = (file for files in found.values() for file in files)
        return sorted(everything, key=lambda file: natural_order(file.name))

    def require_unchanged(self) -> None:
        for name, path in self.paths.items():
            if not path.exists() or stamp(path) != self.stamps[name]:
                cause = f"{name} changed while it was being read, so nothing was taken."
                raise Unavailable(cause, "Run again when it is complete.")
