jailexec-recipes(7)

# NAME

jailexec-recipes - short ways to use jailexec from other programs

# DESCRIPTION

Each recipe on this page is complete, and can be copied as it is. The simplest way to use jailexec is as a filter between
whatever writes the code and whatever reads the result:

```
echo 'print(6 * 7)' | jailexec | jq -r 'select(.type == "result").stdout'
```

From Python and Node, the clients of *jailexec-python*(7) and *jailexec-node*(7) are easier. The next two recipes show
how little any other language needs.

# PYTHON

One process for each piece of code. The last line of its output is the result.

```
import json, subprocess

def run(code):
    done = subprocess.run(["jailexec"], input=code, text=True,
                          stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1])

print(run("print(6 * 7)")["stdout"], end="")
```

# NODE

One process serves many requests, and each answer has its request's id.

```
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

const jail = spawn("jailexec", ["--jsonl", "--jobs", "4"]);
createInterface({ input: jail.stdout }).on("line", (line) => {
  const { type, id, status, stdout } = JSON.parse(line);
  if (type === "result") console.log(id, status, stdout.trim());
});
jail.stdin.end(JSON.stringify({ id: "a", code: "echo 42" }) + "\\n");
```

# MCP

This gives an MCP client tools that run code in the jail. Put it into the client's settings, such as _.mcp.json_.
If the client does not start its servers in the project's folder, add "--workspace" and that folder to the arguments.

```
{"mcpServers": {"jailexec": {
  "command": "jailexec",
  "args": ["mcp", "--profile", "medium", "--agent-id", "desktop"]
}}}
```

# ANOTHER MCP SERVER

A third-party MCP server normally runs with all your rights. To jail it, put jailexec and "--" before its command.
*--raw* passes the protocol through unchanged. This server can read the project, but not its secrets or any other
folder, and it cannot write or reach the network. The timeout is long, because it holds for the server's whole life.

```
{"mcpServers": {"files": {
  "command": "jailexec",
  "args": ["--raw", "--profile", "dev", "--timeout", "30d",
           "--workspace-mode", "ro", "--network", "none",
           "--ro", "/opt/servers",
           "--", "/opt/servers/node_modules/.bin/mcp-server-filesystem", "."]
}}}
```

Install the server beforehand, here into _/opt/servers_, as npx could not download it in this jail. For a server that
calls an API, replace "--network", "none" with "--network", "allowlist", "--credential", "TOKEN=api.example.com". It can
then use your $TOKEN at that host, and never sees it.

# HOOKS

These settings make a coding agent run its shell commands in the jail. They are for _~/.claude/settings.json_,
_~/.codex/hooks.json_ and _~/.gemini/settings.json_, in that order. Each sends every tool call to the hook, which ignores
the calls that run no command. "|| exit 2" refuses the call if jailexec is missing. If you add options, give both events the
same ones. See *jailexec-agents*(7).

```
{"hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [
  {"type": "command", "command": "jailexec hook claude-code || exit 2"}]}],
 "SessionEnd": [{"hooks": [
  {"type": "command", "command": "jailexec hook claude-code || exit 2"}]}]},
 "disableSkillShellExecution": true}
```

```
{"hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [
  {"type": "command", "command": "jailexec hook codex || exit 2"}]}],
 "SessionEnd": [{"hooks": [
  {"type": "command", "command": "jailexec hook codex || exit 2"}]}]}}
```

```
{"hooks": {"BeforeTool": [{"matcher": ".*", "hooks": [
  {"type": "command", "command": "jailexec hook gemini || exit 2"}]}],
 "SessionEnd": [{"hooks": [
  {"type": "command", "command": "jailexec hook gemini || exit 2"}]}]}}
```

# SHELL PREFIX

For Claude Code, in place of the hook. It keeps your allow rules, so *ls* asks nobody.
Save the script as _/usr/local/bin/jailexec-prefix_, make it executable, and name it in
_~/.claude/settings.json_. Options go before the "--".

```
#!/bin/sh
command -v jailexec >/dev/null || { echo "jailexec is missing" >&2; exit 2; }
exec jailexec shell-prefix -- "$1"
```

```
{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/usr/local/bin/jailexec-prefix"}}
```

# A WHOLE AGENT

A hook jails only an agent's shell commands. Here the whole interactive agent runs inside the jail, its file tools
included. It gets a terminal and the project, and can reach only the host that you name: put its model's host in place of
api.example.com. It can use your key there, but never holds it. If the jail does not show the program, add *--ro* with
its folder.

```
jailexec --tty --profile dev --timeout 12h --network allowlist \\
  --credential ANTHROPIC_API_KEY=api.example.com -- claude
```

Its home is the jail's, so it starts without your login and settings. Add *--session* _name_
to keep that home from one start to the next, and to look inside from another terminal:

```
jailexec --session agent --tty -- bash
```

# CI

The step has the payload's output and exit status, and the records go to a file that
the payload cannot reach.

```
jailexec --raw --profile build --allow-host '*.example.com' \\
  --audit-fd 3 -- make test 3>../audit.jsonl
```

# JQ

The first command prints why code was refused, and what to do instead. The second lists the files that a run changed.

```
jailexec -c 'touch new; sudo --version' |
  jq -r 'select(.type == "check").findings[] | "\\(.rule): \\(.hint)"'
jailexec -c 'touch new' |
  jq -r 'select(.type == "result").files[] | "\\(.change) \\(.path)"'
```

# MANY MACHINES

GNU parallel deals the requests out to the hosts in the file _machines_, where ":" is
this machine. Each machine keeps its own ledger, and the import merges their records into yours. For a cluster that
retries lost work, see *jailexec-ray*(7).

```
parallel --pipe --round-robin -N 10 --sshloginfile machines --jobs 1 \\
  jailexec --jsonl --jobs 4 --ledger <requests.jsonl >records.jsonl
jailexec log import records.jsonl
jailexec log verify
```

# SEE ALSO

*jailexec*(1), *jailexec-agents*(7), *jailexec-ledger*(7), *jailexec-python*(7), *jailexec-node*(7)
