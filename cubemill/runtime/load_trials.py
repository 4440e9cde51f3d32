"""The last step of a dry run: ingestion has validated the file, and the transformer tries its load."""

from cubemill.ingestion.output.preview import KeyReport
from cubemill.ingestion.receive.uploads import Upload
from cubemill.ingestion.validate.result import FileResult
from cubemill.ingestion.validate.submission import Submission
from cubemill.runtime.schema_evolution import check_schema_change
from cubemill.spec.catalog import Catalog
from cubemill.spec.row_scope import require_scope_plan
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import repository as tracker
from cubemill.transformer.load.questions import Incoming
from cubemill.transformer.load.trial import TriedFile, try_load


async def foresee_load(
    connection: Connection, catalog: Catalog, upload: Upload, new: Submission, result: FileResult
) -> KeyReport | None:
    """Raises what saving the file's new columns or loading it would ask or refuse."""
    if result.schema_change:
        check_schema_change(catalog, result.schema_change)
    incoming = Incoming(
        name=upload.plain_name,
        original_pid=new.original_pid,
        accepted=result.counts.accepted,
        rejected=result.counts.rejected,
        force=upload.force,
        confirmed=upload.confirmed,
    )
    position = new.replacement.position
    replaced = [await tracker.get(connection, pid) for pid in sorted(new.replacement.pids)]
    scope_plan = None
    if new.scope:
        scope_plan = require_scope_plan(new.scope, new.spec, catalog, new.timezone)
    file = TriedFile(
        spec=new.spec,
        incoming=incoming,
        rows=new.accepted_rows(),
        replaced=replaced,
        position=position,
        scope_plan=scope_plan,
    )
    keys = await try_load(connection, catalog, file)
    if keys is None:
        return None
    return KeyReport(keys.counts, keys.repeated, keys.restated)
