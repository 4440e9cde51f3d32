// The part of a file's page in which its rejected rows are corrected or downloaded.

import { download, get, withQuery } from "../lib/api.js";
import { count } from "../lib/format.js";
import { correctionGrid } from "./correction-grid.js";
import { errorSummary } from "./error-summary.js";
import { filePath } from "./file-status.js";
import { button, buttonLink, card, hint, row } from "./widgets.js";

const MAX_ROWS = 100; // as many rejected rows as a dry run gives

export async function rejectedRowsCard(file, onSent) {
  const { rows } = await get(`${filePath(file)}/rejected`, { size: MAX_ROWS });
  const isLong = file.open_error_count > rows.length;
  const summary = isLong && errorSummary((await get(`${filePath(file)}/faults`)).faults);
  const saveAs = (extension) => () => download(`errors_${file.pid}.${extension}`, `${filePath(file)}/errors.${extension}`);
  return card(["Rejected rows", isLong && hint(`The first ${rows.length} of ${count(file.open_error_count)}`)],
    summary,
    hint("Correct the cells here, and send the rows that pass. The others stay open."),
    rows.length > 0 && correctionGrid(file, rows, onSent),
    hint("For a long list, download the rows, correct them in a spreadsheet, and upload that file as it is."),
    row(
      button("Download for Excel", saveAs("xlsx")),
      button("Download as CSV", saveAs("csv")),
      buttonLink(withQuery("#/upload", { spec: file.ingestion_name }), "Upload corrected rows"),
    ),
  );
}
