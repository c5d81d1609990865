"""What an erasure looks for. It is found anew each time, and is never written down."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.text.scanner import scan
from yelp_pipeline.text.tokens import as_arrow


@dataclass
class Subjects:
    forgotten: Forgotten
    user_ids: set[str] = field(default_factory=set)
    review_ids: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """The words of their reviews. In the end only those that nobody else has used are left."""

    def own_words_in(self, phrases: Iterable[str | None]) -> set[str]:
        return {word for each in phrases for word in re.findall(r"[\w']+", each or "")} & self.words


def words_of(texts: Iterable[str | None]) -> set[str]:
    return set(scan(as_arrow(texts)).spellings["word"].to_pylist())


def is_among(column: pa.ChunkedArray, values: Iterable[object]) -> pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return pc.is_in(column, pa.array(list(values), kind))
