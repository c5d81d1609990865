"""Great Expectations on an open DuckDB connection, for which it has no engine of its own.

Every use of the internals of Great Expectations and duckdb-engine is in this file.
"""

import logging
from typing import Any

import duckdb
import duckdb_engine
import sqlalchemy
from great_expectations.core.batch import Batch
from great_expectations.execution_engine import SqlAlchemyExecutionEngine
from great_expectations.execution_engine.sqlalchemy_batch_data import SqlAlchemyBatchData
from great_expectations.validator.validator import Validator
from sqlalchemy.dialects import postgresql, registry
from sqlalchemy.engine.cursor import FullyBufferedCursorFetchStrategy

from yelp_pipeline.core import sql
from yelp_pipeline.validation.results import NOT_RUN

# It logs a traceback for each try of a query that fails, and the result has that error too.
logging.getLogger(SqlAlchemyExecutionEngine.__module__).setLevel(logging.CRITICAL)


class BorrowedConnectionDialect(duckdb_engine.Dialect):
    """Queries on a borrowed connection, whose transaction and lifetime stay with its owner.

    That lets a suite see rows that are not committed yet.
    """

    supports_statement_cache = False
    failure: tuple[str, duckdb.Error] | None = None

    def leave_to_owner(self, connection: Any) -> None:
        pass

    do_begin = do_commit = do_rollback = do_close = do_terminate = leave_to_owner  # type: ignore[assignment]

    def do_execute(self, cursor: Any, statement: str, parameters: Any, context: Any = None) -> None:
        """A failed query aborts the transaction, so a retry raises the original error again."""
        if self.failure and self.failure[0] == statement:
            raise self.failure[1]
        try:
            cursor.execute(statement, parameters)
            # DuckDB streams, so an error may come only with the rows.
            rows = FullyBufferedCursorFetchStrategy(cursor, cursor.description, cursor.fetchall())
            context.cursor_fetch_strategy = rows
        except duckdb.TransactionException:
            raise duckdb.TransactionException(NOT_RUN) from None
        except duckdb.Error as error:
            self.failure = statement, error
            raise

    def get_columns(self, connection: Any, table_name: str, *_: Any, **__: Any) -> Any:
        described = connection.exec_driver_sql(f'DESCRIBE "{table_name}"').fetchall()
        return [{"name": name, "type": self.column_type(kind)} for name, kind, *_ in described]

    def column_type(self, name: str) -> Any:
        """Types that SQLAlchemy does not know, such as lists, can still be checked for NULL."""
        known = getattr(sqlalchemy.types, name, None) or self.ischema_names.get(name.lower())
        return (known or sqlalchemy.types.NullType)()


registry.register("duckdb.borrowed", __name__, BorrowedConnectionDialect.__name__)


class QuietValidator(Validator):
    def _determine_progress_bars(self) -> bool:
        return False


def validator_for(connection: sql.Connection, table: str) -> Validator:
    """A validator of the table or view of that name, temporary ones included."""
    engine = SqlAlchemyExecutionEngine(
        engine=sqlalchemy.create_engine(
            "duckdb+borrowed://",
            creator=lambda: duckdb_engine.ConnectionWrapper(connection),
            poolclass=sqlalchemy.pool.StaticPool,
        )
    )
    # This module decides the syntax of regular expressions and LIKE. DuckDB uses PostgreSQL's.
    engine.dialect_module = postgresql
    rows = SqlAlchemyBatchData(engine, table_name=table, create_temp_table=False)
    return QuietValidator(engine, batches=[Batch(data=rows)])  # type: ignore[arg-type]
