"""A database as an older MLflow left it, made with MLflow's own migrations."""

# The revision from before the table `endpoints` gained a column.
OLDER_REVISION = "f4a9b2c7d1e6"


def downgrade(uri):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    command.downgrade(_get_alembic_config(uri), OLDER_REVISION)
    return OLDER_REVISION
