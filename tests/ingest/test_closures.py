"""Closures last through a replace, and a mass closure waits for a person."""

import shlex

import pytest
from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.inbox import take_inbox


def flags(numbers, is_open):
    return [{"business_id": f"b{number}", "is_open": is_open} for number in numbers]


def two_metros(site):
    """Restaurants 0 to 199 and, far away, 200 to 229 among 300 shops."""
    far = {"latitude": 30, "longitude": -90, "city": "Birch"}
    rows = [site.business(number) for number in range(200)]
    rows += [site.business(number, **far) for number in range(200, 230)]
    return rows + [site.business(n, categories="Shopping", **far) for n in range(230, 530)]


def test_a_closure_lasts_through_replaces_until_a_reopening(site):
    site.deliver([site.business(number, is_open=0) for number in (1, 2, 3)])
    before = site.state
    first = site.deliver([site.business(2, is_open=None), site.business(3)], replace=True)
    assert site.state.closed == ["b1", "b2"]
    assert site.column("SELECT count(*) FROM businesses") == [2]
    second = site.deliver([site.review(1)], replace=True)
    reopening = site.deliver([*flags([1], 1), {"business_id": "b2", "name": "New"}])
    assert site.state.closed == ["b2"]
    assert site.undo(reopening).closed == ["b1", "b2"]
    site.undo(second)
    after = site.undo(first)
    assert (after.closed, after.digest) == (before.closed, before.digest)


@pytest.mark.parametrize(
    ("numbers", "counts"),
    [
        (range(200), "200 of the 530 open businesses,"),
        (range(50), "50 of the 230 open businesses in the category Restaurants,"),
        (range(200, 230), "30 of the 30 open businesses in the category Restaurants around Birch"),
        (range(230, 300), "70 of the 330 open businesses around Birch"),
    ],
)
def test_a_mass_closure_waits_for_acceptance(site, numbers, counts):
    site.deliver(two_metros(site))
    before = site.state
    with pytest.raises(Refused, match=f"{counts}.*--accept"):
        site.deliver(flags(numbers, 0))
    assert site.state == before
    site.deliver(flags(numbers, 0), accept=True)
    assert len(site.state.closed) == len(numbers)


def test_ordinary_closures_and_businesses_that_arrive_closed_pass(site):
    site.deliver(two_metros(site))
    arrivals = [site.business(number, is_open=0) for number in range(600, 900)]
    site.deliver(flags([*range(20), *range(200, 210)], 0), arrivals)
    assert len(site.state.closed) == 330


@pytest.mark.parametrize("replace", [False, True])
def test_a_replace_and_an_undo_are_guarded_too(site, replace):
    closed = [site.business(number, is_open=0) for number in range(20)]
    site.deliver(closed)
    reopening = site.deliver(flags(range(20), 1), replace=replace)
    before = site.state
    with pytest.raises(Refused, match="20 of the 20"):
        site.deliver(closed, replace=True)
    with pytest.raises(Refused, match="20 of the 20"):
        site.undo(reopening)
    assert site.state == before
    command = ["ingest", "--home", str(site.home.root), "--undo", "2", "--accept"]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert len(site.state.closed) == 20


def test_a_refused_inbox_delivery_names_the_command_that_accepts_it(new_site):
    site = new_site(home="my home", inbox_quiet_seconds=0)
    site.deliver([site.business(number) for number in range(20)])
    site.files = site.home.inbox
    site.write("closing.json", flags(range(20), 0))
    site.write("reason.txt", "The chain has closed.")
    with pytest.raises(Refused, match="Accept ticked") as refusal:
        take_inbox(site.settings)
    command = shlex.split(refusal.value.fix.partition("run: yelp-pipeline")[2])
    assert CliRunner().invoke(app, command).exit_code == 0
    assert len(site.state.closed) == 20
    [own] = site.files.glob("refused/*/reason.txt")
    assert own.read_text() == "The chain has closed."
