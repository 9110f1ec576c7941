// A chat agent that remembers across runs. It talks to any OpenAI-compatible model:
//
//   OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none npm run example -- MODEL [USER]

import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

import OpenAI from "openai";
import { Client, RecalldError } from "recalld";

async function chat(model: string, userId: string): Promise<void> {
  const [llm, memory] = [new OpenAI(), new Client()];
  const scope = { userId, sessionId: randomUUID() };
  const history: OpenAI.ChatCompletionMessageParam[] = [];

  process.stdout.write("> ");
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim()) {
      const { context } = await memory.getContext(line, { ...scope, omitRecentTurns: true });
      // The context goes with this turn only, so the history stays as it was said, and in the provider's cache.
      const prompt = { role: "user", content: `${context}\n\n${line}`.trimStart() } as const;
      const stream = llm.chat.completions.stream({ model, messages: [...history, prompt] });
      stream.on("content", (token) => process.stdout.write(token));
      const reply = (await stream.finalContent()) ?? "";
      process.stdout.write("\n");

      const turns = [
        { role: "user", content: line },
        { role: "assistant", content: reply },
      ] as const;
      await memory.ingest(turns, scope);
      history.push(...turns);
    }
    process.stdout.write("> ");
  }
  await memory.endSession(scope);
}

const [model, userId = "me"] = process.argv.slice(2);
try {
  if (!model) throw new OpenAI.OpenAIError("usage: npm run example -- MODEL [USER]");
  await chat(model, userId);
} catch (error) {
  if (!(error instanceof RecalldError || error instanceof OpenAI.OpenAIError)) throw error;
  console.error(error.message);
  process.exit(1);
}
