"""`yelp-pipeline serve`."""

import secrets
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command, show_progress
from yelp_pipeline.core import resources
from yelp_pipeline.core.errors import PipelineError

# DuckDB gets half of this for its cache and for sorting. The models are memory-mapped.
MEMORY_GB = 0.6


@command
def serve(
    cli: Invocation,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Answer GET /recommendations from the live release, until interrupted."""
    import uvicorn

    from yelp_pipeline.service.app import create_app

    home, token, token_file = cli.settings.paths, cli.settings.serve.token, None
    listener = listen(host, port)
    if not token:
        home.claim()
        token = generated_token(token_file := home.serve_token)
    address = f"[{host}]" if ":" in host else host
    url = f"http://{address}:{listener.getsockname()[1]}"
    where = f"in {token_file}" if token_file else "the setting serve.token"
    summary = f"Serving {url}/recommendations. The bearer token is {where}. Ctrl-C stops it."
    cli.print({"url": url, "token_file": token_file}, summary)
    sys.stdout.flush()

    # The service may have no right to write in the home, and it leaves a core to the requests.
    resources.apply(1, MEMORY_GB, Path(tempfile.gettempdir()))
    # An access log would keep the ids and positions of users.
    config = uvicorn.Config(create_app(home, token), access_log=False, log_level="warning")
    with suppress(KeyboardInterrupt), show_progress():
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        # Python takes an empty host for every interface.
        family, _, _, _, address = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM)[
            0
        ]
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = f"Cannot listen on {host}:{port}: {error}."
        raise PipelineError(cause, "Choose another --host or --port.") from error


def generated_token(path: Path) -> str:
    from yelp_pipeline.orchestration.credentials import create_private

    create_private(path, secrets.token_hex(32))
    if token := path.read_text().strip():
        return token
    raise PipelineError(f"{path} is empty.", "Delete it to have a token generated.")
