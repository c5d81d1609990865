"""Erasing users from the kept releases, which keep their ids and everyone else's rows.

The texts go first, because what is left of them shows which words were the users' alone.
"""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import (
    atomic_write,
    checksum,
    link_tree,
    read_json,
    remove,
    share,
    write_json,
)
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.erasure import sealed, unsegmented
from yelp_pipeline.erasure.models import erase_model
from yelp_pipeline.erasure.subjects import Subjects
from yelp_pipeline.erasure.tables import TableEraser
from yelp_pipeline.release.reader import DATABASE, MANIFEST, REPORT, Release
from yelp_pipeline.release.tables import STORAGE_VERSION
from yelp_pipeline.snapshot.segments import segment_files
from yelp_pipeline.text.erasure import erase_texts

log = logging.getLogger(__name__)


def intact_releases(home: Home) -> list[Path]:
    """Remove the others, which can be neither served nor rewritten. The live one must be intact."""
    for folder in home.own_entries("releases"):
        sealed.replay(folder)
    intact = [release.folder for release in Release.all(home) if release.is_intact()]
    if (live := Release.find_live(home)) and live.folder not in intact:
        live.require_intact()
    for folder in set(home.own_entries("releases")) - set(intact):
        log.warning("Removing the damaged release %s", folder.name)
        remove(folder)
    for folder in intact:
        for path in folder.glob(".*.partial"):
            remove(path)
    return intact


class ReleaseEraser:
    """It works on copies in `scratch`, and the releases change only in `commit`."""

    def __init__(self, folders: list[Path], scratch: Path, subjects: Subjects) -> None:
        self.copies, self.subjects = {folder: scratch / folder.name for folder in folders}, subjects
        self.users: dict[Path, list[int]] = {}
        self.rewritten: dict[int, Path] = {}
        for folder, copy in self.copies.items():
            link_tree(folder, copy)
            remove(copy / REPORT)

    def erase_texts(self) -> None:
        """Add what the releases know to the subjects, and keep only their own words there."""
        lookups = [copy / "lookup" for copy in self.copies.values()]
        self.subjects.words |= vocabulary(lookups)
        for lookup in lookups:
            reviews = self._find(lookup)
            if (texts := lookup / "snapshot/texts.parquet").exists() and reviews:
                self._once(lookup / "tokens/ids.bin", partial(unsegmented.erase_tokens, reviews))
                self._once(texts, partial(unsegmented.erase_texts, reviews))
                unsegmented.keep_used_spellings(lookup / "tokens")
        erase_texts(lookups, self.subjects.user_ids)
        self.subjects.words -= vocabulary(lookups)

    def _find(self, lookup: Path) -> list[int]:
        """The numbers of their reviews. A segment may hold texts that the snapshot does not use."""
        with sql.add_views(sql.connect(), lookup / "snapshot") as connection:
            files = [lookup / "snapshot/users.parquet", *segment_files(lookup / "snapshot")]
            ids = " UNION ALL ".join(f"SELECT user_id FROM {sql.parquet(each)}" for each in files)
            found = self.subjects.forgotten.find(connection, ids)
            self.subjects.user_ids.update(found)
            theirs = 'SELECT "user" FROM users WHERE user_id IN (SELECT unnest(?::VARCHAR[]))'
            users = connection.execute(theirs, [found]).fetchall()
            query = f'SELECT review, review_id FROM reviews WHERE "user" IN ({theirs})'
            reviews = dict(connection.execute(query, [found]).fetchall())
        self.users[lookup.parent] = [user for (user,) in users]
        self.subjects.review_ids.update(reviews.values())
        return list(reviews)

    def erase_the_rest(self) -> None:
        subjects = self.subjects
        for folder, copy in self.copies.items():
            words = subjects.own_words_in(published_phrases(copy))
            tables = TableEraser(subjects.user_ids, self.users[copy], subjects.review_ids, words)
            paths = [*copy.glob("*.parquet"), *copy.glob("lookup/*.parquet")]
            paths += copy.glob("lookup/*/*.parquet")
            list(parallel_map(partial(self._once, erase=tables.erase), paths))
            for model in copy.glob("lookup/gate_*/model"):
                erase_model(model, subjects)
            if any("/" not in name for name in sealed.changed_files(folder, copy)):
                renew_database(copy)

    def _once(self, path: Path, erase: Callable[[Path], None]) -> None:
        """A file that releases share by hard links is rewritten once, and is still shared."""
        inode = path.stat().st_ino
        if (first := self.rewritten.setdefault(inode, path)) == path:
            erase(path)
        elif first.stat().st_ino != inode:
            with atomic_write(path) as temporary:
                share(first, temporary)

    def commit(self) -> None:
        for folder, copy in self.copies.items():
            sealed.commit(folder, copy)


def vocabulary(lookups: list[Path]) -> set[str]:
    tables = (pq.read_table(lookup / "tokens/words.parquet") for lookup in lookups)
    return set().union(*(table["word"].to_pylist() for table in tables))


def published_phrases(release: Path) -> list[str]:
    topics = pq.read_table(release / "lookup/restaurants/restaurants.parquet")["topic_words"]
    dishes = (pq.read_table(path)["dish"] for path in release.glob("lookup/*/restaurant_dishes.*"))
    columns = pc.list_flatten(topics), *dishes
    return [each for column in columns for each in pc.unique(column).to_pylist()]


def renew_database(release: Path) -> None:
    """Write the DuckDB file anew from the Parquet files, and the checksums in the manifest."""
    manifest = read_json(release / MANIFEST)
    with (
        atomic_write(release / DATABASE) as temporary,
        sql.writable(temporary) as database,
        sql.connect() as connection,
    ):
        options = f"TYPE duckdb, STORAGE_VERSION '{STORAGE_VERSION}'"
        connection.execute(f"ATTACH {sql.literal(database)} AS published ({options})")
        for name, summary in manifest["tables"].items():
            path = release / f"{name}.parquet"
            copy = f"CREATE TABLE published.{name} AS FROM {sql.parquet(path)}"
            summary.update(rows=connection.execute(copy).fetchall()[0][0], checksum=checksum(path))
    write_json(release / MANIFEST, manifest | {"database_checksum": checksum(release / DATABASE)})
