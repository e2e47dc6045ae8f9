// Usage: mcp-client.js old|new MARK COMMAND [ARG...]
// Drives a server with an official client, and prints what it saw. MARK is a number of seconds to sleep.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

const [era, mark, command, ...args] = process.argv.slice(2);
const isOld = era === "old";
const { Client } = await import(isOld ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = await import(
  isOld ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio"
);
const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: "2026-07-28" } } },
);
const seen = { questions: [], errors: [], progress: [] };
const answers = [{ action: "accept", content: { approve: true } }, { action: "decline" }];
client.onerror = (error) => seen.errors.push(String(error));
client.setRequestHandler(
  isOld ? (await import("@modelcontextprotocol/sdk/types.js")).ElicitRequestSchema : "elicitation/create",
  (request) => answers[seen.questions.push(request.params.message) - 1],
);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

async function call(name, input, options = {}) {
  const request = { name, arguments: input };
  const result = await (isOld ? client.callTool(request, undefined, options) : client.callTool(request, options));
  return { ...result.structuredContent, isError: result.isError };
}

function isSleeping() {
  return readdirSync("/proc").some((id) => {
    try {
      return readFileSync(`/proc/${id}/cmdline`, "utf8") === `sleep\0${mark}\0`;
    } catch {
      return false;
    }
  });
}

seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
seen.command = await call("execute_os_command", { command: "echo hi | tee note", agent_id: "a", justification: "b" });
seen.code = await call("execute_code", { code: "print(open('note').read())", language: "python" });
seen.tests = await call("run_tests", { path: "test_sum.py" });
seen.check = await call("check_code", { code: "sudo ls", language: "bash" });
seen.refused = await call("execute_os_command", { command: "sudo --version" });
seen.approved = await call("execute_os_command", { command: "date +approved" });
seen.declined = await call("execute_os_command", { command: "date +declined" });

const stopper = new AbortController();
const options = { signal: stopper.signal, onprogress: (step) => seen.progress.push(step.progress) };
const sleeper = call("execute_os_command", { command: `sleep ${mark}` }, options).catch(() => "cancelled");
while (seen.progress.length < 2 || !isSleeping()) await pause(10);
stopper.abort();
seen.cancelled = await sleeper;
for (let tries = 0; (seen.sleepsOn = isSleeping()) && tries < 1000; tries++) await pause(10);

const files = [{ path: "in.txt", content: btoa("text") }];
seen.task = await call("execute_task", { task_description: "cp in.txt out.txt", agent: "shell", files, yolo_level: 2 });
const session = { session_id: seen.task.session_id };
seen.status = await call("get_sandbox_status", session);
seen.download = await call("download_files", session);
seen.cleanup = await call("cleanup_sandbox", session);
await client.close();
console.log(JSON.stringify(seen));
