import gzip
import io
import json
import tarfile
import zipfile

import pytest
from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.demo.generator import generate
from yelp_pipeline.ingest.errors import Refused


def tar_of(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def like_the_download(members):
    return zip_of(
        {
            "Yelp JSON/Documentation.pdf": b"%PDF",
            "Yelp JSON/yelp_dataset.tar": tar_of({"Agreement.pdf": b"%PDF", **members}),
            "__MACOSX/Yelp JSON/._yelp_dataset.tar": b"\0\5\26\7",
        }
    )


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_the_download_is_read_in_place_and_its_files_are_known_again(site):
    members = {"./a.json": lines(site.review(1)), "../../b.json": lines(site.business(1))}
    report = site.ingest(site.write("Yelp-JSON.zip", like_the_download(members)))
    assert {file.table: file.new for file in report.files} == {"reviews": 1, "businesses": 1}
    assert [name.rpartition("/")[2] for name in report.skipped] == [
        "Documentation.pdf",
        "Agreement.pdf",
    ]
    assert not list(site.files.parent.rglob("b.json")) and not any(site.home.scratch.glob("ingest"))
    again = site.ingest(site.write("unpacked.json", members["./a.json"]))
    assert (again.batch_id, again.skipped) == (None, {"unpacked.json": "seen before"})


@pytest.mark.system
def test_a_generated_download_runs_through_to_a_release(site):
    files = generate(site.files / "generated", 3000)
    download = like_the_download({path.name: path.read_bytes() for path in files})
    arguments = ["--home", str(site.home.root), "--source", str(site.write("Yelp.zip", download))]
    result = CliRunner().invoke(app, ["run", *arguments])
    assert result.exit_code == 0, result.output
    assert site.column("SELECT count(*) FROM reviews") == [3000]
    assert json.loads((site.home.current / "manifest.json").read_text())["synthetic"]
    lists = site.home.current / "recommendations.parquet"
    assert site.column(f"SELECT max(rank) FROM '{lists}'") == [10]


def test_parts_are_taken_in_the_order_of_their_numbers(site):
    parts = {f"part{n}.json": lines(site.review(1, useful=n)) for n in (10, 2, 9)}
    site.ingest(site.write("parts.tgz", tar_of(parts | {"part9.json.bak": b"{}"})))
    assert site.column("SELECT useful FROM reviews") == [10]


def test_a_large_file_is_recognised_without_being_unpacked_again(site, monkeypatch):
    rows = lines(*(site.review(n, text="x" * 2000) for n in range(600)))
    path = site.write("big.tar", tar_of({"a.json": rows}, "w"))
    first = site.ingest(path)
    with monkeypatch.context() as patch:
        patch.delattr(tarfile, "open")
        assert site.ingest(path).skipped == {"big.tar/a.json": "seen before"}
    site.undo(first)
    assert site.ingest(path).files[0].new == 600


def test_damaged_archives_are_refused(site):
    rows = lines(*(site.review(number) for number in range(200)))
    members = {"a.json": rows, "b.json": lines(site.business(1))}
    plain, packed, zipped = tar_of(members, "w"), tar_of(members), gzip.compress(rows)
    damaged = {
        "cut.zip": like_the_download(members)[:-100],
        "inner cut.zip": zip_of({"yelp_dataset.tar": packed[:-200]}),
        "cut in a member.tar": plain[:2000],
        "cut between members.tar": plain[: plain.index(b"b.json")],
        "checksum.tar.gz": packed[:-8] + bytes(4) + packed[-4:],
        "cut.json.gz": zipped[:-20],
        "checksum.json.gz": zipped[:-8] + bytes(4) + zipped[-4:],
        "error page.zip": b"<html>",
    }
    for name, content in damaged.items():
        with pytest.raises(Refused, match=f"{name}.* is cut short, damaged"):
            site.ingest(site.write(name, content))
    assert site.state is None


def test_archives_past_the_limits_are_refused(site):
    nested = lines(site.review(1))
    for name in "a.json", *["a.zip"] * 4:
        nested = zip_of({name: nested})
    with pytest.raises(Refused, match="nested more than 4 deep"):
        site.ingest(site.write("nested.zip", nested))
    with pytest.raises(Refused, match="more than 100 times"):
        site.ingest(site.write("bomb.json.gz", gzip.compress(bytes(1 << 20)) * 1000))
    with pytest.raises(Refused, match="more than 10,000 files"):
        site.ingest(site.write("many.zip", zip_of({f"{n}.jpg": b"" for n in range(10_001)})))


def test_a_source_without_data_says_what_it_has(site):
    with pytest.raises(Refused, match="no file or folder"):
        site.ingest(site.files / "missing")
    with pytest.raises(Refused, match="it is empty"):
        site.ingest(site.files)
    site.write("terms.pdf", b"%PDF")
    site.write("empty.json", b"")
    site.write("photos.json", [{"photo_id": "p", "business_id": "b1"}])
    with pytest.raises(Refused, match=r"only terms.pdf .*empty.json .*photos.json"):
        site.ingest(site.files)


def test_a_home_inside_the_source_is_not_data(site):
    site.write("a.json", [site.review(1)])
    site.ingest(site.files.parent)
    assert site.ingest(site.files.parent).skipped == {"files/a.json": "seen before"}
