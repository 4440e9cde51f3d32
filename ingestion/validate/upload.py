"""Validating an uploaded file, which may be a correction of an earlier one's rejected rows."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import is_transient
from cubemill.ingestion.corrections.prepare import UploadTerms, prepare_correction
from cubemill.ingestion.corrections.sheet import Sheet, read_sheet
from cubemill.ingestion.validate.file import Output, unreadable, validate_file
from cubemill.ingestion.validate.references import DimensionKeys, fetch_all_keys
from cubemill.ingestion.validate.result import FileResult
from cubemill.ingestion.validate.scope import ScopeCheck
from cubemill.ingestion.validate.turns import Turn, at_once
from cubemill.spec.field_changes import with_current_names, with_layout_of
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.tracker import repository as tracker


async def validate_upload(
    store: Store,
    spec: Spec,
    file_name: str,
    content: BinaryIO,
    terms: UploadTerms,
    outputs: Sequence[Output],
    scope: ScopeCheck | None,
    turn: Turn = at_once,
) -> FileResult:
    """Raises only transient errors: any other is in the result."""
    sheet = None
    correction = None
    keys = DimensionKeys()
    terms = replace(terms, options=with_current_names(terms.options, spec.definition))
    try:
        sheet = await asyncio.to_thread(read_sheet, file_name, content, spec, terms.options, store.settings)
        if sheet and any(change.reused for change in spec.definition.changes):
            terms = await _with_original_layout(store, spec, sheet, terms)
            sheet = await asyncio.to_thread(read_sheet, file_name, content, spec, terms.options, store.settings)
        if sheet:
            await turn()  # earlier files may correct the same rows
            async with store.database.connection() as connection:
                correction = await prepare_correction(connection, store, spec, sheet, terms)
        if spec.references:
            async with store.database.connection() as connection:
                keys = await fetch_all_keys(connection, spec)
    except (Exception, pl.exceptions.PanicException) as error:
        if is_transient(error):
            raise
        return replace(unreadable(file_name, error), original_pid=sheet.parent if sheet else None)
    keys.scope = scope
    return await asyncio.to_thread(
        validate_file, file_name, content, spec, terms.options, store.settings, outputs, correction, keys
    )


async def _with_original_layout(store: Store, spec: Spec, sheet: Sheet, terms: UploadTerms) -> UploadTerms:
    """Rejected rows keep the headers of their file's version, though other fields may have those names by now."""
    async with store.database.connection() as connection:
        original = await tracker.original_of(connection, spec.id, sheet.parent, before=None)
    if original is None:
        return terms
    return replace(terms, options=with_layout_of(original, terms.options, spec.definition))
