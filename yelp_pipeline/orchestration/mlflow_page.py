"""A gunicorn configuration that makes MLflow's page open on runs and the model registry.

The page starts in its view for language models, beside the panel of an Assistant that is off. It
has no setting for either, and keeps both choices in the browser, where a person's own choice wins.
"""

from typing import Any

from flask import Response, request

DEFAULTS = b"""<script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""


def post_worker_init(worker: Any) -> None:
    worker.wsgi.after_request(add_defaults)


def add_defaults(response: Response) -> Response:
    if request.endpoint == "serve" and response.status_code == 200:
        # The page is a file, which Flask would otherwise pass on unread.
        response.direct_passthrough = False
        response.set_data(response.get_data().replace(b"</head>", DEFAULTS + b"</head>"))
    return response
