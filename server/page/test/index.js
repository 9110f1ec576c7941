// Runs every test file in one process, so that they share a daemon and a browser. Arguments choose files.

import { readdirSync } from "node:fs";

const chosen = process.argv.slice(2);
const files = readdirSync(import.meta.dirname).filter((name) => name.endsWith(".test.js"));
await Promise.all(
  files
    .filter((file) => chosen.length === 0 || chosen.some((word) => file.includes(word)))
    .map((file) => import(`./${file}`)),
);
