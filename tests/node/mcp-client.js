// Usage: mcp-client.js old|new tools|session MARK COMMAND [ARG...]
// Drives a server with an official client, and prints what it saw. MARK is a number of seconds to sleep.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

const [era, scenario, mark, command, ...args] = process.argv.slice(2);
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
  const pictures = result.content.filter((block) => block.type === "image");
  return { ...result.structuredContent, isError: result.isError, ...(pictures.length && { pictures }) };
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

async function cancelSleep(where) {
  const stopper = new AbortController();
  const options = { signal: stopper.signal, onprogress: (step) => seen.progress.push(step.progress) };
  const sleeper = call("execute_os_command", { command: `sleep ${mark}`, ...where }, options).catch(() => "cancelled");
  while (seen.progress.length < 2 || !isSleeping()) await pause(10);
  stopper.abort();
  seen.cancelled = await sleeper;
  for (let tries = 0; (seen.sleepsOn = isSleeping()) && tries < 1000; tries++) await pause(10);
}

async function tools() {
  seen.command = await call("execute_os_command", { command: "echo hi | tee note", agent_id: "a", justification: "b" });
  seen.code = await call("execute_code", { code: "print(open('note').read())", language: "python" });
  seen.tests = await call("run_tests", { path: "test_sum.py" });
  seen.check = await call("check_code", { code: "sudo ls", language: "bash" });
  seen.refused = await call("execute_os_command", { command: "sudo --version" });
  seen.approved = await call("execute_os_command", { command: "date +approved" });
  seen.declined = await call("execute_os_command", { command: "date +declined" });
  await cancelSleep({});

  const files = [{ path: "in.txt", content: btoa("text") }];
  const task = { task_description: "cp in.txt out.txt", agent: "shell", files, yolo_level: 2 };
  seen.task = await call("execute_task", task);
  const session = { session_id: seen.task.session_id };
  seen.status = await call("get_sandbox_status", session);
  seen.download = await call("download_files", session);
  seen.cleanup = await call("cleanup_sandbox", session);
}

async function session() {
  const where = { session_id: (await call("start_session", {})).session_id };
  const run = (command, more) => call("execute_os_command", { command, ...where, ...more });
  const cell = (code) => call("execute_code", { code, language: "python", ...where });
  seen.written = await call("write_file", { path: "sales.csv", data: "shop,total\na,1\nb,2\na,4\n", ...where });
  seen.loaded = await cell("import pandas as pd\nsales = pd.read_csv('sales.csv')");
  seen.used = await cell("sales.groupby('shop').total.sum().to_dict()");
  seen.plot = await cell("import matplotlib.pyplot as plt\nsales.plot()\nplt.savefig('plot.png')\nplt.show()");
  seen.picture = await call("read_file", { path: "plot.png", ...where });

  seen.asking = await run(`python3 -c "print('Hello,', input('Name? '))"`, { wait: 0.1 });
  const job_id = seen.asking.job_id;
  seen.dialogue = seen.asking.stdout;
  const type = async (data) => {
    seen.answered = await call("write_stdin", { job_id, data });
    seen.dialogue += seen.answered.output;
  };
  while (!seen.dialogue) await type("");
  await type("Ada\n");
  while (seen.answered.running) await type("");
  seen.stopped = await call("stop_job", { job_id: (await run("cat", { wait: 0 })).job_id });

  seen.approved = await run("date +approved");
  seen.declined = await run("date +declined");
  await cancelSleep(where);
  seen.kept = await cell("len(sales)");
  seen.ended = await call("stop_session", where);
}

seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
await { tools, session }[scenario]();
await client.close();
console.log(JSON.stringify(seen));
