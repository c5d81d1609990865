"""The files of one batch, and a cache of their checksums that spares reading them again."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.core.files import digest, read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.ingest.sources import DataFile, Unpacker, natural_order

MAX_CACHED_FILES = 1000
# Smaller files are always read again, because that is quick and safer than trusting timestamps.
MIN_CACHED_BYTES = 1 << 20
# For each delivered file, the name, format and checksum of the files in it.
CACHE_SHAPE = TypeAdapter(dict[str, list[tuple[str, str | None, str]]])


def signature(path: Path) -> str:
    """A value that changes with the file. It includes ctime, which a copy cannot preserve."""
    status = path.stat()
    return digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Delivery:
    def __init__(self, home: Home, source: Path, paths: Mapping[str, Path]) -> None:
        self.source, self.paths = source, paths
        self.signatures = {name: signature(path) for name, path in paths.items()}
        self.cache_path = home.state / "checksums.json"
        self.unpacked: dict[str, list[DataFile]] = {}

    def unpack(self, folder: Path, seen: Collection[str]) -> list[DataFile]:
        """List the data files in name order. An archive known to be all `seen` stays closed."""
        try:
            cache = CACHE_SHAPE.validate_python(read_record(self.cache_path))
        except ValidationError:
            cache = {}

        def contents(name: str) -> list[DataFile]:
            known = [DataFile(*each) for each in cache.get(self.signatures[name] + name, [])]
            if name not in self.unpacked:
                if known and all(file.checksum in seen for file in known if file.format):
                    return known
                path = self.paths[name]
                self.unpacked[name] = list(Unpacker(path, folder).unpack(name, path))
            return self.unpacked[name]

        found = dict(zip(self.paths, parallel_map(contents, self.paths), strict=True))
        self.require_unchanged()
        cache |= {
            self.signatures[name] + name: [(f.name, f.format, f.checksum) for f in files]
            for name, files in found.items()
            if self.paths[name].stat().st_size >= MIN_CACHED_BYTES
        }
        write_json(self.cache_path, dict(list(cache.items())[-MAX_CACHED_FILES:]))
        everything = (file for files in found.values() for file in files)
        return sorted(everything, key=lambda file: natural_order(file.name))

    def require_unchanged(self) -> None:
        for name, path in self.paths.items():
            if not path.exists() or signature(path) != self.signatures[name]:
                cause = f"{name} changed while it was being read, so nothing was taken."
                raise Unavailable(cause, "Run again when it is complete.")
