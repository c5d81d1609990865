"""Stores bad rows with their position and reason, or refuses a file that has too many."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from yelp_pipeline.ingest.columns import FIX_NAMES
from yelp_pipeline.ingest.deletions import ONLY_A_FLAG
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.forgotten_rows import FORGOTTEN, RowEraser
from yelp_pipeline.ingest.merge import FileMerge
from yelp_pipeline.ingest.readers import Reader
from yelp_pipeline.ingest.shapes.query import MIXED, OTHER_HEADER, TOO_DEEP
from yelp_pipeline.settings.ingest import Ingest

SHOWN_ROWS = 3
SHOWN_CHARACTERS = 400
# A file with more bad rows is all but sure to be refused, and their texts could fill the memory.
MAX_SEARCHED_ROWS = 100_000
FATAL_REASONS = (MIXED, OTHER_HEADER, TOO_DEEP)


class BadRows:
    """The bad rows of a file that has just been appended."""

    def __init__(self, name: str, reader: Reader, merge: FileMerge, given: set[str]) -> None:
        self.name, self.reader, self.merge = name, reader, merge
        self.unparsed = reader.unparsed()
        self.erase: Callable[[str], str] = str
        removed = merge.remove_bad_rows(given)
        self.errors = {number: why for number, why in removed.items() if why != ONLY_A_FLAG}
        self.only_flags = len(removed) - len(self.errors)

    @property
    def reasons(self) -> Counter[str]:
        return Counter(self.errors.values()) + Counter(why for _, why, _ in self.unparsed)

    def drop_forgotten(self, eraser: RowEraser) -> int:
        """Take forgotten users out of the bad rows, and return how many rows were theirs."""
        count, self.erase = self.reasons.total(), eraser.text
        others = [number for number, why in self.errors.items() if why != FORGOTTEN]
        # Only its text shows whose a broken row is.
        raw = self.reader.raw(others[:MAX_SEARCHED_ROWS]) if others else {}
        theirs = {number for number, (_, text) in raw.items() if text and not self.erase(text)}
        self.errors = {number: self.errors[number] for number in others if number not in theirs}
        self.unparsed = self.erased(self.unparsed)
        return count - self.reasons.total()

    def erased(self, rows: Iterable[tuple[int, str, str]]) -> list[tuple[int, str, str]]:
        return [(at, why, kept) for at, why, text in rows if (kept := self.erase(text)) or not text]

    def located(self, errors: dict[int, str]) -> list[tuple[int, str, str]]:
        found = self.reader.raw(errors) if errors else {}
        return self.erased((at, errors[number], text) for number, (at, text) in found.items())

    def refuse_if_too_many(self, read: int, limits: Ingest) -> None:
        count = self.reasons.total()
        fatal = next((reason for reason in FATAL_REASONS if reason in self.reasons), None)
        too_many = count > limits.max_bad_rows and count > limits.max_bad_share * read
        if not count or not (fatal or too_many or count == read):
            return
        reason = fatal or self.reasons.most_common(1)[0][0]
        examples = dict(islice((e for e in self.errors.items() if e[1] == reason), SHOWN_ROWS))
        shown = self.located(examples) or [row for row in self.unparsed if row[1] == reason]
        lines = [f"{self.name} is refused: {count:,} of its {read:,} rows are bad."]
        lines += [f"  {many:,}: {why}" for why, many in self.reasons.most_common()]
        lines += [f"  at {at}: {abridged(text)}" for at, _, text in shown[:SHOWN_ROWS]]
        fix = "Correct the file and deliver it again."
        if "the file has no" in reason:
            fix = f"Add the columns that it lacks. {FIX_NAMES}"
        if not fatal and count < read:
            fix += " To quarantine these rows instead, raise ingest.max_bad_rows."
        raise Refused("\n".join(lines) + "\n", fix)

    def keep(self) -> None:
        if rows := sorted(self.located(self.errors) + self.unparsed):
            self.merge.connection.execute(
                """INSERT INTO warehouse.quarantine
                   SELECT ?, ?, ?, unnest(?), unnest(?), unnest(?)""",
                [self.merge.batch_id, self.merge.table.name, self.name]
                + [list(column) for column in zip(*rows, strict=True)],
            )


def abridged(text: str) -> str:
    """The start and end of a row, because a review's long text lies between its ids and date."""
    half = SHOWN_CHARACTERS // 2
    short = text if len(text) <= SHOWN_CHARACTERS else f"{text[:half]} ... {text[-half:]}"
    return " ".join(short.split())
