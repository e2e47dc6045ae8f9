"""The drivers of a session's Python and Node, driven over their protocol without a jail."""
import base64
import contextlib
import os
import re
import select
import shutil
import signal
import socket
import subprocess
from dataclasses import dataclass

import pytest

from harness import PATIENCE, REPOSITORY

DRIVERS = REPOSITORY / "src/plan/drivers"
COMMANDS = {
    "python": ["/usr/bin/python3", "-B", DRIVERS / "python_driver.py"],
    "node": [shutil.which("node"), DRIVERS / "node_driver.js"],
}
INTERRUPTED = 130
PNG = b"\x89PNG\r\n\x1a\n"


@dataclass
class Reply:
    status: int
    value: str
    images: list
    folder: str
    stdout: str
    stderr: str


class Driver:
    """Plays the front."""

    def __init__(self, language, folder):
        self.language = language
        self.folder = folder
        self.control, theirs = socket.socketpair()
        self.stdin, writer = os.pipe()
        os.close(writer)
        with theirs:
            self.process = subprocess.Popen(
                ["bash", "-c", f'exec "$@" 253<&{theirs.fileno()}-', "bash", *COMMANDS[language]],
                stdin=self.stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, pass_fds=[theirs.fileno()],
                env={"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "KEPT": "first"},
                start_new_session=True, bufsize=0)
        self.received = {self.control: b"", self.process.stdout: b"", self.process.stderr: b""}

    def close(self):
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.stdin)
        for stream in self.received:
            stream.close()

    def pick(self, python, node):
        return python if self.language == "python" else node

    def send(self, code, *fields, stdin=""):
        with open(f"/proc/self/fd/{self.stdin}", "w") as writer:
            writer.write(stdin)
        fields = ["folder", str(self.folder), *fields, "code", code, ""]
        self.control.sendall("\0".join(fields).encode())

    def read(self, timeout):
        """Returns how many bytes came."""
        count = 0
        for stream in select.select(list(self.received), [], [], timeout)[0]:
            chunk = os.read(stream.fileno(), 1 << 20)
            self.received[stream] += chunk
            count += len(chunk)
        return count

    def read_until(self, stream, is_complete):
        while not is_complete(self.received[stream]):
            assert self.read(PATIENCE), self.received

    def reply(self):
        self.read_until(self.control, lambda data: re.search(rb"\0status\0\d+\0$", data[-20:]))
        while self.read(0):  # without waiting: the output must be there already
            pass
        message, stdout, stderr = (data.decode() for data in self.received.values())
        self.received = dict.fromkeys(self.received, b"")
        parts = message.split("\0")
        fields = list(zip(parts[::2], parts[1::2]))
        images = [(kind, base64.b64decode(data)) for (name, kind), (_, data) in zip(fields, fields[1:])
                  if name == "image-type"]
        single = dict(fields)
        return Reply(int(single["status"]), single.get("value"), images, single["folder"], stdout, stderr)

    def run(self, code, *fields, stdin=""):
        self.send(code, *fields, stdin=stdin)
        return self.reply()

    def ok(self, code, *fields, stdin=""):
        reply = self.run(code, *fields, stdin=stdin)
        assert (reply.status, reply.stderr) == (0, ""), code
        return reply

    def value(self, code, *fields, stdin=""):
        return self.ok(code, *fields, stdin=stdin).value

    def interrupt(self, code):
        """Interrupts the cell once it has printed `ready`."""
        self.send(code)
        self.read_until(self.process.stdout, lambda data: b"ready\n" in data)
        os.killpg(self.process.pid, signal.SIGINT)
        return self.reply()


def start(language, folder):
    if not COMMANDS[language][0]:
        pytest.skip(f"needs {language}")
    with contextlib.closing(Driver(language, folder.resolve())) as driver:
        yield driver


@pytest.fixture
def python(tmp_path):
    yield from start("python", tmp_path)


@pytest.fixture
def node(tmp_path):
    yield from start("node", tmp_path)


@pytest.fixture(params=COMMANDS)
def driver(request, tmp_path):
    yield from start(request.param, tmp_path)


def test_variables_last_and_the_last_expression_is_the_value(driver):
    assert driver.value(driver.pick("x = 20", "let x = 20")) is None
    assert driver.value("x + 1") == "21"
    assert driver.value("_ * 2") == "42"
    assert driver.value("'é\\0'") == "'é\\x00'"
    assert driver.value("") is None
    assert driver.value(f"'{'a' * 300_000}'" + driver.pick(".__len__()", ".length")) == "300000"


def test_a_long_value_is_cut_and_says_so(driver):
    value = driver.value(driver.pick("'é' * 2**20", "({[util.inspect.custom]: () => 'é'.repeat(2**20)})"))
    assert value.endswith("é... [cut at 1 MiB]") and len(value.encode()) <= 1 << 20


def test_all_output_comes_before_the_reply(driver):
    reply = driver.run(driver.pick(
        "import sys, ctypes\nsys.stdout.write('a' * 300000); sys.stderr.write('b'); ctypes.CDLL(None).printf(b'c')",
        "process.stdout.write('a'.repeat(300000)); process.stderr.write('b')\n"
        "setTimeout(() => process.stdout.write('c'), 30)"))
    assert (reply.stdout, reply.stderr) == ("a" * 300_000 + "c", "b")


def test_variables_and_arguments_are_for_one_cell(driver):
    code = driver.pick(
        "import os, sys; print(os.getenv('KEPT'), os.getenv('NEW', '-'), *sys.argv[1:])",
        "console.log(process.env.KEPT, process.env.NEW ?? '-', ...process.argv.slice(2))")
    fields = ["variable", "KEPT=second", "variable", "NEW=a=b", "argument", "code", "argument", "", "argument", "z"]
    assert driver.ok(code, *fields).stdout == "second a=b code  z\n"
    assert driver.ok(code).stdout == "first -\n"


def test_a_cell_starts_in_its_folder_and_tells_where_it_ended(driver):
    (driver.folder / "sub").mkdir()
    assert driver.ok(driver.pick("import os; os.chdir('sub')", "process.chdir('sub')")).folder == f"{driver.folder}/sub"
    assert driver.ok("1").folder == str(driver.folder)
    driver.folder /= "gone"
    reply = driver.run("1")
    assert (reply.status, reply.value) == (1, None) and "gone" in reply.stderr
    driver.folder = driver.folder.parent
    assert driver.value("1") == "1"


def test_each_cell_reads_its_own_input(driver):
    ways = driver.pick(
        ["import sys; sys.stdin.read().split()[0]", "input()", "open(0).read().split()[0]",
         "import subprocess; subprocess.getoutput('cat').split()[0]"],
        ["require('fs').readFileSync(0, 'utf8').split('\\n')[0]",
         "let all = ''; for await (const chunk of process.stdin) all += chunk; all.split('\\n')[0]",
         "await new Promise((done) => require('readline').createInterface(process.stdin).once('line', done))",
         "import {stdin} from 'process'; (await require('stream/consumers').text(stdin)).split('\\n')[0]",
         "require('fs').readFileSync('/dev/stdin', 'utf8').split('\\n')[0]"])
    for number, code in enumerate(ways * 2):
        assert driver.value(code, stdin=f"{number}\nmore\n") == f"'{number}'"


def test_an_error_shows_only_the_users_frames(driver):
    driver.ok(driver.pick("x = 1\ndef f():\n    raise ValueError('bad')",
                          "x = 1\nfunction f() {\n throw Error('bad') }"))
    for code in ["f()", driver.pick("import asyncio; await asyncio.sleep(0); f()", "await 0; f()")]:
        reply = driver.run(code)
        assert (reply.status, reply.value) == (1, None)
        assert driver.pick('"<cell 1>", line 3, in f\n    raise ValueError', "at f ([cell 1]:3:8)") in reply.stderr
        assert not any(word in reply.stderr for word in ["_driver", "asyncio/", "node:", "$cell$"]), reply.stderr
    reply = driver.run("x = 2\nx x")
    assert reply.status == 1 and re.search("(?s)x x.*SyntaxError", reply.stderr) and "_driver" not in reply.stderr
    assert driver.value("x") == "1"


def test_an_exit_ends_only_the_cell(driver):
    for code in driver.pick(
            ["import sys; x = 1; sys.exit(3); x = 2", "exit(3)"],
            ["x = 1; try { process.exit(3) } catch { x = 2 }", "await 0; process.exit(3); x = 2",
             "process.exitCode = 3", "setTimeout(() => { process.exit(3); x = 2 })",
             "require('fs').stat('.', () => { process.exit(3); x = 2 })",
             "process.nextTick(() => { process.exit(3); x = 2 })"]):
        reply = driver.run(code)
        assert (reply.status, reply.stderr) == (3, ""), code
        assert driver.value("x") == "1"


def test_an_interrupt_ends_the_cell_and_keeps_the_variables(driver):
    driver.ok("x = 1")
    for code in driver.pick(
            ["print('ready', flush=True)\nwhile True: pass",
             "import time; print('ready', flush=True)\nwhile True: time.sleep(0.05)",
             "import asyncio; print('ready', flush=True)\nwhile True: await asyncio.sleep(0.05)"],
            ["console.log('ready'); for (;;);",
             "await 0; console.log('ready'); for (;;);",
             "for (;;) console.log('ready')",
             "console.log('ready'); await new Promise(() => {})",
             "setTimeout(() => { console.log('ready'); for (;;); })",
             "setTimeout(() => x = 2, 1e6); console.log('ready')"]):
        reply = driver.interrupt(code)
        assert reply.status == INTERRUPTED and "_driver" not in reply.stderr, code
        assert driver.value("x") == "1"


def test_the_last_cell_runs_as_a_script_and_ends_the_driver(driver):
    reply = driver.run(driver.pick(
        "import atexit, sys, threading; atexit.register(print, 'exit')\n"
        "threading.Timer(0.03, print, ['late']).start(); sys.exit(4)",
        "process.on('exit', () => console.log('exit'))\n"
        "setTimeout(() => console.log('late'), 30); process.exitCode = 4"),
        "last", "")
    assert (reply.status, reply.stdout) == (4, "late\nexit\n")
    assert driver.process.wait(PATIENCE) == 4


def test_the_driver_ends_with_its_socket(driver):
    driver.ok(driver.pick("import threading; threading.Thread(target=threading.Event().wait).start()",
                          "require('net').createServer().listen('socket')"))
    driver.control.close()
    assert driver.process.wait(PATIENCE) == 0


def test_a_file_has_its_name_and_finds_its_neighbours(driver):
    (driver.folder / "sub").mkdir()
    (driver.folder / "sub/near.py").write_text("n = 5")
    (driver.folder / "sub/near.js").write_text("exports.n = 5")
    code = driver.pick("import near; print(near.n, __name__ == '__main__' or 0, __file__); 1 / 0",
                       "console.log(require('./near').n, require.main === module && 'True', __filename); null.x")
    name = driver.pick("sub/main.py", "sub/main.js")
    reply = driver.run(code, "file", name)
    assert reply.stdout.startswith("5 True ") and reply.stdout.endswith(f"{name}\n") and name in reply.stderr


def test_python_imports_new_files_of_the_workspace(python):
    for name in ["token", "traceback", "linecache"]:
        (python.folder / f"{name}.py").write_text("print('not the library')")
    reply = python.run("import mine")
    assert "ModuleNotFoundError" in reply.stderr and reply.stdout == ""
    assert python.value("open('mine.py', 'w').write('n = 5'); import mine; mine.n") == "5"


def test_python_tasks_last_from_cell_to_cell(python):
    python.ok("import asyncio; await asyncio.sleep(0); line = asyncio.Queue(); task = asyncio.create_task(line.get())")
    assert python.value("await line.put(7); await task") == "7"
    assert python.value("asyncio.run(asyncio.sleep(0, 8))") == "8"
    assert python.value("await asyncio.sleep(0, 9)") == "9"


def test_python_forks_and_threads(python):
    reply = python.ok("import os\nchild = os.fork()\nif child: os.waitpid(child, 0)\nprint(bool(child)); bool(child)")
    assert (reply.stdout, reply.value) == ("False\nTrue\n", "True")
    python.ok("import multiprocessing, threading\ndef square(n): return n * n")
    assert python.value("with multiprocessing.Pool(2) as pool: found = pool.map(square, [2, 3])\nfound") == "[4, 9]"
    python.ok("go = threading.Event(); thread = threading.Thread(target=lambda: go.wait() and print('on'))")
    python.ok("thread.start()")
    assert python.ok("go.set(); thread.join()").stdout == "on\n"


def test_python_gets_back_the_streams_that_a_cell_closed(python):
    python.ok("import os, sys; sys.stdout.close(); del sys.stderr; os.close(1); os.close(2)")
    reply = python.run("print('out'); os.system('echo error >&2')")
    assert (reply.stdout, reply.stderr) == ("out\n", "error\n")
    python.ok("open(0).read(); log = open('log', 'w')")
    assert python.value("log.write('kept'); log.close(); input()", stdin="line\n") == "'line'"
    assert (python.folder / "log").read_text() == "kept"


def test_python_has_the_habits_of_a_notebook(python):
    assert python.value("1 + 1;") is None
    assert python.value("'é;' # ;") == "'é;'"
    assert python.value("('é') ; # hidden") is None
    python.ok("class Drawing:\n    def _repr_svg_(self): return '<svg/>'\n    def __repr__(self): return 'drawing'")
    reply = python.ok("display('a', Drawing())")
    assert (reply.stdout, reply.images) == ("'a'\ndrawing\n", [("image/svg+xml", b"<svg/>")])


@pytest.mark.slow
def test_python_returns_each_figure_once(python):
    if python.run("import pandas, matplotlib.pyplot as plt").status:
        pytest.skip("needs matplotlib and pandas")
    assert python.value("table = pandas.DataFrame({'a': [1, 2]}); table") == "   a\n0  1\n1  2"
    for code, count in [("table.plot()", 1), ("1", 0), ("plt.plot([1]); plt.show(); plt.plot([2]); plt.show()", 2),
                        ("figure = plt.figure(); figure.text(0, 0, 'a'); figure", 1), ("figure", 1),
                        ("figure, _ = plt.subplots(); figure.show()", 1), ("plt.plot([1]); plt.close()", 0)]:
        assert [(kind, data[:8]) for kind, data in python.ok(code).images] == [("image/png", PNG)] * count, code


def test_node_declarations_can_be_repeated(node):
    for number in "12":
        node.ok(f"const a = {number}, {{b, c: [d]}} = {{b: a, c: [a]}}; let e = a; var v = a\n"
                f"class K {{ n = {number} }}\nfunction f() {{ return {number} }}")
        assert node.value("[a, b, d, e, v, new K().n, f()].join('')") == f"'{number * 7}'"
    assert "Assignment to constant" in node.run("a = 3").stderr
    assert node.run("const a = missing").status == 1
    assert node.value("{a}") == "{ a: 2 }"
    node.ok("const URL = 'mine', crypto = require('crypto')")
    assert node.value("[URL, typeof globalThis.URL, typeof crypto.createHash].join()") == "'mine,function,function'"


def test_node_loads_modules_of_the_workspace(node):
    package = node.folder / "node_modules/package"
    package.mkdir(parents=True)
    (package / "index.js").write_text("exports.n = 1")
    (node.folder / "mine.mjs").write_text("export default 2; export const m = 3")
    node.ok("const {n} = require('package'); const later = await import('./mine.mjs')")
    node.ok("import two, {m} from './mine.mjs'\nexport const four = 4", "module", "")
    assert node.value("[n, two, m, four, later.m].join()") == "'1,2,3,4,3'"
    assert node.value("path.basename('a/b') + typeof fs.readFileSync") == "'bfunction'"
    assert node.run("require('./new')").status == 1
    (node.folder / "new.js").write_text("module.exports = 5")
    assert node.value("require('./new')") == "5"


def test_a_node_cell_waits_for_its_work_but_not_for_servers(node):
    node.ok("const server = require('http').createServer((_, reply) => reply.end('served')).listen('socket')")
    for code in ["require('http').get({socketPath: 'socket'}, (reply) => reply.on('data', (d) => console.log(`${d}`)))",
                 "require('child_process').exec('echo served', (_, out) => console.log(out.trim()))",
                 "require('timers/promises').setTimeout(30, 'served').then(console.log)",
                 "new (require('worker_threads').Worker)('console.log(\"served\")', {eval: true})"]:
        assert node.ok(code).stdout == "served\n", code
    assert node.ok("process.once('beforeExit', () => console.log('idle')); 1").stdout == "idle\n"
    node.ok("setInterval(() => {}, 10)")


def test_node_reports_errors_that_nothing_catches(node):
    for code in ["void Promise.reject(Error('lost'))", "setTimeout(() => { throw Error('lost') })", "throw 'lost'"]:
        reply = node.run(code)
        assert reply.status == 1 and "lost" in reply.stderr and "_driver" not in reply.stderr, code
        assert node.value("1") == "1"


def test_node_returns_a_picture_that_is_the_value(node):
    assert node.ok(f"Buffer.from('{PNG.hex()}', 'hex')").images == [("image/png", PNG)]
