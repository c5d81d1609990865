"""Who gets a list, and in which metro.

A user's home is where their reviews in scope are, each counting half as much after 180 days. With
none, their other reviews and tips decide, and with none of those, the homes of their friends.
"""

import pandas as pd

from yelp_pipeline.recommend.lists.state import ListState


def find_audience(state: ListState) -> pd.DataFrame:
    """`user`, home `metro` and `by_friends` for everyone who can be placed, in order of user."""
    is_home = state.column("user_metros", "preference") == 1
    names = "user", "metro", "by_friends"
    return pd.DataFrame({name: state.column("user_metros", name)[is_home] for name in names})
