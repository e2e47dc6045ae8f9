jailexec-node(7)

# NAME

jailexec-node - run code in a jail from Node, and give an agent framework its sandbox

# DESCRIPTION

The npm package *jailexec* lets a Node program check and run code that it does not trust. It has the
binary inside, and a small typed client that talks to "jailexec --jsonl". The binary decides all that is allowed.

```
import { run } from "jailexec";

const result = await run("print(6 * 7)");
console.log(result.status, result.stdout.trim());  // => ok 42
```

# INSTALLING

"make npm" in the source tree writes the package to _build_. With *CROSS* it is for another machine; see
*jailexec-install*(7). Install it in your project:

```
npm install ../jailexec/build/jailexec-*.tgz
npx jailexec --version
```

It needs Linux and Node 20.5 or later, has no dependencies and no install script, and works by *import* and by
*require*. For its types, TypeScript needs *@types/node*.

# RUNNING CODE

*run*(_payload_, _options_) builds a jail, runs the payload, and resolves to its result. The payload is
a string of code, or an array of a program and its arguments.

```
import { run } from "jailexec";

const options = { profile: "high", timeout: 10, stdin: "a b c" };
const counted = await run(["wc", "-w"], options);
console.log(counted.stdout.trim());  // => 3

const refused = await run("sudo make install");
console.log(refused.status);  // => denied
console.log(refused.hint);    // => run the command without sudo
```

These options are about one command:

*language*, *timeout*, *cwd*, *env*, *stdin*, *tty*, *meta*
	As under REQUESTS in *jailexec*(1). *stdin* is a string or bytes.

*onOutput*
	A function that gets each piece of output as it comes, as *stream*, *text* and *bytes*.

*signal*
	An AbortSignal. It kills the command, and the call then rejects with the signal's reason.

Every other option is a flag of *jailexec*(1), in camel case. An array repeats the flag, as in
*allowHost: ["example.com"]*. An object gives it pairs, as in *credential: {TOKEN: "example.com"}*. *true* sets a switch,
as in *root: true*. *binary* names a jailexec to use in place of the package's. Nobody is asked on the terminal
about an *ask* rule, so let one through with *approve*.

# RESULTS AND ERRORS

A result has *status*, *exitCode*, *stdout*, *stderr*, *truncated*, *value*, *images*, *files*, *reason*, *hint*,
*findings*, *violations*, *warnings*, *job* and *durationMs*. *stdoutBytes* and *stderrBytes* have output that is
not UTF-8. *record* and *check* are the whole records, which *jailexec-records*(5) describes.

A refusal, a timeout and a failure of the payload are results. A call rejects with a *JailexecError* if jailexec
could not do what was asked: an option is bad, the input is not code, or the binary is missing or has died. The message is
jailexec's own. An operation that fails rejects too, with a *code* such as "ENOENT".

# SESSIONS

*Session.open*(_flags_) starts one jail for many commands; see *jailexec-sessions*(7). Calls may overlap. 64 run at
once, unless *jobs* says otherwise. The values of a session's *env* are on jailexec's command line, where other users of the
machine can read them. Put a secret in your own environment, and pass only its name, as in *secret: "TOKEN"*.

```
import { Session } from "jailexec";

const session = await Session.open({ profile: "medium" });
await session.writeFile("data.txt", "3 1 2");
await session.run("rows = open('data.txt').read().split()", { language: "python" });
const { value } = await session.run("sorted(rows)", { language: "python" });
console.log(value);  // => ['1', '2', '3']
await session.close();
```

*run*(_payload_, _options_)
	Takes the options for one command, and any other key of a request. With *background: true* it resolves at once, and
	the result has *job*. To get a job's output by *onOutput*, use *start*.

*start*(_payload_, _options_)
	Returns a command without waiting; see below.

*readFile*(_path_), *writeFile*(_path_, _data_), *listFiles*(_path_)
	They act in the jail, with the payload's rights, on files of up to 16 MiB.

*publish*(_port_, _hostPort_)
	Resolves to the port of your 127.0.0.1 that leads to that port of the jail. Open the session with *publish: "any"*.

*jobs*(), *logs*(_job_), *kill*(_job_)
	As the *session* commands of those names.

*close*()
	Ends the session and all that runs in it. "await using" does the same.

A session also ends when your program does, even if that is killed. If the option *session* names one that lives
already, it is joined and left running.

On a profile with a copy-on-write workspace, such as the default, *close* drops the changes. To keep them, give them a name
with *sandbox* and use "jailexec sandbox apply", or write to the folder itself with *workspaceMode: "rw"*. If your
program ends without *close*, they stay in a sandbox whose name begins with "node-".

# COMMANDS THAT GO ON

A started command has *write*(_data_) and *end*() for its input, *resize*({_rows_, _columns_}), and *wait*()
for its result. *kill*(_signal_) signals its process group, and *stop*() kills all that it started.
*end*, *kill* and *stop* do nothing if the input or the command has ended already.
With *background: true* it is a job, which has no timeout, and *wait* resolves when the job ends.

```
import { Session } from "jailexec";

const session = await Session.open({ publish: "any" });

const prompt = session.start('read -p "Name? " name; echo "Hello, $name"');
await prompt.write("Ann\\n");
console.log((await prompt.wait()).stdout.trim());  // => Hello, Ann

await new Promise((onOutput) =>
  session.start("python3 -m http.server 8000", { background: true, onOutput }));
const port = await session.publish(8000);
console.log((await fetch(`http://127.0.0.1:${port}/`)).status);  // => 200
await session.close();
```

# OPENAI AGENTS SDK

*JailexecSandboxClient* gives each *SandboxAgent* of *@openai/agents* a session. It takes the flags of *Session.open*, and a
run's *sandbox.options* are laid over them. It is tested with version 0.20. Here _model.js_ stands for your model.

```
import { run } from "@openai/agents";
import { file, SandboxAgent } from "@openai/agents/sandbox";
import { JailexecSandboxClient } from "jailexec/openai-agents";
import { model } from "./model.js";

const entries = { "sum.py": file({ content: "print(40 + 2)" }) };
const agent = new SandboxAgent({ name: "coder", model, defaultManifest: { entries } });
const client = new JailexecSandboxClient({ profile: "build" });
const result = await run(agent, "Run sum.py.", { sandbox: { client } });
console.log(result.finalOutput);  // => 42
```

The workspace starts empty, is filled from the manifest, and ends with the session. To work on a folder of yours, name it with
*workspace*. The agent can run commands with or without a terminal, type into them, apply patches and view
images. Each command is a new shell, and is ended by the session's *timeout*, so raise that for a server. A refusal or a
limit is in the tool's output, with its reason and hint.

To reach a server, give the client *publish: "any"*, make the session yourself with *client.create*, and pass it as
*sandbox.session*. Its *resolveExposedPort*(_port_) then gives the address. Close that session when you are done.

[[ *In the manifest*
:[ *What happens*
|  file, dir, permissions, environment
:  They are made or set in the jail.
|  local_file, local_dir
:  A jail of its own reads the source. A masked file, such as _.env_, is an error; use *workspace* for such a folder.
|  git_repo
:  git fetches it in the jail, so allow its host.
|  extraPathGrants
:  They become *--ro* and *--rw*. A different *hostPath* is refused.
|  root
:  It must be _/workspace_, or the folder of *workspace*.
|  mounts, users, groups
:  They are refused, and so is *runAs*.

Snapshots and *archiveLimits* are refused. A run that waits for an approval keeps its session, and can be resumed with the same
client in the same process.

# DEEPAGENTS

*JailexecSandbox* is a *backend* for *deepagents*. It takes the flags of *Session.open*, so its workspace is the current
folder unless you name another. It is tested with version 1.16.

```
import { createDeepAgent } from "deepagents";
import { JailexecSandbox } from "jailexec/deepagents";
import { model } from "./model.js";

const backend = await JailexecSandbox.open({ publish: "any" });
await backend.write("sum.py", "print(40 + 2)");
const agent = createDeepAgent({ model, backend, tools: backend.tools });
const { messages } = await agent.invoke({ messages: [["user", "Run sum.py."]] });
console.log(messages.at(-1)?.text);  // => 42
await backend.close();
```

*execute* runs in the session's shell, which remembers its folder and variables. A refusal reaches the model with its reason and
hint, from the file tools too. For those, the path "/" means the workspace, and the framework's _/large_tool_results_ and
_/conversation_history_ lie in the jail's temporary folder.

The framework has no notion of input, terminals or ports, so *backend.tools* adds these:

[[ start_command
:[ starts a job, with a terminal if asked, and returns its id and first output
|  send_input
:  types into it, and returns its new output
|  stop_command
:  kills it
|  publish_port
:  gives a server's address on your 127.0.0.1, if *publish* allows that port

# LIMITATIONS

The adapters need bash and the usual file tools in the jail, which matters with *image*. They refuse to edit a file
that is not UTF-8, or that holds the value of a *secret*; a command can still change it. Without namespaces, the file tools
understand _/workspace_ but commands do not, so those must use relative paths.

"make test-frameworks" runs an agent of each framework against the packed tarball, with a scripted model.

# SEE ALSO

*jailexec*(1), *jailexec-sessions*(7), *jailexec-records*(5), *jailexec-install*(7)
