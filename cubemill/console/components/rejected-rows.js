// The part of a file's page in which its rejected rows are corrected or downloaded.

import { download, get, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { isNotData } from "../lib/reasons.js";
import { correctionGrid } from "./correction-grid.js";
import { errorSummary } from "./error-summary.js";
import { filePath, rowsToCorrect } from "./file-status.js";
import { button, buttonLink, card, hint, row } from "./widgets.js";

const MAX_ROWS = 100; // as many rejected rows as a dry run gives

export async function rejectedRowsCard(file, onSent) {
  const path = filePath(file);
  const { rows } = await get(`${path}/rejected`, { size: MAX_ROWS });
  const { faults } = await get(`${path}/faults`);
  const isLong = file.open_error_count > rows.length;
  const saveAs = (extension) => () => download(`errors_${file.pid}.${extension}`, `${path}/errors.${extension}`);
  const correcting = [
    hint("Correct the cells here, and send the rows that pass. The others stay open."),
    rows.length > 0 && correctionGrid(file, rows, onSent),
    hint("For a long list, download the rows, correct them in a spreadsheet, and upload that file as it is."),
    row(
      button("Download for Excel", saveAs("xlsx")),
      button("Download as CSV", saveAs("csv")),
      buttonLink(withQuery("#/upload", { spec: file.ingestion_name }), "Upload corrected rows"),
    ),
  ];
  const title = ["Rejected rows", isLong && hint(`The first ${rows.length} of ${count(file.open_error_count)}`)];
  if (rowsToCorrect(file) > 0 && !faults.every(isNotData)) {
    return card(title, isLong && errorSummary(faults), correcting);
  }
  return card(title,
    h("p", "These are totals, footnotes or repeated headers. They are not data, so there is nothing to correct."),
    h("details", h("summary", "Look at them"), h("div.stack", correcting)));
}
