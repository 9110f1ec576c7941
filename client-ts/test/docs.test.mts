import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { address, newUser, node, nowhere, PACKAGE, run, scratch } from "./daemon.mjs";
import { mockLlm } from "./llm.mjs";

/** A project outside the checkout with the packed client, and the checkout's other packages. */
async function projectWithTarball() {
  const project = scratch();
  const installed = join(project, "node_modules/recalld");
  mkdirSync(installed, { recursive: true });
  const packed = await run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", project], {
    cwd: PACKAGE,
  });
  await run("tar", ["-xzf", join(project, packed.stdout.trim()), "-C", installed, "--strip-components=1"]);
  const { dependencies } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8")) as {
    dependencies: object;
  };
  for (const name of [...Object.keys(dependencies), "openai", "ai", "@ai-sdk/openai-compatible", "@types/node"]) {
    mkdirSync(join(project, "node_modules", name, ".."), { recursive: true });
    symlinkSync(join(PACKAGE, "node_modules", name), join(project, "node_modules", name));
  }
  return project;
}

test("the docs' snippets compile and run, in order, on the packed client", async (t) => {
  const [project, llm] = [await projectWithTarball(), await mockLlm(t, "You are allergic to peanuts.")];
  for (const page of ["../docs/typescript.md", "README.md"]) {
    const snippets = [...readFileSync(join(PACKAGE, page), "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(
      ([, code]) => code,
    );
    const program = snippets
      .join("\n")
      .replaceAll("127.0.0.1:7707", address)
      .replaceAll('"ana"', `"${newUser().userId}"`);
    writeFileSync(join(project, "page.mts"), program);
    const compilerOptions = { strict: true, module: "node16", target: "es2022", skipLibCheck: true, types: ["node"] };
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    await node(["node_modules/typescript/bin/tsc", "-p", project]);
    assert.match(await node([join(project, "page.mjs")], llm.env), /peanuts/);
  }
});

test("the chat example remembers across runs, and says when the daemon is down", async (t) => {
  const llm = await mockLlm(t);
  const example = ["--import", "tsx", "examples/chat.mts", "mock", newUser().userId];
  assert.match(await node(example, llm.env, "I'm allergic to peanuts.\n\nThanks.\n"), /Noted.*Noted/s);
  await node(example, llm.env, "What am I allergic to?\n");
  assert.equal(llm.prompts[2]?.length, 1);
  assert.match(JSON.stringify(llm.prompts[2]), /peanuts/);
  await assert.rejects(node(example, { ...llm.env, RECALLD_SERVER: nowhere() }, "Hi\n"), {
    stderr: /^cannot reach recalld/,
  });
});
