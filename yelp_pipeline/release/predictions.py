"""A model's answers to JSON Lines."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.forgotten import NOBODY, Forgotten
from yelp_pipeline.learning.model import Model

BATCH_LINES = 50_000
ECHOED = ("review_id", "user_id", "business_id")


def predict_lines(
    model: Model, lines: Iterable[bytes], forgotten: Forgotten = NOBODY
) -> Iterator[str]:
    """Blocks of JSON Lines, an answer for each line that is not blank. Its ids are repeated."""
    # A binary file is cut at line feeds only, and some editors end a line with a carriage return.
    lines = chain.from_iterable(map(bytes.splitlines, lines))
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    while batch := [parse(model, *each) for each in islice(numbered, BATCH_LINES)]:
        # pandas's own types would refuse half an emoji, and round an id that is a large number.
        rows = pd.DataFrame(batch, dtype=object)
        answers = model.predict(as_unknown(rows, forgotten)).reset_index(drop=True)
        echoed = rows[[column for column in ECHOED if column in rows]]
        both = pd.concat([echoed, answers], axis=1)
        yield both.to_json(orient="records", lines=True, double_precision=6)


def as_unknown(rows: pd.DataFrame, forgotten: Forgotten) -> pd.DataFrame:
    """A model keeps forgotten users' features until the next refresh, and must not use them."""
    if not forgotten or "user_id" not in rows:
        return rows
    is_forgotten = [str(each) in forgotten for each in rows["user_id"]]
    return rows.assign(user_id=rows["user_id"].mask(is_forgotten, None))


def parse(model: Model, number: int, line: bytes) -> dict[str, Any]:
    shape = f"Each line must be a JSON object in UTF-8 with: {', '.join(model.required)}."
    if line.removeprefix(BOM_UTF8).lstrip().startswith(b"["):
        fix = f"{shape} `jq -c '.[]'` turns an array into such lines."
        raise PipelineError(f"Line {number} starts a JSON array.", fix)
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise PipelineError(f"Line {number} is not JSON: {error}.", shape) from error
    if not isinstance(row, dict):
        raise PipelineError(f"Line {number} is not a JSON object.", shape)
    row = {name.lower(): value for name, value in row.items()}
    if missing := [name for name in model.required if name not in row]:
        raise PipelineError(f"Line {number} has no {' or '.join(missing)}.", shape)
    for name, example in model.example.items():
        if isinstance(example, str) and not isinstance(row.get(name), str | None):
            raise PipelineError(f"On line {number}, {name} is not a string.", "Put it in quotes.")
    return row
