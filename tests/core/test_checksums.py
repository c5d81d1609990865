from yelp_pipeline.core import checksums
from yelp_pipeline.core.checksums import link_duplicates, write_checksums
from yelp_pipeline.core.outputs import is_intact


def test_equal_files_are_stored_once_and_damage_to_them_is_still_found(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "MAX_COPY_BYTES", 2)
    old, new = tmp_path / "old", tmp_path / "new"
    contents = {old: {"a": "same", "b": "was"}, new: {"a": "same", "b": "now", "c": "now"}}
    for folder, files in contents.items():
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        write_checksums(folder)

    link_duplicates(new, old)

    assert (new / "a").samefile(old / "a") and (new / "b").samefile(new / "c")
    assert (old / "b").read_text() == "was" and is_intact(old) and is_intact(new)
    (old / "a").write_text("sane")
    assert not is_intact(new)
