# The production shape. Start it with:  make secrets && docker compose up --build --detach
# docs/deployment.md explains it, and says what has been tested.
name: yelp-pipeline

x-image: &image
  image: yelp-pipeline:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  logging: &logging
    driver: local
  volumes:
    - home:/data/home
    - logs:/data/logs

x-environment: &environment
  YELP_PIPELINE_HOME: /data/home
  YELP_PIPELINE_SCHEDULE__MLFLOW_URL: &mlflow-url ${MLFLOW_URL:-http://127.0.0.1:${MLFLOW_PORT:-5000}}
  MLFLOW_TRACKING_URI: http://mlflow:5000
  # Only an administrator can use the experiments and models that were made without a login.
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?run make secrets}
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__DAGS_FOLDER: /app/dags
  AIRFLOW__CORE__PLUGINS_FOLDER: /app/plugins
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  # A DAG queues no more tasks than there are workers. Without WORKERS, `--scale` may add three.
  AIRFLOW__CORE__MAX_ACTIVE_TASKS_PER_DAG: "${WORKERS:-4}"
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make secrets}
  AIRFLOW__API__BASE_URL: ${AIRFLOW_URL:-http://127.0.0.1:${AIRFLOW_PORT:-8080}}
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET_KEY:?run make secrets}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make secrets}
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://pipeline:${POSTGRES_PASSWORD:?run make secrets}@postgres:5432/airflow
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make secrets}@redis:6379/0
  # A task uses all of its worker's threads and memory.
  AIRFLOW__CELERY__WORKER_CONCURRENCY: "1"
  AIRFLOW__CELERY__EXTRA_CELERY_CONFIG: '{"include": ["yelp_pipeline.orchestration.preload"]}'
  AIRFLOW__LOGGING__BASE_LOG_FOLDER: /data/logs
  AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY: /data/logs/dag_processor
  # The task of a worker that has been silent this long is tried again on another.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "90"
  # A waiting task is queued anew every ten minutes, in case Redis has lost it. By default the third
  # time fails it, whatever its retries. This lets it wait for twelve hours.
  AIRFLOW__SCHEDULER__NUM_STUCK_IN_QUEUED_RETRIES: "72"
  AIRFLOW__YELP__URGENT_QUEUE: urgent

x-airflow: &airflow
  <<: *image
  env_file:
    - yelp_pipeline/orchestration/airflow.env
    # Your own YELP_PIPELINE_* settings.
    - path: pipeline.env
      required: false
  environment: *environment
  depends_on: &migrated
    migration: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-healthcheck: &healthcheck
  interval: 30s
  timeout: 20s
  retries: 5
  start_period: 90s
  start_interval: 3s

services:
  postgres:
    image: postgres:17.6-bookworm
    user: postgres
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: pipeline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make secrets}
    configs:
      - source: databases
        target: /docker-entrypoint-initdb.d/databases.sql
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *healthcheck
      # Over TCP, which the server does not offer while it creates the databases.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pipeline]

  redis:
    image: redis:7.4.5-bookworm
    user: redis
    restart: unless-stopped
    logging: *logging
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make secrets}
    # Nothing is saved: Airflow queues a lost task again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run make secrets}"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, redis-cli, -e, ping]

  mlflow:
    <<: *image
    command: [python, -m, yelp_pipeline.orchestration.mlflow_server]
    environment:
      MLFLOW_HOST: 0.0.0.0
      MLFLOW_BACKEND_STORE_URI: &mlflow-database postgresql+psycopg2://pipeline:${POSTGRES_PASSWORD:?run make secrets}@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /data/home/mlflow/artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
      MLFLOW_PUBLIC_URL: *mlflow-url
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?run make secrets}
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    depends_on:
      migration: { condition: service_completed_successfully }
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://mlflow:5000/health')"]

  migration:
    <<: *airflow
    # The other services run the image that this one builds.
    build: .
    command:
      - sh
      - -ec
      - |
        mkdir -p /data/home/inbox
        python -m yelp_pipeline.registry.migration
        exec airflow db migrate
    environment:
      <<: *environment
      MLFLOW_BACKEND_STORE_URI: *mlflow-database
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *airflow
    command:
      - sh
      - -c
      - |
        umask 077
        printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > "$$AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE"
        exec airflow api-server --proxy-headers
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make secrets}
      AIRFLOW__API__HOST: 0.0.0.0
      # A proxy on the host arrives from the address of Docker's gateway, which varies.
      FORWARDED_ALLOW_IPS: "*"
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /home/pipeline/passwords.json
    ports:
      - 127.0.0.1:${AIRFLOW_PORT:-8080}:8080
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://api-server:8080/api/v2/version')"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]

  worker: &worker
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]
    scale: ${WORKERS:-1}
    # The pipeline reads these limits, so workers on one host do not oversubscribe it.
    cpus: ${WORKER_CPUS:-2}
    mem_limit: ${WORKER_MEMORY:-10g}
    stop_grace_period: 5m
    depends_on:
      <<: *migrated
      api-server: { condition: service_healthy }
      mlflow: { condition: service_healthy }
    healthcheck:
      <<: *healthcheck
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$(hostname)"

  urgent-worker:
    <<: *worker
    # It has several slots, so that a rollback never waits for an export or an erasure to end.
    command: [airflow, celery, worker, --skip-serve-logs, --queues, urgent, --concurrency, "4"]
    scale: 1

  serve:
    <<: *image
    command: [yelp-pipeline, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      YELP_PIPELINE_HOME: /data/home
      YELP_PIPELINE_SERVE__TOKEN: ${SERVE_TOKEN:?run make secrets}
    volumes:
      - home:/data/home:ro
    ports:
      - 127.0.0.1:${SERVE_PORT:-8000}:8000
    # That service builds the image.
    depends_on:
      migration: { condition: service_started }
    healthcheck:
      <<: *healthcheck
      # It is unhealthy until the first release is published.
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://serve:8000/health')"]

configs:
  databases:
    content: |
      CREATE DATABASE airflow;
      CREATE DATABASE mlflow;

volumes:
  home:
  logs:
  postgres:
