// Line icons on a grid of 24. They only decorate, so each control has its name in words too.

import { svg } from "../dom.js";

const ring = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";

const PATHS = {
  memories: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5",
  messages: "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-5 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2",
  review: `${ring}M8 12.5l3 3 5-6.5`,
  profile: "M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M4.5 21a7.5 6 0 0 1 15 0",
  board: "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2M8 8v8M12 8v4M16 8v6",
  playground: "M9 3h6M10 3v6l-5.5 9.5A1.7 1.7 0 0 0 6 21h12a1.7 1.7 0 0 0 1.5-2.5L14 9V3M7 15h10",
  overview: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M17 7a2 2 0 1 1-4 0 2 2 0 0 1 4 0M11 17a2 2 0 1 1-4 0 2 2 0 0 1 4 0",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.3 15.3L20 20",
  add: "M12 5v14M5 12h14",
  edit: "M4 20l1-4.5L16.5 4a2.4 2.4 0 0 1 3.5 3.5L8.5 19zM14.5 6l3.5 3.5",
  pin: "M8 3h8M9.5 3v6L6 14h12l-3.5-5V3M12 14v7",
  archive: "M3 5h18v4H3zM5 9v10h14V9M10 13h4",
  restore: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5",
  forget: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  yes: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  skip: "M5 12h14M13 6l6 6-6 6",
  swap: "M8 9l4-4 4 4M8 15l4 4 4-4",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  theme: `${ring}M12 3v18M12 8l5-3.5M12 13l8-5.5M12 18l9-6`,
  key: "M12 15.5a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.7 12.3L20 3M16.5 6.5l3 3",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  alert: `${ring}M12 7.5v5.5M12 16.4v.1`,
  project: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
