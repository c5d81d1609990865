"""One list from a release, for a user or a visitor, behind the command, the client and the service.

A list is a dict for each row: `rank`, `business_id`, `name`, `address`, `city`, `metro_name`,
`latitude`, `longitude`, `categories`, `score`, `predicted_stars`, `source`, `reason`, and
`distance_km` from the place that was asked about, if any.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from yelp_pipeline.recommend.lookup.published import PublishedLists, ReleaseFiles, Rows, connect
from yelp_pipeline.recommend.lookup.query import Query, UnknownUser

if TYPE_CHECKING:
    from yelp_pipeline.recommend.lookup.index import ListIndex
    from yelp_pipeline.recommend.lookup.ranking import RequestRanker

Answer = dict[str, Any]


class Lookup:
    """Threads may share it. It loads the models at the first query that needs them."""

    def __init__(self, release: ReleaseFiles, published: PublishedLists | None = None) -> None:
        self.release = release
        self.published: PublishedLists | ListIndex = published or PublishedLists(release.connect())

    def answer(self, query: Query) -> Answer:
        """`user_id`, `visitor`, `release_id`, `as_of`, `synthetic` and `recommendations`."""
        if answer := self.stored_answer(query):
            return answer
        if query.is_plain and "ranker" not in vars(self):
            self._require_metro(query.user_id)
        return self.ranked_answer(query)

    def stored_answer(self, query: Query) -> Answer | None:
        """The answer, if the published rows are all of it."""
        if query.user_id is None or not query.is_plain:
            return None
        rows = self.published.rows(query.user_id)
        if len(rows) < (query.top or 1):
            return None
        return self._answer(query, rows[: query.top], is_visitor=False)

    def ranked_answer(self, query: Query) -> Answer:
        user = self.ranker.users.find(query.user_id)
        # The ranker does not repeat the picks of friends, so they are taken from the stored list.
        is_continued = query.is_plain or user.by_friends
        published = self.published.rows(query.user_id or "") if is_continued else []
        rows = self.ranker.rank(query, user, published, query.top or self.release.list_rules.size)
        return self._answer(query, rows, user.is_visitor)

    @cached_property
    def ranker(self) -> "RequestRanker":
        from yelp_pipeline.recommend.lookup.ranking import RequestRanker

        return RequestRanker(self.release)

    def warm_up(self) -> None:
        """Load the models and their compiled code now."""
        self.ranker.warm_up()

    def use_index(self, is_wanted: Callable[[], bool]) -> None:
        """Build a `ListIndex` for as long as it is wanted, and read published lists from it."""
        from yelp_pipeline.recommend.lookup.index import ListIndex

        if index := ListIndex.build(self.release, is_wanted):
            self.published = index

    def _require_metro(self, user_id: str | None) -> None:
        """Refuse a mistyped id without the seconds that loading the models takes."""
        query = """SELECT count(*) > 0, count(metro) > 0
            FROM listed_users LEFT JOIN user_metros USING (user) WHERE user_id = ?"""
        with connect(self.release) as connection:
            [(is_known, is_placed)] = connection.execute(query, [user_id]).fetchall()
        if not is_placed:
            raise UnknownUser.of(user_id, is_known)

    def _answer(self, query: Query, rows: Rows, is_visitor: bool) -> Answer:
        manifest = self.release.manifest
        return {
            "user_id": query.user_id,
            "visitor": is_visitor,
            "release_id": manifest.release_id,
            "as_of": str(manifest.as_of),
            "synthetic": manifest.synthetic,
            "recommendations": rows,
        }


def user_list(
    release: ReleaseFiles,
    user_id: str | None,
    category: str | None = None,
    within_km: float | None = None,
    position: tuple[float, float] | None = None,
    city: str | None = None,
    like: str | None = None,
) -> Rows:
    """The rows of one answer. For more than one, keep a `Lookup`."""
    query = Query.parse(
        user_id=user_id, category=category, within_km=within_km, near=position, city=city, like=like
    )
    return Lookup(release).answer(query)["recommendations"]


def visitor_list(
    release: ReleaseFiles,
    position: tuple[float, float] | None = None,
    city: str | None = None,
    category: str | None = None,
    within_km: float | None = None,
) -> Rows:
    return user_list(release, None, category, within_km, position, city)
