// A mock of OpenAI's chat completions on a loopback port. It gives the replies that it is told to, and then "Noted."

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

interface Request {
  stream?: boolean;
  messages: { role: string; content: unknown }[];
}

/** Text, a call of a tool, text that never ends, or an HTTP status. */
type Reply = string | { tool: string; input: object } | { unfinished: string } | number;

export async function mockLlm(t: TestContext, ...replies: Reply[]) {
  const prompts: Request["messages"][] = [];
  const server = createServer((incoming, response) => {
    void json(incoming).then((body) => {
      const { stream, messages } = body as Request;
      prompts.push(messages);
      const reply = replies.shift() ?? "Noted.";
      if (typeof reply === "number") return response.writeHead(reply, { "retry-after-ms": "1" }).end("{}");

      const isCall = typeof reply === "object" && "tool" in reply;
      const called = isCall && { name: reply.tool, arguments: JSON.stringify(reply.input) };
      const calls = called && { tool_calls: [{ index: 0, id: "call-1", type: "function", function: called }] };
      const content = typeof reply === "string" ? reply : isCall ? "" : reply.unfinished;
      const finish_reason = isCall ? "tool_calls" : "stop";
      const completion = (choice: object) =>
        JSON.stringify({ id: "reply", created: 1, model: "mock", choices: [{ index: 0, ...choice }] });

      response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
      if (!stream)
        return response.end(completion({ message: { role: "assistant", content, ...calls }, finish_reason }));
      const deltas = [{ role: "assistant", ...calls }, ...content.split(/(?= )/).map((word) => ({ content: word }))];
      for (const delta of deltas) response.write(`data: ${completion({ delta })}\n\n`);
      if (typeof reply === "object" && !isCall) return response;
      return response.end(`data: ${completion({ delta: {}, finish_reason })}\n\ndata: [DONE]\n\n`);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { baseURL, prompts, env: { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: "none" } };
}
