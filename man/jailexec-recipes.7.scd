jailexec-recipes(7)

# NAME

jailexec-recipes - short ways to use jailexec from other programs

# PYTHON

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

For a client's settings, such as _.mcp.json_. Add "--workspace", "DIR" where the
client does not start its servers in the project.

```
{"mcpServers": {"jailexec": {
  "command": "jailexec",
  "args": ["mcp", "--profile", "medium", "--agent-id", "desktop"]
}}}
```

# HOOKS

For _~/.claude/settings.json_, _~/.codex/hooks.json_ and _~/.gemini/settings.json_, in
that order. Each sends every tool to the hook, which passes over those that run no
command. Give both events the same options. See *jailexec-agents*(7).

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

An interactive agent runs inside the jail, its file tools included. It gets a terminal, the
project, its key, and only the hosts that you name: put its model's in place of
api.example.com. If the jail does not show the program, add *--ro* with its folder.

```
jailexec --tty --profile dev --timeout 12h --secret ANTHROPIC_API_KEY \\
  --allow-host api.example.com -- claude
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

```
jailexec -c 'touch new; sudo --version' |
  jq -r 'select(.type == "check").findings[] | "\\(.rule): \\(.hint)"'
jailexec -c 'touch new' |
  jq -r 'select(.type == "result").files[] | "\\(.change) \\(.path)"'
```

# MANY MACHINES

GNU parallel deals the requests out to the hosts in the file _machines_, where ":" is
this one. Each keeps its own chain, and the import merges them.

```
parallel --pipe --round-robin -N 10 --sshloginfile machines --jobs 1 \\
  jailexec --jsonl --jobs 4 --ledger <requests.jsonl >records.jsonl
jailexec log import records.jsonl
jailexec log verify
```

# SEE ALSO

*jailexec*(1), *jailexec-agents*(7), *jailexec-ledger*(7)
