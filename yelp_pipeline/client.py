"""Reading the published tables from Python. It imports neither Airflow nor MLflow."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.home import Home
from yelp_pipeline.recommend.lookup import Answer, Lookup
from yelp_pipeline.recommend.lookup.published import PublishedLists
from yelp_pipeline.recommend.lookup.query import Query
from yelp_pipeline.release.reader import Release

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Recommendation:
    rank: int
    business_id: str
    score: float
    predicted_stars: float
    source: str
    reason: str


class LiveRelease:
    """The release that was live when this was opened. Threads may share it.

    Every answer comes from that one release, until `refresh` moves on to a newer one.
    """

    def __init__(self, home: str | PathLike[str] = "var") -> None:
        self._home = Home(Path(home))
        self._open(Release.live(self._home))

    @property
    def id(self) -> str:
        return self._release.id

    @property
    def manifest(self) -> dict[str, Any]:
        return self._release.manifest.model_dump(mode="json")

    def for_user(self, user_id: str) -> list[Recommendation]:
        """Best first. It is empty for a user who has no list."""
        return [Recommendation(**row) for row in self._lists.bare_rows(user_id)]

    def recommend(self, user_id: str | None = None, **options: Any) -> Answer:
        """What `yelp-pipeline recommend --json` gives, for the same options with `_` for `-`.

        `near` may be a pair, `open_at` a datetime, and the repeatable options lists.
        """
        return self._lookup.answer(Query.parse(user_id=user_id, **options))

    def table(self, name: str) -> "pd.DataFrame":
        if name not in (tables := self._release.manifest.tables):
            raise PipelineError(f"There is no table {name}.", f"Choose from {', '.join(tables)}.")
        with self._lists.connection.cursor() as cursor:
            return cursor.execute(f"FROM published.{name}").df()

    def refresh(self) -> bool:
        """Move to whichever release is live now, and say whether that is another one."""
        live = Release.live(self._home)
        if is_new := live.id != self.id:
            self._open(live)
        return is_new

    def close(self) -> None:
        self._lists.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, release: Release) -> None:
        lists = PublishedLists(release.connect())
        self._lists, self._lookup, self._release = lists, Lookup(release, lists), release
