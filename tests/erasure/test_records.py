import json

from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.erasure.records import masked
from yelp_pipeline.ingest.forgotten_rows import RowEraser

REFUSAL = 'a.json is refused:\n  at 3: {"text": "my\\nwords é ... "stars": 9}\n Correct the file.'


def test_ids_and_shown_rows_are_masked_and_json_stays_valid(tmp_path):
    eraser = RowEraser(Forgotten.record(Home(tmp_path), ["-ann", "42"]), {})
    line = json.dumps({"event": f"See\n-ann. {REFUSAL}", "lineno": 42, "ids": ["42", "-anna"]})
    log = f"[2020] GET /users?user_id=-ann\n{line}\n{REFUSAL}\n"

    plain, as_json, *rest = (kept := masked(log, eraser)).splitlines()

    assert len(kept.encode()) == len(log.encode()) and "words" not in kept
    assert plain == "[2020] GET /users?user_id=****"
    assert json.loads(as_json)["event"].startswith("See\n*****")
    assert json.loads(as_json) | {"event": ""} == {
        "event": "",
        "lineno": 42,
        "ids": ["**", "-anna"],
    }
    assert rest[-1] == " Correct the file."
