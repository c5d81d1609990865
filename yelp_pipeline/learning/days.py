"""Dates as days since 1970."""

from datetime import date
from typing import overload

import numpy as np


@overload
def day_number(dates: date) -> int: ...
@overload
def day_number(dates: np.ndarray) -> np.ndarray: ...
def day_number(dates: date | np.ndarray) -> int | np.ndarray:
    days = np.asarray(dates, "datetime64[D]").astype(np.int32)
    return int(days) if isinstance(dates, date) else days
