import stat

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.home import Home
from yelp_pipeline.orchestration.credentials import admin_password, password_file, without_login


@pytest.fixture
def home(tmp_path):
    (tmp_path / "airflow").mkdir()
    return Home(tmp_path)


def test_the_password_is_kept_and_a_restored_file_is_closed_again(home):
    password, path = admin_password(home), password_file(home)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o644)
    assert admin_password(home) == password
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"admin": 1}', '{"admin": "short"}'])
def test_an_unusable_password_file_is_named(home, text):
    password_file(home).write_text(text)
    with pytest.raises(PipelineError, match=r"passwords\.json has no password of at least 12"):
        admin_password(home)


@pytest.mark.parametrize("login", ["", "me@", "me:secret@", "me:s/e#c?r@t@", "me:s%40t@"])
def test_a_login_is_removed_from_a_url(login):
    assert without_login(f"https://{login}mlflow.test:5000/a") == "https://mlflow.test:5000/a"
