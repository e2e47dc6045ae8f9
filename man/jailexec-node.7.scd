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
once, unless *jobs* says otherwise.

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
	the result has *job*.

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

A started command has *write*(_data_) and *end*() for its input, *kill*(_signal_), *resize*({_rows_, _columns_}), and *wait*()
for its result. With *background: true* it is a job, which has no timeout, and *wait* resolves when the job ends.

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

# SEE ALSO

*jailexec*(1), *jailexec-sessions*(7), *jailexec-records*(5), *jailexec-install*(7)
