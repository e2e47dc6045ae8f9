jailexec-python(7)

# NAME

jailexec-python - run untrusted code from a Python program

# DESCRIPTION

The package *jailexec* lets a Python program run bash, Python or Node code in a jail, and gives it the result as an object.

```
import jailexec

result = jailexec.run("print(6 * 7)", language="python", timeout=10)
assert (result.status, result.stdout) == ("ok", "42\\n")

refused = jailexec.run("sudo ls")
assert refused.status == "denied"
assert refused.reason.rule == "privilege.escalate"
```

It needs Python 3.9 or later, and no other package. It only talks to "jailexec --jsonl", which makes every decision.

# INSTALLING

"make wheel" writes _build/jailexec-\*.whl_; install that file with pip. The wheel holds the client and the
*jailexec* program, which lands in the environment's _bin_ folder. The client uses that program even if the environment
is not activated. Without the wheel it looks on the *PATH*. The option *binary* names another.

# OPTIONS

*run*(_code_, ...) builds a new jail for one piece of code. These keywords describe the request; see REQUESTS in *jailexec*(1).

[[ *Keyword*
:[ *Meaning*
|  argv
:  a program and its arguments, in place of code
|  language
:  "bash", "python" or "node"; else it is detected
|  stdin
:  the input, as text or bytes, up to about 48 MiB
|  cwd, env
:  the folder to start in, and a dict of variables
|  tty
:  give it a terminal
|  id, meta
:  your own labels for the records; an id is text, or a whole number of 64 bits

Every other keyword is a flag of *jailexec*(1), with "\_" for "-". A list repeats the flag, a dict gives
_name_=_value_ for each item, and None leaves the flag out. True and False are only for flags that take no value.

```
import jailexec

result = jailexec.run(
    argv=["sh", "-c", 'cat > "$NAME"'], stdin=b"\\xff", env={"NAME": "out.bin"},
    profile="build", allow_host=["example.com", "*.example.org"], memory="64m")
assert [(file.path, file.change) for file in result.files] == [("out.bin", "created")]
```

jailexec has no terminal here, so a rule that would ask refuses, unless you pass *approve*.

# RESULTS AND ERRORS

A refusal, a timeout or a failure of the code is a *Result*. *jailexec-records*(5) explains its values.

[[ *Attribute*
:[ *Meaning*
|  status, ok, exit_code
:  how it ended; *ok* is true for the status "ok"
|  stdout, stderr, truncated
:  the output as text, with U+FFFD for bytes that are not UTF-8
|  stdout_bytes, stderr_bytes
:  the same output, exactly
|  value, images
:  a cell's last expression, and its pictures (*mime_type*, *data*)
|  files
:  what changed (*path*, *change*, *folder*)
|  reason, hint
:  why jailexec ended or refused it (*kind*, *message*, *rule*), and what to do
|  findings, warnings
:  what the check found (*rule*, *action*, *message*, *line*), and what was weaker than asked for
|  job
:  the id of the job that goes on
|  record, check
:  the whole records as dicts, with any keys that a later release adds

*jailexec.Error* is raised, with jailexec's own sentence, for a bad option, a missing program, or a jailexec that has died.
It is also raised for the status "error", which means that jailexec could not do its part: no jail can be built, or the input
is not usable, such as a model's reply with code in two languages. The exception's *result* then has that result.

A file or input operation that fails raises the usual *OSError*, such as *FileNotFoundError*. If a rule refuses it, that is
*PermissionError*.

# SESSIONS

A *Session* keeps one jail for many commands; see *jailexec-sessions*(7). All its keywords are flags. So the values of
its *env* are on jailexec's command line, where other users of the machine can read them. Put a secret in your own environment, and pass
only its name, as in secret="TOKEN".

```
import jailexec

with jailexec.Session(profile="medium") as session:
    session.write_file("data/numbers.txt", "3 1 2")
    session.run("cd data")
    session.run("rows = open('numbers.txt').read().split()", language="python")
    assert session.run("sorted(rows)", language="python").value == "['1', '2', '3']"
    assert [entry.name for entry in session.list_files()] == ["numbers.txt"]
```

*run*(_code_, ...)
	Run a command, and return its result. Its keywords are the keys of a request: those above, and others such as
	*background* and *timeout*, which can only be lower than the session's.

*start*(_code_, ...)
	The same, but return a *Command* at once.

*read_file*(_path_), *write_file*(_path_, _data_), *list_files*(_path_)
	Use files with the payload's view and rights. *read_file* returns bytes. A file may have up to 16 MiB.
	Each also takes *cwd* and *timeout*. A path must be UTF-8; use a command for a file with any other name.

*jobs*(), *logs*(_job_), *kill*(_job_)
	List the background jobs, get the end of one's output as bytes, or kill it.

*publish*(_port_, _host_port_)
	Make a port of the jail reachable on your 127.0.0.1, and return its number there. It needs publish="any".

*close*()
	End the session with all its jobs, and wait until it is gone. A session that you joined goes on, and so do its jobs.

Calls from several threads may overlap. Up to 128 run at once, unless *jobs* sets another number. They share the
session's limits on memory and processes, so raise *processes* for more than a few.

The session also ends when nothing refers to it any more, and when your process ends, even by SIGKILL. The child of a
fork cannot use it.

With a *cow* workspace, the changes of a session without a name are dropped when it ends. To keep them for
"jailexec sandbox", pass *sandbox*, or give the session a name, as in Session(session="work"). If a session of that name is running, you
join it, and closing leaves it running. If your process is killed, the sandbox of an unnamed session stays, as
*python-*_id_, until you drop it. So does one that you have applied, so that you can undo that.

# COMMANDS THAT GO ON

```
import jailexec

with jailexec.Session() as session:
    command = session.start('read -p "Name? " name; echo "Hello, $name"', tty=True)
    assert command.read().text == "Name? "
    command.write("Ann\\n")
    assert "Hello, Ann" in "".join(output.text for output in command)
    assert command.wait().ok

    server = session.start("echo ready; exec sleep 60", background=True)
    assert server.read().text == "ready\\n"
    server.kill("TERM")
    assert server.wait().exit_code == 143
```

*read*(_timeout_), or iterating
	The next piece of output, with *stream*, *data* and *text*; or None after the last. Past 64 MiB of unread output the oldest is
	dropped, and *dropped_bytes* counts it. With stream=False none is kept.

*write*(_data_), *end*()
	Send input of any size, and end it. The input is open unless you passed *stdin* or *background*.

*kill*(_signal_), *resize*(_rows_, _columns_)
	Send a signal by its name or number (TERM by default), or set the terminal's size.

*wait*(_timeout_), *done*
	The result, and whether it has come. For a background command it is the result of the job's end.

*end* and *kill* do nothing if the input or the command has ended already.

After _timeout_ seconds, *read* and *wait* raise *TimeoutError*, and the command goes on.

Ctrl-C during *run* or *wait* interrupts the command, and kills it if it has not ended 2.5 seconds later. Any
process that it leaves behind is killed too. Then KeyboardInterrupt is raised, and the session can be used again.

# ASYNCIO

*run_async*, *AsyncSession* and *AsyncCommand* have the same methods, as coroutines. Only *start* is not awaited. Cancelling
a task acts as Ctrl-C does.

```
import asyncio
import jailexec

async def main():
    assert (await jailexec.run_async("echo one")).stdout == "one\\n"
    async with jailexec.AsyncSession() as session:
        results = await asyncio.gather(*(session.run(f"echo {n}") for n in range(3)))
        assert [result.stdout for result in results] == ["0\\n", "1\\n", "2\\n"]
        assert [output.text async for output in session.start("echo two")] == ["two\\n"]

asyncio.run(main())
```

# SEE ALSO

*jailexec*(1), *jailexec-records*(5), *jailexec-sessions*(7), *jailexec-ray*(7)
