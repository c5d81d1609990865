"""Undoes any batch, by removing its rows and merging the other batches again."""

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.ingest import ledger, warehouse, writing
from yelp_pipeline.ingest.merge import FileMerge
from yelp_pipeline.ingest.tables import FLAG_TABLES, TABLES, Table
from yelp_pipeline.settings import Settings


def undo(settings: Settings, batch_id: int, accept: bool = False) -> warehouse.State | None:
    """Leave the warehouse as it would be had the batch never come, and give its new state.

    An undo that closes or deletes many rows is refused without `accept`.
    """
    home = settings.paths
    with writing.write_lock(home, settings.ingest.wait_seconds):
        state = warehouse.current_state(home)
        active = {batch["id"]: batch for batch in state.batches} if state else {}
        if batch_id not in active:
            raise PipelineError(
                f"There is no batch {batch_id} in the warehouse in {home.root}.",
                f"The batches in force are: {', '.join(map(str, active)) or 'none'}.",
            )
        replaced = writing.backup_path(home, batch_id)
        switches_back = active[batch_id]["replaces"] and replaced.exists()
        if switches_back and len(active) > 1:
            raise PipelineError(
                f"Batch {batch_id} replaced the warehouse, and later batches build on it.",
                f"Undo these first: {', '.join(map(str, list(active)[1:]))}.",
            )
        baseline = warehouse.closure_baseline(home, settings.scope.category)
        warehouse.invalidate_summary(home)
        with writing.transaction(replaced if switches_back else home.warehouse) as connection:
            if not switches_back:
                remove_rows(connection, batch_id)
            ledger.record_undo(connection, batch_id)
            if baseline and not accept:
                baseline.refuse_mass_removal(connection)
            connection.commit()
        if switches_back:
            writing.switch_to(home, replaced)
        return warehouse.current_state(home)


def remove_rows(connection: sql.Connection, batch_id: int) -> None:
    for table in (TABLES | FLAG_TABLES).values():
        connection.execute(
            sql.script(__file__, "undo").format(table=table.name, key=table.key, batch_id=batch_id)
        )
        replay(connection, table)
    connection.execute("DELETE FROM warehouse.quarantine WHERE batch_id = ?", [batch_id])


def replay(connection: sql.Connection, table: Table) -> None:
    """Merge the other files' versions of the batch's rows again, in their original order."""
    files = connection.execute("""
        SELECT batch_id, file_id, name, columns FROM warehouse.ledger.files
        WHERE file_id IN (SELECT file_id FROM deliveries) ORDER BY file_id""").fetchall()
    for batch_id, file_id, name, given in files:
        merge = FileMerge(connection, table, batch_id, file_id)
        rows = f"""(
            SELECT * REPLACE (coalesce(absent, {merge.absent_mask(given)}) AS absent),
                row_number() OVER (ORDER BY {table.key}) AS number
            FROM deliveries WHERE file_id = {file_id})"""
        values = (
            f"if(absent & {bit} = 0, {column}, NULL) AS {column}"
            for column, bit in merge.bits.items()
        )
        delivered = f"SELECT {', '.join(values)} FROM {rows} ORDER BY number"
        merge.append(delivered)
        merge.find_conflicts(given, f"SELECT number, absent FROM {rows}")
        if merge.remove_bad_rows(given):
            connection.execute(
                f"""INSERT INTO warehouse.quarantine
                    SELECT ?, ?, ?, NULL, 'the row that it updated was undone', to_json(delivered)
                    FROM ({delivered}) AS delivered ANTI JOIN {merge.target} USING ({table.key})""",
                [batch_id, table.name, name],
            )
        merge.upsert(given)
