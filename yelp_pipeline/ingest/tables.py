"""The tables: their keys, and how a file's columns map to their columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from yelp_pipeline.core import sql

METADATA_COLUMNS = ("batch_id", "file_id", "fingerprint")
VOTES = ("useful", "funny", "cool")
COMPLIMENTS = tuple(
    f"compliment_{kind}"
    for kind in "hot more profile cute list note plain cool funny writer photos".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Table:
    name: str
    key: str
    required: tuple[str, ...] = ()
    """Columns besides the key that a new row must have. An update may leave them out."""
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Columns of other releases, and the stored columns that each gives."""
    never_cleared: tuple[str, ...] = ()
    """Columns in which an empty value counts as left out, and so keeps the stored one."""

    def columns(self, connection: sql.Connection) -> dict[str, str]:
        """The data columns and their types."""
        described = connection.execute(f"DESCRIBE warehouse.{self.name}").fetchall()
        return {name: kind for name, kind, *_ in described if name not in METADATA_COLUMNS}

    def columns_from(self, fields: Collection[str]) -> set[str]:
        return {self.key, *fields}.union(*(self.aliases.get(name, ()) for name in fields))


BUSINESSES = Table(
    "businesses",
    "business_id",
    aliases={"open": ("is_open",), "full_address": ("address", "postal_code")},
    # Unknown counts as open, so clearing this would reopen a business.
    never_cleared=("is_open",),
)
REVIEWS = Table(
    "reviews", "review_id", ("user_id", "business_id", "stars", "date"), {"votes": VOTES}
)
USERS = Table("users", "user_id", aliases={"votes": VOTES, "compliments": COMPLIMENTS})
TIPS = Table("tips", "tip_id", ("user_id", "business_id", "date"), {"likes": ("compliment_count",)})
CHECKINS = Table(
    "checkins", "checkin_id", ("business_id",), {"time": ("weekly",), "checkin_info": ("weekly",)}
)
TABLES = {table.name: table for table in (BUSINESSES, USERS, REVIEWS, TIPS, CHECKINS)}

DELETIONS = {
    table.name: Table(f"deleted_{table.name}", table.key, ("deleted",))
    for table in (BUSINESSES, REVIEWS)
}
"""For each table whose rows can be deleted, the table of its flags."""
DISMISSALS = Table("dismissals", "dismissal_id", ("user_id", "business_id", "dismissed"))
FLAG_TABLES = {table.name: table for table in (*DELETIONS.values(), DISMISSALS)}
"""The last required column of each is its flag. A warehouse before format 3 lacks them."""


def table_for(fields: set[str]) -> Table | None:
    """The table of a file with these lower-case columns. An update may have only a few."""
    if "review_id" in fields:
        return REVIEWS
    if {"user_id", "business_id"} <= fields:
        if "dismissed" in fields:
            return DISMISSALS
        # Beside a tip's own count, stars are the business's, from a join.
        if "stars" in fields and not fields & {"compliment_count", "likes"}:
            return REVIEWS
        # With votes or a rating, these are reviews whose stars have another name.
        is_tip = {"text", "date"} <= fields and not fields & {"rating", "votes", *VOTES}
        return TIPS if is_tip else None
    if "user_id" in fields:
        return None if fields & {"stars", "text"} else USERS
    if "business_id" not in fields:
        return None
    if fields & {"date", "time", "checkin_info"} and not fields & {"name", "categories", "deleted"}:
        return None if fields & {"stars", "text"} else CHECKINS
    return BUSINESSES
