"""Erasing users from a saved model: their ids, their rows, and the words that only they used.

It goes by the names of the files, so it also serves versions that this code can no longer load.
The weights that all users share stay.
"""

from pathlib import Path

import numpy as np
from pyarrow import feather

from yelp_pipeline.core import sql
from yelp_pipeline.core.arrays import split_keys
from yelp_pipeline.core.files import atomic_write, read_json, write_json
from yelp_pipeline.erasure.subjects import Subjects, is_among
from yelp_pipeline.erasure.tables import TableEraser

ID_TABLES = "user_id.arrow", "facts/users.arrow"
# The arrays that have a row for each user. An outside recommender saves its own in `arrays`.
USER_ROWS = "authors/*.npy", "users.npy", "written.npy", "user_bias.npy", "arrays/*.npy"
CSR_ENTRIES = "business", "businesses", "age", "stars", "reviews", "friend"
TOP_WORDS = "top_words.json"


def erase_model(folder: Path, subjects: Subjects) -> None:
    erase_words(folder, subjects)
    for path in filter(Path.exists, (folder / name for name in ID_TABLES)):
        table = feather.read_table(path, memory_map=True)
        # An old version may know a user who is no longer anywhere else.
        found = subjects.forgotten.find(
            sql.connect().register("known", table), "SELECT user_id FROM known"
        )
        users = np.flatnonzero(is_among(table["user_id"], found))
        if len(users):
            erase_rows(folder, users, len(table))
        tables = TableEraser({*found}, users.tolist(), set(), dish_words(folder, subjects))
        for each in sorted(folder.rglob("*.arrow")):
            tables.erase(each)


def dish_words(folder: Path, subjects: Subjects) -> set[str]:
    catalogues = map(feather.read_table, folder.rglob("catalogue.arrow"))
    return subjects.own_words_in(
        each for table in catalogues for each in table["standing"].to_pylist()
    )


def erase_words(folder: Path, subjects: Subjects) -> None:
    """A word's place in a vocabulary stays, without its spelling."""
    for path in folder.rglob("*.npz"):
        with np.load(path) as stored:
            arrays = dict(stored)
        words = arrays.get("words", np.empty(0))
        if words.dtype.kind == "U" and (theirs := np.isin(words, list(subjects.words))).any():
            with atomic_write(path) as temporary, temporary.open("wb") as file:
                arrays["words"] = np.where(theirs, "", words)
                np.savez(file, **arrays)
    for path in folder.glob(TOP_WORDS):
        top = read_json(path)
        kept = {
            side: [pair for pair in pairs if not subjects.own_words_in(pair[:1])]
            for side, pairs in top.items()
        }
        if kept != top:
            write_json(path, kept)


def erase_rows(folder: Path, users: np.ndarray, user_count: int) -> None:
    for path in {path for pattern in USER_ROWS for path in folder.rglob(pattern)}:
        if path.with_name("filled.npy").exists():
            siblings = [path, path.with_name("filled.npy"), path.with_name("weights.npy")]
            keep_rows(siblings, ~np.isin(np.load(path), users))
        elif (rows := np.load(path)).shape[:1] in ((user_count,), (user_count + 1,)):
            # An extra row at the end stands for an unknown user.
            rows[users] = rows[-1] if len(rows) > user_count else 0
            save(path, rows)
    for path in folder.glob("history/user.npy"):
        columns = [*path.parent.glob("*.npy"), folder / "fingerprints.npy"]
        keep_rows(columns, ~np.isin(np.load(path), users))
    for path in folder.rglob("fondness.npy"):
        keys = path.with_name("visits.npy")
        keep_rows([keys, path], ~np.isin(split_keys(np.load(keys))[0], users))
    for path in folder.rglob("starts.npy"):
        if len(indptr := np.load(path)) == user_count + 1:
            erase_csr_rows(path, indptr, users)


def erase_csr_rows(path: Path, indptr: np.ndarray, users: np.ndarray) -> None:
    kept = ~np.isin(np.arange(len(indptr) - 1), users).repeat(np.diff(indptr))
    if (friends := path.with_name("friend.npy")).exists():
        kept &= ~np.isin(np.load(friends), users)
    keep_rows([path.with_name(f"{name}.npy") for name in CSR_ENTRIES], kept)
    save(path, np.append(0, np.cumsum(kept))[indptr].astype(indptr.dtype))


def keep_rows(paths: list[Path], kept: np.ndarray) -> None:
    for path in filter(Path.exists, paths):
        save(path, np.load(path)[kept])


def save(path: Path, array: np.ndarray) -> None:
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.save(file, array)
