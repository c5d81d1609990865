import json

import pytest


def predict(scenario, model, content):
    return scenario.invoke("predict", model, "-", input=content)


def test_a_file_as_people_save_it_gives_the_same_answers(first_release):
    clean = b'{"text": "Delicious caf\xc3\xa9"}\n{"text": ""}\n{"text": null}\n'
    saved = b'\xef\xbb\xbf{"Text": "Delicious caf\\u00e9"}\r\n\r\n'
    saved += b'{"text": "", "x": 1}\r\n{"text": null}'
    answers = predict(first_release, "sentiment", clean).stdout

    for content in saved, clean.replace(b"\n", b"\r"):
        assert predict(first_release, "sentiment", content).stdout == answers
    probabilities = [json.loads(line)["positive_probability"] for line in answers.splitlines()]
    assert len(probabilities) == 3
    assert all(0 < each < 1 for each in probabilities)


def test_unknown_ids_get_an_answer_and_are_repeated(first_release):
    answer = json.loads(
        predict(first_release, "rating", '{"user_id":"a","business_id":"b"}').stdout
    )
    assert answer["user_id"] == "a"
    assert 1 <= answer["predicted_stars"] <= 5


def test_a_text_cut_inside_an_emoji_gets_an_answer(first_release):
    cut = predict(first_release, "sentiment", r'{"text": "yum \ud83d"}')
    assert cut.exit_code == 0
    assert cut.stdout == predict(first_release, "sentiment", '{"text": "yum"}').stdout


def test_an_id_that_is_a_number_is_repeated_exactly(first_release):
    lines = '{"review_id": 9007199254740993, "text": "a"}\n{"text": "b"}'
    answers = predict(first_release, "sentiment", lines).stdout.splitlines()
    assert [json.loads(line)["review_id"] for line in answers] == [9007199254740993, None]


@pytest.mark.parametrize(("indent", "encoding"), [(None, "utf-8"), (2, "utf-8"), (2, "utf-8-sig")])
def test_a_json_array_is_named_with_the_fix(first_release, indent, encoding):
    content = json.dumps([{"text": "fine"}], indent=indent).encode(encoding)
    result = predict(first_release, "sentiment", content)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Line 1 starts a JSON array" in result.stderr and "jq" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "Line 2 is not JSON"),
        (b'{"text": "caf\xe9"}', "Line 2 is not JSON"),
        (b'"text"', "Line 2 is not a JSON object"),
        (b'{"txt": "fine"}', "Line 2 has no text"),
        (b'{"text": 5}', "On line 2, text is not a string"),
    ],
)
def test_a_bad_line_is_named(first_release, line, cause):
    result = predict(first_release, "sentiment", b'{"text": "fine"}\n' + line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
