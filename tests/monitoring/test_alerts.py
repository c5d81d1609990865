import time
from email.utils import formatdate

import pytest
from prometheus_client.parser import text_string_to_metric_families

from yelp_pipeline.core.errors import NotLive, Unavailable
from yelp_pipeline.monitoring.alerts import alert, record_failure, resolve
from yelp_pipeline.monitoring.outbox import Outbox
from yelp_pipeline.settings import load_settings


@pytest.fixture
def settings(webhook, tmp_path, caplog):
    yield load_settings(home=tmp_path)
    assert not any("hunter2" in each.getMessage() for each in caplog.get_records("call"))


def test_a_problem_is_posted_when_it_begins_and_when_it_ends(first, webhook):
    intact = (path := first.live.parquet("restaurants")).read_bytes()
    for _ in range(2):
        path.write_bytes(b"")
        for _ in range(2):
            assert "ALERT damaged" in first.refuse("status", "--full")
        path.write_bytes(intact)
        for _ in range(2):
            first.ask("status", "--full")
    assert webhook.kinds() == ["damaged", "resolved"] * 2
    assert (webhook[1]["resolves"], webhook[1]["id"]) == ("damaged", webhook[0]["id"])

    for source in ("missing", "missing", "also missing"):
        first.refuse("run", "--source", first.root / source)
    first.ask("run")
    assert webhook.kinds()[4:] == ["failed", "failed", "resolved", "resolved"]


def test_another_release_or_address_does_not_make_another_problem(settings, webhook):
    for day in (1, 2):
        release_id = f"2021-07-0{day}-{day:010}"
        record_failure(settings, "publish", NotLive(f"{release_id} has an NDCG of 0.{day}."))
        record_failure(settings, "plan", Unavailable(f"{release_id} <at 0x7f00a1b2c3d{day}>"))
    assert webhook.kinds() == ["not_live", "failed"]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_followed_with_the_body_and_reported(settings, webhook, status, caplog):
    webhook.refusals = [(status, {"Location": "/hooks/hunter2/new"})]
    alert(settings, "stale", "It is old.")
    assert [each["message"] for each in webhook] == ["It is old."]
    assert "has moved" in caplog.text


@pytest.mark.parametrize(
    "refusals",
    [
        [(500, {})],
        [(302, {})],
        [(302, {"Location": "/again"})] * 5,
        [(302, {"Location": "ftp://127.0.0.1/hunter2"})],
        [(429, {"Retry-After": formatdate(0, usegmt=True)})] * 5,
    ],
)
def test_an_alert_that_is_not_taken_is_reported_and_sent_later(settings, webhook, refusals, caplog):
    webhook.refusals = list(refusals)
    alert(settings, "stale", "It is old.")
    assert not webhook and "did not take the alert" in caplog.text

    resolve(settings, "stale")
    assert webhook.kinds() == ["stale", "resolved"]


@pytest.mark.parametrize("status, sent_later", [(400, []), (500, ["stale"])])
def test_a_message_that_is_refused_holds_up_no_other(settings, webhook, status, sent_later):
    webhook.refusals = [(503, {}), (status, {})]
    alert(settings, "stale", "It is old.")
    alert(settings, "damaged", "It is broken.")
    assert webhook.kinds() == ["damaged"]
    resolve(settings)
    assert webhook.kinds() == ["damaged", *sent_later]


def test_a_short_wait_is_sat_out_and_a_long_one_outlasts_the_command(
    settings, webhook, monkeypatch
):
    webhook.refusals = [(429, {"Retry-After": "0.3"})]
    start = time.time()
    alert(settings, "stale", "It is old.")
    assert webhook.kinds() == ["stale"] and time.time() - start >= 0.3

    webhook.refusals = [(429, {"Retry-After": formatdate(start + 600, usegmt=True)})]
    alert(settings, "drift", "It differs.")
    alert(settings, "damaged", "It is broken.")
    assert (webhook.requests, len(Outbox.read(settings.paths).unsent)) == (3, 2)
    monkeypatch.setattr(time, "time", lambda: start + 601)
    resolve(settings)
    assert webhook.kinds() == ["stale", "drift", "damaged"]


@pytest.mark.parametrize("url", ["http://127.0.0.1:{}/hunter2", "http://127.0.0.1:{}/hunter2 x"])
def test_a_webhook_that_cannot_be_called_is_not_quoted(tmp_path, dead_port, url, caplog):
    monitoring = {"webhook_url": url.format(dead_port)}
    alert(load_settings(home=tmp_path, monitoring=monitoring), "stale", "It is old.")
    assert "did not take the alert" in caplog.text and "hunter2" not in caplog.text


def test_an_alert_goes_out_from_a_folder_that_is_no_home(settings, webhook, tmp_path):
    (tmp_path / "journal.json").touch()
    record_failure(settings, "plan", Unavailable("It is no home."))
    assert webhook.kinds() == ["failed"]
    assert [path.name for path in tmp_path.iterdir()] == ["journal.json"]


def test_prometheus_gets_its_gauges_whether_or_not_the_home_is_healthy(first):
    def gauges():
        result = first.invoke("status", "--prometheus")
        assert result.exit_code == 0
        return {
            (sample.name.removeprefix("yelp_pipeline_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(result.stdout)
            for sample in family.samples
        }

    found, manifest = gauges(), first.live.manifest
    assert found["healthy",] == found["release_info", first.live.id, "true"] == 1
    assert found["table_rows", "recommendations"] == len(first.lists())
    assert 0 < time.time() - found["last_success_timestamp_seconds",] < 3600
    assert (
        time.gmtime(found["release_as_of_timestamp_seconds",])[:6]
        == (manifest.as_of.timetuple()[:6])
    )

    first.home.current.unlink()
    found = gauges()
    assert found["healthy",] == 0 < found["problems",]
