// Line icons on a 24 by 24 grid.

import { svg } from "../lib/dom.js";

const PATHS = {
  overview: "M5 20v-8M12 20V4M19 20V9",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v5h16v-5",
  sources: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  files: "M6 3h8l5 5v13H6zM14 3v5h5",
  data: "M3 5h18v14H3zM3 10h18M3 14.5h18M9 5v14",
  specs: "M3 4h6v5H3zM3 15h6v5H3zM15 9.5h6v5h-6zM9 6.5h3v11H9M12 12h3",
  schedules: "M12 3a9 9 0 1 0 .01 0zM12 7v5l3 2",
  sinks: "M10 4H4v16h6M9 12h11M15.5 7.5 20 12l-4.5 4.5",
  credentials: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  tokens: "M7.5 8a4 4 0 1 0 .01 0zM11.5 12H21M17 12v3M20.5 12v4",
  audit: "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
