"""Erasing users from records of what happened: Data Docs, messages, logs and Airflow's database."""

import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest.forgotten_rows import TOKEN, RowEraser

MASK = "*"
# The rows that a refusal shows, in plain text or in JSON. One may be cut so that it names nobody.
SHOWN_ROW = re.compile(r"(?m)(?:(?<=^  at )\d+: .*|(?<=\\n  at )\d+: (?:[^\\\n\"]|\\[^n])*)")
JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
JSON_LINE = re.compile(r'\s*([\[{]*"|\d+,?$)')
TABLE_ROW = re.compile(r"<tr>(?:(?!<tr).)*?</tr>", re.DOTALL)
# The places where Airflow keeps a trigger's form, or a message.
AIRFLOW_COLUMNS = {
    "dag_run": ["conf"],
    "dag_run_note": ["content"],
    "log": ["extra"],
    "rendered_task_instance_fields": ["rendered_fields"],
    "callback": ["data"],
    "task_instance": ["retry_reason"],
    "task_instance_history": ["retry_reason"],
    "task_instance_note": ["content"],
}
BUSY_SECONDS = 60


def masked(text: str, eraser: RowEraser) -> str:
    """A text with as many bytes, in which their ids and any rows that it shows are asterisks."""

    def mask(found: re.Match[str]) -> str:
        return MASK * len(found[0].encode(errors="surrogateescape"))

    def mask_ids(part: str) -> str:
        if part[1:-1] in eraser.forgotten:
            return part[0] + re.sub("(?s).+", mask, part[1:-1]) + part[-1]
        return TOKEN.sub(lambda id: mask(id) if id[0].rstrip(".:") in named else id[0], part)

    def mask_line(line: str) -> str:
        # In JSON, a number that happens to equal an id must stay a number.
        if JSON_LINE.match(line):
            return JSON_STRING.sub(lambda each: mask_ids(each[0]), line)
        return mask_ids(line)

    text = SHOWN_ROW.sub(mask, text)
    tokens = {each.rstrip(".:") for each in {*TOKEN.findall(text), *text.split('"')}}
    named = set(filter(eraser.forgotten.__contains__, tokens))
    return "\n".join(map(mask_line, text.split("\n"))) if named else text


def mask_files(paths: Iterable[Path], eraser: RowEraser) -> None:
    """They are overwritten in place, because a server may be appending to one."""
    for path in filter(Path.is_file, paths):
        text = path.read_bytes().decode(errors="surrogateescape")
        if (kept := masked(text, eraser)) != text:
            with path.open("r+b") as file:
                file.write(kept.encode(errors="surrogateescape"))


def erase_data_docs(home: Home, eraser: RowEraser) -> None:
    """The sample rows that are theirs go, and the results of the checks stay."""
    for folder in home.own_entries("validation"):
        for path in filter(Path.is_file, list(folder.iterdir())):
            text = path.read_text(encoding="utf-8", errors="replace")
            if not eraser.is_named_in(text):
                continue
            try:
                kept = json.dumps(eraser.value(json.loads(text)), indent=2)
            except ValueError:
                kept = TABLE_ROW.sub(lambda row: "" if eraser.is_named_in(row[0]) else row[0], text)
            with atomic_write(path) as temporary:
                temporary.write_text(masked(kept, eraser), encoding="utf-8")


def erase_airflow(home: Home, eraser: RowEraser) -> None:
    """It works while `up` is running."""
    mask_files([*home.airflow.glob("logs/**/*.log*"), *home.airflow.glob("servers/*")], eraser)
    if not (path := home.airflow / "airflow.db").exists():
        return
    with closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)) as database:
        database.create_function("masked", 1, lambda text: masked(text, eraser))
        for table, columns in AIRFLOW_COLUMNS.items():
            present = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
            for column in present.intersection(columns):
                found = f"""SELECT masked({column}) AS kept, rowid FROM {table}
                    WHERE CASE WHEN typeof({column}) = 'text' THEN kept <> {column} END"""
                update = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
                database.executemany(update, database.execute(found).fetchall())
        # Earlier values stay in free pages and in the write-ahead log until these have run.
        database.execute("VACUUM")
        if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise Unavailable("Airflow's database stayed busy.", "Run again, or stop `up` first.")
