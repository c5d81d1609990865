"""What a look-up knows of each user, in arrays, so that a request runs no query."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.recommenders.on_request import VISITOR


class UserIndex:
    """Maps ids to numbers by binary search. A dict of two million ids would take 250 MB."""

    def __init__(self, connection: sql.Connection, ids_and_numbers: str) -> None:
        ids, numbers = connection.sql(f"{ids_and_numbers} ORDER BY 1").to_arrow_table().columns
        self._ids, self._numbers = ids, numbers.to_numpy()

    def get(self, user_id: str) -> int | None:
        at = bisect_left(self._ids, user_id, key=pa.StringScalar.as_py)
        is_found = at < len(self._ids) and self._ids[at].as_py() == user_id
        return int(self._numbers[at]) if is_found else None


class RowsByUser:
    def __init__(self, connection: sql.Connection, sorted_by_user: str) -> None:
        self._columns = connection.sql(sorted_by_user).fetchnumpy()
        self._users = self._columns.pop("user")

    def of(self, user: int) -> list[np.ndarray]:
        # With bounds of another type, NumPy would convert the whole column.
        start, stop = self._users.searchsorted(np.array([user, user + 1], self._users.dtype))
        return [column[start:stop] for column in self._columns.values()]


@dataclass(frozen=True)
class User:
    number: int
    metros: list[int]
    """The home metro first."""
    by_friends: bool
    visited: np.ndarray
    """The restaurants that they reviewed or dismissed."""
    uncitable: np.ndarray
    """The restaurants of their deleted reviews, which no reason may cite."""

    @property
    def is_visitor(self) -> bool:
        return self.number == VISITOR


class Users:
    """It reads the views of `add_list_views`, so a forgotten user is a visitor."""

    def __init__(self, connection: sql.Connection) -> None:
        self._numbers = UserIndex(connection, "SELECT user_id, user FROM listed_users")
        self._metros = RowsByUser(
            connection, "SELECT user, metro, by_friends FROM user_metros ORDER BY user, preference"
        )
        self._visited, self._uncitable = (
            RowsByUser(connection, f"SELECT user, business FROM {table} ORDER BY user")
            for table in ("visited", "excluded_reviews")
        )

    def find(self, user_id: str | None) -> User:
        found = None if user_id is None else self._numbers.get(user_id)
        number = VISITOR if found is None else found
        metros, by_friends = self._metros.of(number)
        [visited], [uncitable] = self._visited.of(number), self._uncitable.of(number)
        return User(number, metros.tolist(), bool(by_friends.any()), visited, uncitable)
