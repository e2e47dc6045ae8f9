import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { run, RunState } from "@openai/agents";
import { file, filesystem, Manifest, SandboxAgent, shell, skills } from "@openai/agents/sandbox";
import { JailexecSandboxClient } from "jailexec/openai-agents";
import { scripted } from "./openai-agents.model.js";
import { FILES, isolation, PNG, PORT, REFUSAL, SERVE, until } from "./project.js";

const client = new JailexecSandboxClient({ isolation });
const entries = Object.fromEntries(Object.entries(FILES).map(([name, content]) => [name, file({ content })]));
const exec = (cmd, more) => ["exec_command", { cmd, yield_time_ms: 60000, ...more }];
const type = (id, chars, wait = 300) => ["write_stdin", { session_id: id, chars, yield_time_ms: wait }];
const patch = (kind, path, diff, moveTo) => ["apply_patch", { type: `${kind}_file`, path, diff, moveTo }];
const idIn = (output) => Number(/session ID (\d+)/.exec(output)[1]);

async function play(sandbox, script, more) {
  let hasEnded = false;
  const model = scripted(async function* () {
    yield* script();
    hasEnded = true;
  });
  await run(new SandboxAgent({ name: "coder", model, ...more }), "Go.", { sandbox, maxTurns: 300 });
  assert.ok(hasEnded);
}

async function create(t, manifest, options) {
  const session = await client.create({ manifest, options });
  t.after(() => session.close());
  return session;
}

test("an agent edits a file, runs the tests, starts a server and answers a prompt", async (t) => {
  const session = await create(t, { entries }, { publish: "any" });
  await play({ session }, async function* () {
    assert.match(yield exec("python3 -m unittest"), /exited with code 1\n.*FAILED/s);
    yield patch("update", "/workspace/calc.py", "@@\n def add(a, b):\n-    return a - b\n+    return a + b\n");
    assert.match(yield exec("python3 -m unittest"), /exited with code 0\n.*OK/s);

    const serving = yield exec(SERVE, { yield_time_ms: 0 });
    yield* until(/Serving/, serving, type(idIn(serving), ""));
    const { host, port } = await session.resolveExposedPort(PORT);
    assert.match(await (await fetch(`http://${host}:${port}/calc.py`)).text(), /a \+ b/);

    for (const tty of [true, false]) {
      const asking = yield exec("python3 ask.py", { tty, yield_time_ms: 0 });
      yield* until(/Name\? /, asking, type(idIn(asking), ""));
      assert.match(yield type(idIn(asking), "Ann\n", 60000), tty ? /code 0\n.*Hello, Ann True/s : /Hello, Ann False/);
    }
    assert.match(yield type(idIn(serving), "\u0003", 60000), /exited with code 0\n.*Keyboard interrupt/s);
    assert.match(yield type(idIn(serving), ""), /no command runs/);
  });
  assert.ok(!existsSync("calc.py"));
});

test("refusals and limits reach the model", async () => {
  mkdirSync("guarded");
  writeFileSync("guarded/.env", "KEY=hidden\n");
  await play({ client, options: { workspace: "guarded", timeout: 3 } }, async function* () {
    assert.match(yield exec("sudo make install", { max_output_tokens: 1 }), REFUSAL);
    assert.match(yield exec("sleep 30"), /code 124\n.*jailexec: timeout: /s);
    assert.match(yield exec("true", { workdir: "absent" }), /no such folder/);
    assert.match(yield exec("true", { workdir: "/usr" }), /escapes the workspace/);
    assert.match(yield patch("update", ".env", "@@\n-KEY=hidden\n+KEY=x\n"), /^failed: .*hint: /s);
    assert.match(yield ["view_image", { path: ".env" }], /hint: /);
    assert.match(yield patch("create", "/etc/new", "+x\n"), /^failed: .*escapes the workspace/);
    assert.match(yield exec("seq 100000", { max_output_tokens: 10 }), /token count: \d+\n.*left out.*\n100000\n$/s);
  });
});

test("patches create, move and delete, and commands share only files", async () => {
  const odd = "-a \"b' $c";
  const defaultManifest = { entries: { "sub/a.png": file({ content: PNG }) }, environment: { GIVEN: () => "-x\n" } };
  const script = async function* () {
    yield patch("create", odd, "+one\n");
    assert.match(yield patch("create", odd, "+two\n"), /exists/);
    yield patch("update", odd, "@@\n-one\n+two\n", "new/b");
    assert.match(yield exec('cd /; export GIVEN=other; cat "$OLDPWD/new/b"'), /Output:\ntwo$/);
    assert.match(yield exec('ls; printf %s "$GIVEN"'), /Output:\na.png\nnew\n-x\n$|Output:\nsub\n-x\n$/);
    yield patch("delete", "new/b");
    assert.match(yield exec("find . -type f"), /Output:\n.\/a.png\n$/);
    assert.match(yield ["view_image", { path: "a.png" }], /image\/png/);
    assert.match(yield ["view_image", { path: "b.png" }], /was not found/);
  };
  await play({ client, cwd: "sub" }, script, { defaultManifest });
});

test("a manifest's entries, modes and grants are honoured", async (t) => {
  const [shown, open] = [resolve("../shown"), resolve("../open")];
  execSync(`mkdir -p source/in ${shown} ${open}; echo 'echo ran' >source/in/tool; chmod +x source/in/tool; cd ${shown}
    echo fact >fact; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm one; git tag v1`);
  const session = await create(t, {
    entries: {
      copy: { type: "local_dir", src: "source" },
      one: { type: "local_file", src: `${shown}/fact`, permissions: 0o600 },
      empty: { type: "dir", permissions: 0o500, children: { inner: { type: "dir" } } },
      repo: { type: "git_repo", repo: `file://${shown}`, ref: "v1" },
      part: { type: "git_repo", repo: `file://${shown}`, subpath: "fact" },
    },
    extraPathGrants: [{ path: shown, readOnly: true }, { path: open }],
  });
  const { stdout } = await session.exec({ cmd: `copy/in/tool; cat one repo/fact part; stat -c %a one empty; echo 1 >${open}/a` });
  assert.equal(stdout, "ran\nfact\nfact\nfact\n600\n500\n");
  assert.equal(readFileSync(`${open}/a`, "utf8"), "1\n");
  assert.notEqual((await session.exec({ cmd: `touch ${shown}/a` })).exitCode, 0);
  assert.deepEqual(await session.listDir({ path: "empty" }), [{ name: "inner", path: "empty/inner", type: "dir" }]);
  assert.equal(String(await session.readFile({ path: `${shown}/fact`, maxBytes: 2 })), "fa");
  await assert.rejects(session.readFile({ path: "absent" }), { code: "workspace_read_not_found" });
  assert.deepEqual([await session.pathExists("one"), await session.directoryExists("one")], [true, false]);

  const capabilities = [shell(), skills({ skills: [{ name: "sum", description: "Adds.", content: "Use awk." }] })];
  const script = async function* () {
    assert.match(yield exec("cat .agents/sum/SKILL.md"), /Use awk/);
  };
  await play({ session }, script, { capabilities, defaultManifest: session.state.manifest });
});

test("what cannot be honoured is refused", async () => {
  execSync("mkdir secrets; echo KEY=1 >secrets/.env; echo x >../beyond; ln -s ../beyond link");
  const local = (kind, src) => ({ manifest: { entries: { a: { type: `local_${kind}`, src } } } });
  for (const [args, message] of [
    [{ manifest: { root: "/app" } }, /the root \/app/],
    [{ manifest: { users: [{ name: "ann" }] } }, /one user/],
    [{ manifest: { entries: { a: { type: "dir", group: { name: "staff" } } } } }, /one user/],
    [{ manifest: { entries: { a: { type: "mount", source: "/usr" } } } }, /the mount entry a/],
    [{ manifest: { extraPathGrants: [{ path: "/data", hostPath: "/usr" }] } }, /at another path/],
    [{ snapshot: { type: "local" } }, /snapshots/],
    [{ archiveLimits: {} }, /archiveLimits/],
    [{ options: { exposedPorts: [80] } }, /unknown option --exposed-ports/],
    [local("file", "../beyond"), /outside the current folder/],
    [local("file", "link"), /cannot copy/],
    [local("dir", "secrets"), /cannot copy .*\.env/s],
  ])
    await assert.rejects(client.create(args), message);
  await assert.rejects(play({ client }, async function* () {}, { runAs: "ann" }), /one user/);
  const session = await client.create(new Manifest(), { profile: "build" });
  await assert.rejects(session.resolveExposedPort(PORT), /--publish/);
  await assert.rejects(session.applyManifest(new Manifest({ extraPathGrants: [{ path: "/srv" }] })), /granting/);
  await client.delete(session.state);
  await assert.rejects(client.resume(session.state), /has ended/);
});

test("a run that waits for an approval keeps its session", async () => {
  const configureTools = (tools) => tools.map((tool) => ({ ...tool, needsApproval: async () => true }));
  for (const restore of [(agent, state) => state, (agent, state) => RunState.fromString(agent, state.toString())]) {
    const model = scripted([patch("create", "kept", "+still here\n"), exec("cat kept")]);
    const agent = new SandboxAgent({ name: "coder", model, capabilities: [filesystem(), shell({ configureTools })] });
    const state = await restore(agent, (await run(agent, "Go.", { sandbox: { client } })).state);
    state.approve(state.getInterruptions()[0]);
    assert.equal((await run(agent, state, { sandbox: { client } })).finalOutput, "still here");
  }
});
