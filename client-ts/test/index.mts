// Runs every test file in one process, so that they share a daemon. Arguments choose files: `npm test -- retries`.

import { readdirSync } from "node:fs";

const chosen = process.argv.slice(2);
for (const file of readdirSync(import.meta.dirname).filter((name) => name.endsWith(".test.mts"))) {
  if (chosen.length === 0 || chosen.some((word) => file.includes(word))) await import(`./${file}`);
}
