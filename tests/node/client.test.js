// test_node_client.py runs this in a project that has the package installed.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { JailexecError, run, Session } from "jailexec";

const listed = (kind, ...flags) =>
  execFileSync("node_modules/.bin/jailexec", [kind, "list", ...flags], { encoding: "utf8" });

async function open(t, flags) {
  const session = await Session.open(flags);
  t.after(() => session.close());
  return session;
}

/** Options that collect a command's output, and a way to wait for some of it. */
function watcher() {
  let text = "";
  let wake = () => {};
  const onOutput = (output) => {
    text += output.text;
    wake();
  };
  const until = async (part) => {
    while (!text.includes(part)) await new Promise((resolve) => (wake = resolve));
  };
  return { onOutput, until };
}

function fakeBinary(name, body) {
  writeFileSync(name, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return `./${name}`;
}

test("the main job runs by import and by require", async () => {
  for (const client of [{ run }, createRequire(import.meta.url)("jailexec")]) {
    const result = await client.run("print(sum(range(10)))", { profile: "medium" });
    assert.deepEqual([result.status, result.exitCode, result.stdout, result.check.language], ["ok", 0, "45\n", "python"]);
  }
});

test("a refusal, a failure and a timeout are results", async () => {
  const refused = await run("sudo --version");
  assert.deepEqual([refused.status, refused.exitCode, refused.reason.rule], ["denied", 126, "privilege.escalate"]);
  assert.deepEqual([refused.hint, refused.findings[0].line], ["run the command without sudo", 1]);
  const failed = await run("touch new; echo no >&2; exit 3");
  assert.deepEqual([failed.status, failed.exitCode, failed.stderr], ["failed", 3, "no\n"]);
  assert.deepEqual(failed.files, [{ path: "new", change: "created" }]);
  assert.equal((await run("sleep 30", { timeout: 0.1 })).status, "timeout");
  assert.equal((await run("true", { timeout: "1h" })).status, "ok");
});

test("options become flags and request keys, and text stays text", async () => {
  const odd = "-x 'a\"\n$(b)";
  const flags = { workspaceMode: "rw", justification: odd, auditOnly: true, ledger: false, ro: ["/usr", "/etc/passwd"] };
  const request = { env: { ODD: odd }, cwd: "node_modules", stdin: Buffer.from([255, 0]), meta: { some_Key: 1 } };
  const result = await run('printf %s "$ODD" "${PWD##*/}"; cat', { ...flags, ...request });
  assert.deepEqual(result.stdoutBytes, Buffer.concat([Buffer.from(`${odd}node_modules`), request.stdin]));
  const { workspace, justification, audit_only, ledger, meta } = result.record;
  assert.deepEqual([workspace.mode, justification, audit_only, ledger, meta], ["rw", odd, true, undefined, request.meta]);
  assert.equal((await run(["printf", "%s", odd])).stdout, odd);
});

test("a bad option rejects with jailexec's sentence", async (t) => {
  for (const [options, message] of [
    [{ alowHost: "a" }, /^unknown option --alow-host/],
    [{ alowHost: false }, /^unknown option --alow-host/],
    [{ profile: "x" }, /^there is no profile 'x'/],
    [{ network: false }, /^--network needs a value/],
    [{ sandbox: true, profile: "high" }, /^--sandbox needs a value/],
    [{ root: true }, /--image/],
    [{ dryRun: true }, /not an option of this client/],
    [{ ro: new Set(["/usr"]) }, /^ro: expected a string/],
    [{ justification: "a\0" }, /^cannot start .*null bytes/],
    [{ justification: "a".repeat(3 << 20) }, /^cannot start .*E2BIG/],
    [{ binary: "/no/such" }, /^cannot start \/no\/such: .*ENOENT/],
  ]) {
    await assert.rejects(run("true", options), { name: "JailexecError", message });
    await assert.rejects(Session.open(options), { name: "JailexecError", message });
  }
  const session = await open(t);
  await assert.rejects(session.run("true", { langauge: "bash" }), /unknown key 'langauge'/);
  await assert.rejects(session.run("echo \ud800"), JailexecError);
  await assert.rejects(session.run("true", { id: "mine" }), /meta/);
  assert.equal((await session.run("true")).status, "ok");
});

test("unknown records and keys are passed over, and a death rejects", async () => {
  const answer = `read line; id=$(echo "$line" | cut -d '"' -f 4)
    printf '{"type":"%s","id":"'$id'","status":"ok","stdout":"x","new":1}\\n' novelty result; cat`;
  assert.equal((await run("true", { binary: fakeBinary("newer", answer) })).record.new, 1);
  await assert.rejects(run("true", { binary: fakeBinary("dies", "kill -KILL $$") }), /ended by SIGKILL/);
  const cut = fakeBinary("cut", `printf '{"type":'; kill -KILL $$`);
  await assert.rejects(run("true", { binary: cut }), /ended by SIGKILL/);
  await assert.rejects(run("true", { binary: fakeBinary("other", "echo hello; exec cat") }), /no record: hello/);
});

test("the death of a session's jailexec rejects what waits, and what follows", async (t) => {
  const binary = fakeBinary("noted", '[ $1 != --jsonl ] || echo $$ >pid; exec node_modules/.bin/jailexec "$@"');
  const session = await open(t, { binary });
  const { onOutput, until } = watcher();
  const command = session.start("echo up; sleep 30", { onOutput });
  await until("up");
  process.kill(Number(readFileSync("pid")), "SIGKILL");
  await assert.rejects(command.wait(), /ended by SIGKILL/);
  await assert.rejects(session.readFile("pid"), /ended by SIGKILL/);
});

test("the death of the session itself rejects a wait for its job", async (t) => {
  const session = await open(t);
  const { onOutput, until } = watcher();
  const job = session.start("echo up; sleep 30", { background: true, onOutput });
  await until("up");
  await session.run("true");
  process.kill(JSON.parse(listed("session")).pid, "SIGKILL");
  await assert.rejects(job.wait(), /has ended/);
  assert.equal(session.isOpen, false);
});

test("input waits while the command has too much unread", async (t) => {
  const session = await open(t, { profile: "build" });
  const command = session.start("until [ -e go ]; do sleep 0.05; done; wc -c", { stdinOpen: true });
  await command.write(Buffer.alloc(63 << 20));
  const rest = command.write(Buffer.alloc(4 << 20));
  await session.run("sleep 0.5; touch go");
  await rest;
  await command.end();
  assert.equal((await command.wait()).stdout, `${67 << 20}\n`);
});

test("a session remembers, and calls overlap", async (t) => {
  const session = await open(t, { env: { GIVEN: "a=b" }, profile: "build" });
  await session.run("cd /tmp; kept=1; mkfifo meeting");
  assert.equal((await session.run("echo $PWD $kept $GIVEN")).stdout, "/tmp 1 a=b\n");
  const [reader] = await Promise.all([session.run("cat meeting"), session.run("echo met >meeting")]);
  assert.equal(reader.stdout, "met\n");
  const numbers = Array.from({ length: 100 }, (_, index) => `${index}`);
  const results = await Promise.all(numbers.map((number) => session.run(["printf", number])));
  assert.deepEqual(results.map((result) => result.stdout), numbers);
  await session.run("class Picture:\n  def _repr_png_(self): return b'\\x89PNG'", { language: "python" });
  const cells = await Promise.all(["6 * 7", "Picture()"].map((code) => session.run(code, { language: "python" })));
  assert.equal(cells[0].value, "42");
  assert.deepEqual(cells[1].images, [{ mimeType: "image/png", data: Buffer.from("\x89PNG", "latin1") }]);
});

test("files hold any bytes under any name", async (t) => {
  const session = await open(t);
  const [name, data] = ["-a \"b' \n$c", randomBytes(5 << 20)];
  await session.writeFile(name, new Uint8Array(data.buffer, 1, 5));
  assert.deepEqual(await session.readFile(name), data.subarray(1, 6));
  await session.writeFile(`new/${name}`, data);
  assert.ok(data.equals(await session.readFile(name, { cwd: "new" })));
  assert.deepEqual(await session.listFiles("new"), [{ name, type: "file", size: data.length }]);
  await session.writeFile("empty", "");
  assert.equal((await session.readFile("empty")).length, 0);
  assert.ok(!existsSync("new"));
  await assert.rejects(session.readFile("absent"), { code: "ENOENT", message: "absent: No such file or directory" });
  await assert.rejects(session.writeFile("large", Buffer.alloc(17 << 20)), { code: "EFBIG" });
  await assert.rejects(session.writeFile("huge", Buffer.alloc(50 << 20)), /put data in a file/);
  await assert.rejects(session.readFile("/etc/shadow"), { code: "EACCES", message: /hint: / });
});

test("a started command takes input, signals and a new size", async (t) => {
  const session = await open(t);
  const [data, pieces] = [randomBytes(3 << 20), []];
  const cat = session.start(["cat"], { onOutput: ({ bytes }) => pieces.push(bytes) });
  await Promise.all([cat.write(data), cat.write("é"), cat.end()]);
  assert.equal((await cat.wait()).status, "ok");
  assert.ok(Buffer.concat(pieces).equals(Buffer.concat([data, Buffer.from("é")])));
  await assert.rejects(cat.write("late"), { code: "ESRCH" });

  const { onOutput, until } = watcher();
  const asking = session.start('read -p "name? " name; stty size; echo "hi $name"; sleep 30', { tty: true, onOutput });
  await until("name? ");
  await asking.resize({ rows: 50, columns: 132 });
  await asking.write("Ann\n");
  await until("50 132\r\nhi Ann");
  await asking.kill("TERM");
  assert.equal((await asking.wait()).exitCode, 143);
});

test("an AbortSignal ends the command, even with input unread", async (t) => {
  const session = await open(t);
  await assert.rejects(session.run("touch ran", { signal: AbortSignal.abort() }), { name: "AbortError" });
  const stuffed = (code, options) => {
    const command = session.start(code, options);
    command.write(Buffer.alloc(40 << 20)).catch(() => {});
    return command.wait();
  };
  const asJob = (code, options) => session.start(code, { ...options, background: true }).wait();
  // timeout(1) leaves the command's process group.
  for (const launch of [run, session.run.bind(session), stuffed, asJob]) {
    const controller = new AbortController();
    const options = { signal: controller.signal, onOutput: () => controller.abort(new Error("enough")) };
    await assert.rejects(launch("trap '' TERM; timeout 100 sh -c 'echo up; sleep 100'; touch ran", options), /enough/);
  }
  await assert.rejects(session.readFile("ran"), { code: "ENOENT" });
  assert.deepEqual((await session.jobs()).filter((job) => job.status === "running"), []);
});

test("a job serves a published port, and has a log", async (t) => {
  const session = await open(t, { publish: "any" });
  const { onOutput, until } = watcher();
  await session.writeFile("page", "served");
  const server = session.start("python3 -m http.server 8000", { background: true, onOutput });
  await until("Serving");
  assert.equal(await (await fetch(`http://127.0.0.1:${await session.publish(8000)}/page`)).text(), "served");
  const [{ job, status }] = await session.jobs();
  assert.equal(status, "running");
  assert.match(String(await session.logs(job)), /Serving/);
  await session.kill(job);
  assert.equal((await server.wait()).status, "killed");
  assert.ok((await session.run("sleep 30", { background: true })).job);
  assert.equal((await session.start("sudo --version", { background: true }).wait()).status, "denied");
  await assert.rejects(session.logs("--help"), JailexecError);
});

test("closing ends what runs, and keeps only a sandbox that was named", async () => {
  const session = await Session.open();
  const { onOutput, until } = watcher();
  const command = session.start("touch dropped; echo up; sleep 100", { onOutput });
  await until("up");
  await session[Symbol.asyncDispose]();
  assert.equal((await command.wait()).reason.kind, "cancelled");
  await assert.rejects(session.run("true"), /closed/);
  assert.deepEqual([listed("session"), listed("sandbox")], ["", ""]);
  const named = await Session.open({ sandbox: "kept" });
  await named.writeFile("work", "done");
  await named.close();
  assert.equal((await run("cat work", { sandbox: "kept" })).stdout, "done");
});

test("a session that was not closed lets the program end", () => {
  const code = 'require("jailexec").Session.open().then((s) => s.run("sleep 100 & echo 1")).then((r) => console.log(r.status))';
  assert.equal(String(spawnSync(process.execPath, ["-e", code], { timeout: 60000 }).stdout), "ok\n");
});

test("a session is still found after the program changes its folder or environment", async () => {
  const [folder, environment] = [process.cwd(), process.env];
  for (const state of [undefined, "../relative-state"]) {
    const session = await Session.open({ state, binary: "node_modules/.bin/jailexec" });
    try {
      process.chdir("node_modules");
      process.env = { ...environment, JAILEXEC_STATE: `${folder}/../other-state` };
      const { job } = await session.run("true", { background: true });
      assert.deepEqual((await session.jobs()).map((each) => each.job), [job]);
      await session.close();
    } finally {
      process.chdir(folder);
      process.env = environment;
    }
    assert.ok(!listed("sandbox", ...(state ? ["--state", state] : [])).includes(session.name));
  }
});

test("ending what has ended is no error", async (t) => {
  const session = await open(t);
  const old = session.start("true", { background: true });
  await old.wait();
  // A session remembers its last 32 jobs.
  for (let count = 0; count < 33; count++) await session.start(["true"], { background: true }).wait();
  await Promise.all([old.end(), old.kill(), old.stop()]);

  const { onOutput, until } = watcher();
  const command = session.start("cat; echo up; sleep 1000", { onOutput });
  await command.end();
  await until("up");
  await command.end();
  await assert.rejects(command.kill("NO SUCH"), JailexecError);
  await session.close();
  for (const each of [old, command]) await Promise.all([each.end(), each.kill(), each.stop()]);
});

test("a program that is out of descriptors is told so", () => {
  const code = `const { run } = require("jailexec");
    try { for (;;) fs.openSync("/dev/null"); } catch {}
    run("true").catch((error) => fs.writeSync(1, String(error)));`;
  const { stdout } = spawnSync("sh", ["-c", 'ulimit -n 100; exec "$0" -e "$1"', process.execPath, code]);
  assert.match(String(stdout), /^JailexecError: cannot start .*EMFILE/);
});

test("no option is dropped in silence, and undefined keeps the default", async (t) => {
  const session = await open(t);
  await assert.rejects(session.run("true", { timeout: NaN }), /timeout: .*NaN/);
  await assert.rejects(run("true", { env: new Map([["A", "b"]]) }), /env: .*Map/);
  await assert.rejects(session.run("true", { background: true, onOutput() {} }), /use start/);
  let text = "";
  const onOutput = (output) => (text += output.text);
  const command = session.start("cat", { stdinOpen: undefined, stream: undefined, onOutput });
  await Promise.all([command.write("a"), command.end(), command.wait()]);
  assert.equal(text, "a");
});
