# One image for Airflow's components, the workers and the MLflow server.
FROM python:3.12.11-slim-bookworm

# LightGBM needs the OpenMP runtime.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.14.0

WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-cache --no-dev --all-extras --no-install-project
COPY . .
# The user cannot write here, so each task would compile the source anew. COPY keeps the host's modes.
RUN uv sync --frozen --no-cache --no-dev --all-extras \
    && python -m compileall -q yelp_pipeline \
    && chmod -R a+rX dags expectations plugins yelp_pipeline

# A new volume takes its owner from the folder that it is mounted on. They are empty, because
# containers that are created at once race to copy what is in them.
RUN useradd --uid 50000 --create-home pipeline \
    && install --directory --owner pipeline --group pipeline /data/home /data/logs
USER 50000
ENV PATH=/app/.venv/bin:$PATH
CMD ["yelp-pipeline", "--help"]
