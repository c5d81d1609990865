"""The files of an installed package, found without importing it."""

from importlib.util import find_spec
from pathlib import Path


def top_level(import_path: str) -> str:
    return import_path.partition(":")[0].partition(".")[0]


def package_files(import_path: str) -> dict[str, Path]:
    """The files of the path's top-level package or module, by their names in an archive.

    Hidden files and caches are left out. It is empty if the package is not installed.
    """
    spec = find_spec(top_level(import_path))
    if spec is None:
        return {}
    if spec.submodule_search_locations is None:
        module = Path(spec.origin or "")
        return {module.name: module} if module.is_file() else {}
    return {
        f"{spec.name}/{name}": folder / name
        for folder in map(Path, spec.submodule_search_locations)
        for name in sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }
