import pytest
from fastapi.testclient import TestClient

from tests.markup import write_markup
from yelp_pipeline.web.app import create_app


@pytest.fixture(scope="session")
def client_of():
    """A browser's view of a home, with a login that admits everyone unless another is given."""

    def connect(settings, login=lambda: True):
        app = create_app(settings, login)
        return TestClient(app, headers={"Accept": "text/html"}, follow_redirects=False)

    return connect


@pytest.fixture(scope="session")
def client(client_of, second_release):
    return client_of(second_release.settings)


@pytest.fixture(scope="session")
def ask(client):
    def get(route, **query):
        response = client.get(f"/api/{route}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    return get


@pytest.fixture(scope="session")
def marked_up(first_release, tmp_path_factory):
    """A scenario whose live release has markup in it, and the id of the user who wrote it."""
    scenario = first_release.copy(tmp_path_factory.mktemp("markup"))
    author = write_markup(scenario.root / "markup", scenario.live)
    scenario.ask("run", "--source", scenario.root / "markup")
    return scenario, author
