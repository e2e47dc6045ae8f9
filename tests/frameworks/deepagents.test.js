import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { test } from "node:test";
import { createDeepAgent } from "deepagents";
import { JailexecSandbox } from "jailexec/deepagents";
import { scripted } from "./deepagents.model.js";
import { FILES, isolation, PNG, PORT, REFUSAL, SERVE, until } from "./project.js";

const execute = (command) => ["execute", { command }];
const edit = (file_path, old_string, new_string) => ["edit_file", { file_path, old_string, new_string }];
const idIn = (output) => Number(/\[Command (\d+) is still/.exec(output)[1]);

async function open(t, files, flags) {
  const workspace = resolve(mkdtempSync("work-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(`${workspace}/${name}`), { recursive: true });
    writeFileSync(`${workspace}/${name}`, content);
  }
  const backend = await JailexecSandbox.open({ isolation, workspace, ...flags });
  t.after(() => backend.close());
  return { backend, workspace };
}

async function play(backend, script) {
  let hasEnded = false;
  const model = scripted(async function* () {
    yield* script();
    hasEnded = true;
  });
  const agent = createDeepAgent({ model, backend, tools: backend.tools });
  await agent.invoke({ messages: [{ role: "user", content: "Go." }] }, { recursionLimit: 1000 });
  assert.ok(hasEnded);
}

test("an agent edits a file, runs the tests, starts a server and answers a prompt", async (t) => {
  const { backend, workspace } = await open(t, FILES, { publish: "any" });
  await play(backend, async function* () {
    assert.match(yield execute("python3 -m unittest"), /FAILED.*exit code 1/s);
    assert.match(yield ["read_file", { file_path: `${workspace}/calc.py` }], /return a - b/);
    yield edit("/workspace/calc.py", "a - b", "a + b");
    assert.match(yield execute("python3 -m unittest"), /OK.*exit code 0/s);

    const serving = yield ["start_command", { command: SERVE, wait: 0 }];
    yield* until(/Serving/, serving, ["send_input", { id: idIn(serving), wait: 0.3 }]);
    const address = yield ["publish_port", { port: PORT }];
    assert.match(await (await fetch(`http://${address}/calc.py`)).text(), /a \+ b/);

    for (const tty of [true, false]) {
      const asking = yield ["start_command", { command: "python3 ask.py", tty, wait: 0 }];
      yield* until(/Name\? /, asking, ["send_input", { id: idIn(asking), wait: 0.3 }]);
      const answered = yield ["send_input", { id: idIn(asking), input: "Ann\n", wait: 60 }];
      assert.match(answered, tty ? /Hello, Ann True.*exit code 0/s : /Hello, Ann False.*exit code 0/s);
    }
    assert.match(yield ["stop_command", { id: idIn(serving) }], /exit code 137/);
    assert.match(yield ["send_input", { id: idIn(serving) }], /no command runs/);
    const counting = yield ["start_command", { command: "wc -l", wait: 0 }];
    assert.match(yield ["send_input", { id: idIn(counting), input: "a\nb\n\u0004", wait: 60 }], /^2\n/);
  });
  assert.equal(readFileSync(`${workspace}/calc.py`, "utf8"), FILES["calc.py"]);
});

test("refusals reach the model from every tool", async (t) => {
  const { backend } = await open(t, { ".env": "KEY=hidden\n" });
  await play(backend, async function* () {
    assert.match(yield execute("sudo make install"), REFUSAL);
    assert.match(yield ["start_command", { command: "sudo make install", wait: 60 }], REFUSAL);
    assert.match(yield ["read_file", { file_path: "/workspace/.env" }], /hint: /);
    assert.match(yield edit("/workspace/.env", "KEY", "x"), /hint: /);
    assert.match(yield ["write_file", { file_path: "/etc/passwd", content: "x" }], /hint: /);
    assert.match(yield ["grep", { pattern: "root", path: "/etc/shadow" }], /hint: /);
    assert.match(yield ["glob", { pattern: "*", path: "/absent" }], /No such file/);
    assert.match(yield ["publish_port", { port: PORT }], /--publish/);
    assert.match(yield execute("echo \0"), /jailexec: error: .*NUL/);
  });
});

test("the file tools find, page and delete, and long results are kept", async (t) => {
  const odd = "-a \"b': $c.py";
  const { backend, workspace } = await open(t, { [odd]: "-x:1\n", "in/b.py": "one\n-x\nthree", "in/c.txt": "-x\n", ".env": "-x" });
  await backend.execute("cd /");
  const paths = (items) => items.map(({ path }) => path.replace(`${workspace}/`, "")).sort();
  assert.deepEqual(paths((await backend.ls("/")).files).filter((path) => path !== ".env"), [odd, "in/"]);
  assert.deepEqual(paths((await backend.glob("**/*.py")).files), [odd, "in/b.py"]);
  assert.deepEqual(paths((await backend.glob("/in/*.py")).files), ["in/b.py"]);
  assert.deepEqual(paths((await backend.glob("*.txt", `${workspace}/in`)).files), ["in/c.txt"]);
  assert.deepEqual(paths((await backend.grep("-x", "/", "*.py")).matches), [odd, "in/b.py"]);
  assert.deepEqual((await backend.grep("-x", null, "in/*.py")).matches, [{ path: `${workspace}/in/b.py`, line: 2, text: "-x" }]);
  assert.equal((await backend.grep("-x", "/", null, 1)).truncated, true);
  const page = { content: "-x\n", totalLines: 3, startLine: 2, endLine: 2, nextOffset: 2, mimeType: "text/plain" };
  assert.deepEqual(await backend.read("in/b.py", 1, 1), page);
  await play(backend, async function* () {
    yield ["write_file", { file_path: "/workspace/a.png", content: PNG.toString("base64") }];
    assert.ok((yield ["read_file", { file_path: "/workspace/a.png" }]).includes(PNG.toString("base64")));
    yield ["delete", { file_path: `${workspace}/in` }];
    assert.doesNotMatch(yield ["ls", {}], /\/in\//);
    const [file_path] = /\/large_tool_results\/\S+\.txt/.exec(yield execute("seq 50000"));
    assert.match(yield ["read_file", { file_path, offset: 29999, limit: 1 }], /30000/);
  });
  assert.deepEqual(await backend.downloadFiles(["a.png", "in", "/tmp/../usr"]), [
    { path: "a.png", content: PNG, error: null },
    { path: "in", content: null, error: "file_not_found" },
    { path: "/tmp/../usr", content: null, error: "is_directory" },
  ]);
  const uploaded = await backend.uploadFiles([["new/a", PNG], ["/usr/a", PNG]]);
  assert.deepEqual(uploaded.map(({ error }) => error), [null, "permission_denied"]);
});

test("an edit changes only what it names", async (t) => {
  process.env.TOKEN = "a-made-up-token";
  const files = { saved: "\ufeffa\r\nb\r\nb\r\n", latin: Buffer.from([97, 233]), token: `a ${process.env.TOKEN}`, word: "a [secret]" };
  const { backend, workspace } = await open(t, files, { workspaceMode: "rw", secret: "TOKEN" });
  assert.match((await backend.edit("saved", "b", "c")).error, /2 times/);
  const edits = await Promise.all([backend.edit("saved", "a", "$&"), backend.edit("saved", "b", "c", true)]);
  assert.deepEqual(edits.map(({ occurrences }) => occurrences), [1, 2]);
  assert.equal(readFileSync(`${workspace}/saved`, "utf8"), "\ufeff$&\r\nc\r\nc\r\n");
  assert.match((await backend.edit("latin", "a", "b")).error, /not UTF-8/);
  assert.match((await backend.edit("token", "a ", "b ")).error, /holds a secret/);
  assert.equal((await backend.edit("word", "a ", "b ")).occurrences, 1);
});
