"""Taking any batch back out of the warehouse."""

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.ingest import ledger, warehouse, writing
from yelp_pipeline.ingest.merge import Arrival
from yelp_pipeline.ingest.tables import TABLES, Table
from yelp_pipeline.settings import Settings


def undo(settings: Settings, batch_id: int, accept: bool = False) -> warehouse.State | None:
    """Leave the warehouse as it would be had the batch never come, and give its new state.

    An undo that closes many businesses is refused without `accept`.
    """
    home = settings.paths
    with writing.sole_writer(home, settings.ingest.wait_seconds):
        state = warehouse.settled_state(home)
        in_force = {batch["id"]: batch for batch in state.batches} if state else {}
        if batch_id not in in_force:
            raise PipelineError(
                f"There is no batch {batch_id} in the warehouse in {home.root}.",
                f"The batches in force are: {', '.join(map(str, in_force)) or 'none'}.",
            )
        replaced = writing.replaced_by(home, batch_id)
        switches_back = in_force[batch_id]["replaces"] and replaced.exists()
        if switches_back and len(in_force) > 1:
            raise PipelineError(
                f"Batch {batch_id} replaced the warehouse, and later batches build on it.",
                f"Undo these first: {', '.join(map(str, list(in_force)[1:]))}.",
            )
        baseline = warehouse.closure_baseline(home, settings.scope.category)
        warehouse.expect_change(home)
        with writing.transaction(replaced if switches_back else home.warehouse) as connection:
            if not switches_back:
                remove_rows(connection, batch_id)
            ledger.strike_batch(connection, batch_id)
            if baseline and not accept:
                baseline.refuse_mass_closure(connection)
            connection.commit()
        if switches_back:
            writing.switch_to(home, replaced)
        return warehouse.settled_state(home)


def remove_rows(connection: sql.Connection, batch_id: int) -> None:
    for table in TABLES.values():
        connection.execute(
            sql.script(__file__, "undo").format(table=table.name, key=table.key, batch_id=batch_id)
        )
        replay(connection, table)
    connection.execute("DELETE FROM warehouse.quarantine WHERE batch_id = ?", [batch_id])


def replay(connection: sql.Connection, table: Table) -> None:
    """Merge what the other files said about the batch's rows again, in their order."""
    files = connection.execute("""
        SELECT batch_id, file_id, name, columns FROM warehouse.ledger.files
        WHERE file_id IN (SELECT file_id FROM deliveries) ORDER BY file_id""").fetchall()
    for batch_id, file_id, name, given in files:
        arrival = Arrival(connection, table, batch_id, file_id)
        rows = f"""(
            SELECT * REPLACE (coalesce(absent, {arrival.absent_mask(given)}) AS absent),
                row_number() OVER (ORDER BY {table.key}) AS number
            FROM deliveries WHERE file_id = {file_id})"""
        values = (
            f"if(absent & {bit} = 0, {column}, NULL) AS {column}"
            for column, bit in arrival.bits.items()
        )
        said = f"SELECT {', '.join(values)} FROM {rows} ORDER BY number"
        arrival.append(said)
        arrival.find_conflicts(given, f"SELECT number, absent FROM {rows}")
        if arrival.take_faults(given):
            connection.execute(
                f"""INSERT INTO warehouse.quarantine
                    SELECT ?, ?, ?, NULL, 'the row that it updated was undone', to_json(said)
                    FROM ({said}) AS said ANTI JOIN {arrival.target} USING ({table.key})""",
                [batch_id, table.name, name],
            )
        arrival.merge(given)
