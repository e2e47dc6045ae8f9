"""Runs a session's Python cells in one namespace. It lives in the jail, with the payload's rights.

The front sends each cell over CONTROL, and gets a reply when the cell has ended. A message is a run of fields, each
NAME NUL VALUE NUL. A cell ends with the field `code`, and a reply with `status`.

    cell:   folder, variable*, argument*, file?, module?, last?, code
    reply:  value?, (image-type, image)*, folder, status

Every import here delays a session's first cell, so the modules are few, and built in where there is a choice.
"""
from __future__ import annotations

import __future__
import _ast
import _signal  # type: ignore[import]
import binascii
import builtins
import io
import linecache
import os
import select
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType, TracebackType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Sequence

CONTROL = 253
SPARES = (250, 251, 252)  # copies of the standard descriptors
VALUE_MAX = 1 << 20
IMAGES_MAX = 30 << 20  # in base64, for one cell
CUT_MARK = b"... [cut at 1 MiB]"
INTERRUPTED = 130
CO_COROUTINE = 0x80
FUTURE_FLAGS = __future__.annotations.compiler_flag
IMAGE_METHODS = {"_repr_png_": "image/png", "_repr_jpeg_": "image/jpeg", "_repr_svg_": "image/svg+xml"}
LIBRARY_PATH = [folder for folder in sys.path if folder != os.path.dirname(os.path.realpath(__file__))]


def import_library(name: str) -> Any:
    """Imports late from the standard library, which a file such as token.py in the current folder must not hide."""
    path, sys.path = sys.path, LIBRARY_PATH[:]
    try:
        return __import__(name)
    finally:
        sys.path = path


class Cell:
    def __init__(self, fields: list[tuple[str, bytes]]) -> None:
        single = dict(fields)
        self.code = single["code"]
        self.folder = os.fsdecode(single["folder"])
        self.file = os.fsdecode(single.get("file", b""))
        self.is_last = "last" in single
        self.arguments = [os.fsdecode(value) for name, value in fields if name == "argument"]
        self.variables = dict(os.fsdecode(value).split("=", 1) for name, value in fields if name == "variable")


class Reply:
    def __init__(self) -> None:
        self.value: str | None = None
        self.images: list[tuple[bytes, bytes]] = []
        self.images_size = 0
        self.images_omitted = 0
        self.status = 0

    def add_image(self, mime_type: str, data: bytes) -> None:
        encoded = binascii.b2a_base64(data, newline=False)
        size = len(encoded) + 64  # with the fields around it
        if self.images_size + size > IMAGES_MAX:
            self.images_omitted += 1
            return
        self.images_size += size
        self.images.append((mime_type.encode(), encoded))

    def encode(self, folder: str) -> bytes:
        lines = [] if self.value is None else [self.value[: VALUE_MAX + 1]]
        if self.images_omitted:
            lines.insert(0, f"[{self.images_omitted} image(s) left out: one cell returns at most 30 MiB of them]")
        fields = []
        if lines:
            value = "\n".join(lines).replace("\0", "\\x00").encode("utf-8", "backslashreplace")
            if len(value) > VALUE_MAX:
                value = value[: VALUE_MAX - len(CUT_MARK)].decode("utf-8", "ignore").encode() + CUT_MARK
            fields += [b"value", value]
        for mime_type, data in self.images:
            fields += [b"image-type", mime_type, b"image", data]
        return b"\0".join(fields + [b"folder", os.fsencode(folder), b"status", b"%d" % self.status, b""])


class Channel:
    """The socket to the front."""

    def __init__(self) -> None:
        self.is_open = True
        self.is_receiving = False
        self.is_interrupted = False
        os.set_inheritable(CONTROL, False)
        os.register_at_fork(after_in_child=self.close)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            os.close(CONTROL)

    def note_interrupt(self, *_: object) -> None:
        """Handles SIGINT between cells. It counts only if the next cell has been sent already."""
        if self.is_receiving or (self.is_open and select.select([CONTROL], [], [], 0)[0]):
            self.is_interrupted = True

    def receive(self) -> Cell | None:
        self.is_receiving = self.is_interrupted = False
        select.select([CONTROL], [], [])
        self.is_receiving = True
        data = bytearray()
        while True:
            chunk = os.read(CONTROL, 65536)
            if not chunk:
                return None
            data += chunk
            parts = bytes(data).split(b"\0") if chunk.endswith(b"\0") else []
            if len(parts) % 2 == 1 and parts[-3] == b"code":
                return Cell([(name.decode(), value) for name, value in zip(parts[::2], parts[1::2])])

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(CONTROL, rest) :]


class Streams:
    """Keeps one cell's input and output apart from the next one's."""

    def __init__(self) -> None:
        self.stdin: Any = sys.stdin
        self.outputs: dict[str, Any] = {"stdout": sys.stdout, "stderr": sys.stderr}
        for descriptor, spare in enumerate(SPARES):
            os.dup2(descriptor, spare, inheritable=False)
        try:
            ffi = import_library("_ctypes")
            fflush = ffi.dlsym(ffi.dlopen(None), "fflush")
            self.flush_c: Callable[[], object] = lambda: ffi.call_function(fflush, (None,))
        except (ImportError, OSError):  # a Python that was built without ctypes
            self.flush_c = lambda: None

    @staticmethod
    def restore(descriptor: int) -> int:
        """Undoes a cell's close, such as that of `open(0).read()`. Returns the descriptor that leads to the front."""
        try:
            # A file that Python has opened under this number since then is not inheritable, and must stay.
            return descriptor if os.get_inheritable(descriptor) else SPARES[descriptor]
        except OSError:
            return os.dup2(SPARES[descriptor], descriptor)

    def renew(self) -> None:
        """A new sys.stdin drops what the old one read ahead. A stream that the user put in its place stays."""
        old = self.stdin
        self.stdin = open(self.restore(0), "r", io.DEFAULT_BUFFER_SIZE, old.encoding, old.errors, "\n", closefd=False)
        setattr(sys, "__stdin__", self.stdin)
        if getattr(sys, "stdin", old) is old:
            sys.stdin = self.stdin
        for number, (name, first) in enumerate(self.outputs.items(), 1):
            descriptor = self.restore(number)
            if not hasattr(sys, name) or getattr(getattr(sys, name), "closed", False):
                setattr(sys, name, open(descriptor, "w", 1, first.encoding, first.errors, closefd=False))

    def flush(self) -> None:
        for stream in (getattr(sys, "stdout", None), getattr(sys, "stderr", None), *self.outputs.values()):
            try:
                stream.flush()
            except Exception:  # the cell closed it, or replaced it with something that has no flush
                pass
        self.flush_c()


class FreshFinder:
    """The last finder of modules. It looks again without Python's cached listings, which miss new files."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for folder in sys.path if path is None else path:
            try:
                sys.path_importer_cache.pop(folder or os.getcwd(), None)
            except FileNotFoundError:
                pass
        return PathFinder.find_spec(name, path, target)


class Plots:
    """Turns matplotlib's figures into images. As a finder of modules, it replaces pyplot.show once that is loaded."""

    def __init__(self, add_image: Callable[[str, bytes], None]) -> None:
        self.add_image = add_image
        self.shown: list[object] = []  # by the running cell

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path, target) if name == "matplotlib.pyplot" else None
        if spec is None:
            return None
        load = spec.loader.exec_module

        def show(*_: object, **__: object) -> None:
            """Returns the open figures as images in the cell's result, and closes them."""
            self.show_open_figures()

        def load_and_replace_show(module: Any) -> None:
            load(module)
            if module.__name__ == name:
                module.show = show
                module.Figure.show = lambda figure, *_, **__: self.show_value(figure)

        spec.loader.exec_module = load_and_replace_show
        return spec  # type: ignore[no-any-return]

    def show_figure(self, figure: Any) -> None:
        self.shown.append(figure)
        png = io.BytesIO()
        figure.savefig(png, format="png", bbox_inches="tight")
        self.add_image("image/png", png.getvalue())

    def show_open_figures(self) -> None:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot is None or not hasattr(pyplot, "get_fignums"):
            return
        figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
        pyplot.close("all")  # first, so that a figure that cannot be drawn fails only one cell
        for figure in figures:
            self.show_figure(figure)

    def show_value(self, value: object) -> None:
        if isinstance(value, getattr(sys.modules.get("matplotlib.figure"), "Figure", ())):
            self.show_open_figures()
            if value not in self.shown:
                self.show_figure(value)
            return
        for method, mime_type in IMAGE_METHODS.items():
            data = getattr(value, method)() if hasattr(type(value), method) else None
            if isinstance(data, tuple):  # IPython's form: the data, then its metadata
                data = data[0]
            if isinstance(data, str):
                data = data.encode() if method == "_repr_svg_" else binascii.a2b_base64(data)
            if isinstance(data, bytes):
                self.add_image(mime_type, data)
                return


def user_frames(traceback: TracebackType | None, filename: str) -> TracebackType | None:
    """The traceback without the driver's frames, and without those of asyncio that lead to the cell."""
    entries: list[TracebackType] = []
    while traceback:
        file = traceback.tb_frame.f_code.co_filename
        is_lead_in = not entries and file != filename and ("/asyncio/" in file or file.endswith("/selectors.py"))
        if traceback.tb_frame.f_globals is not globals() and not is_lead_in:
            entries.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(entries):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno or 0)
    return traceback


def report(error: BaseException, filename: str) -> int:
    """Prints what Python prints when `error` ends a script, and returns the status."""
    try:
        if isinstance(error, SystemExit):
            if error.code is None or isinstance(error.code, int):
                return (error.code or 0) & 0xFF
            print(error.code, file=sys.stderr)
            return 1
        error.__traceback__ = user_frames(error.__traceback__, filename)
        # Python's own hook reads source lines from files only.
        is_default = sys.excepthook is sys.__excepthook__
        hook = import_library("traceback").print_exception if is_default else sys.excepthook
        hook(type(error), error, error.__traceback__)
    except (Exception, SystemExit):
        sys.__excepthook__(type(error), error, error.__traceback__)
    return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


class Interpreter:
    def __init__(self) -> None:
        self.channel = Channel()
        self.interrupt_handler = _signal.default_int_handler  # for cells, which may set their own
        _signal.signal(_signal.SIGINT, self.channel.note_interrupt)
        self.streams = Streams()
        self.reply = Reply()
        self.plots = Plots(lambda mime_type, data: self.reply.add_image(mime_type, data))
        self.count = 0
        self.flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.loop: Any = None
        self.driver_module = sys.modules["__main__"]  # must outlive its place in sys.modules
        self.main = sys.modules["__main__"] = ModuleType("__main__")
        vars(self.main).update(__builtins__=builtins, __annotations__={})
        setattr(builtins, "display", self.display)
        sys.path[:] = ["", *LIBRARY_PATH]
        sys.meta_path[:] = [self.plots, *sys.meta_path, FreshFinder]

    def display(self, *values: object, **_: object) -> None:
        """Prints each value, and returns its picture in the cell's result if it has one."""
        for value in values:
            print(repr(value))
            self.plots.show_value(value)

    def compile(self, source: bytes, filename: str) -> list[CodeType]:
        """The cell's statements, then its last expression if it ends in one. As in Jupyter, a semicolon hides that."""
        lines = source.splitlines()
        if filename.startswith("<"):
            decoded = [line.decode("utf-8", "replace") + "\n" for line in lines]
            linecache.cache[filename] = (len(source), None, decoded, filename)
        tree = compile(source, filename, "exec", self.flags | _ast.PyCF_ONLY_AST, True)
        last: Any = tree.body[-1] if tree.body else None
        is_expression = type(last) is _ast.Expr
        has_value = is_expression and not lines[last.end_lineno - 1][last.end_col_offset :].lstrip().startswith(b";")
        if has_value:
            tree.body.pop()
        codes = []
        if tree.body:
            codes.append(compile(tree, filename, "exec", self.flags, True))
            self.flags |= codes[0].co_flags & FUTURE_FLAGS
        if has_value:
            codes.append(compile(_ast.Expression(last.value), filename, "eval", self.flags, True))
        return codes

    def wait_for(self, coroutine: Any) -> object:
        """One event loop serves all cells, so that tasks and connections last. It runs only while a cell awaits."""
        asyncio = import_library("asyncio")
        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        task = self.loop.create_task(coroutine)
        try:
            return self.loop.run_until_complete(task)
        finally:
            if task.cancel():  # interrupted: it must not go on in a later cell
                self.loop.run_until_complete(asyncio.gather(task, return_exceptions=True))

    def evaluate(self, codes: list[CodeType]) -> None:
        value = None
        for code in codes:
            value = eval(code, vars(self.main))
            if code.co_flags & CO_COROUTINE:
                value = self.wait_for(value)
        if value is not None:
            setattr(builtins, "_", value)
            self.reply.value = repr(value)
            self.plots.show_value(value)

    def attempt(self, step: Callable[[], object], filename: str) -> None:
        """Runs the user's code. Only here can SIGINT raise an exception."""
        ignore = self.channel.note_interrupt
        try:
            try:
                _signal.signal(_signal.SIGINT, self.interrupt_handler)
                self.channel.is_receiving = False
                if self.channel.is_interrupted:
                    self.channel.is_interrupted = False
                    raise KeyboardInterrupt
                step()
            finally:
                self.interrupt_handler = _signal.signal(_signal.SIGINT, ignore) or self.interrupt_handler
        except BaseException as error:
            _signal.signal(_signal.SIGINT, ignore)  # an interrupt may have cut the `finally` short
            self.streams.flush()
            self.reply.status = report(error, filename) or self.reply.status

    def run_code(self, cell: Cell) -> None:
        self.count += 1
        filename = cell.file or f"<cell {self.count}>"
        codes: list[CodeType] = []

        def start() -> None:
            os.chdir(cell.folder)
            self.streams.renew()
            codes.extend(self.compile(cell.code, filename))
            self.evaluate(codes)

        self.attempt(start, filename)
        if "matplotlib.pyplot" in sys.modules and self.reply.status != INTERRUPTED and self.channel.is_open:
            self.attempt(self.plots.show_open_figures, filename)
        if cell.is_last:
            self.attempt(finish_script, filename)
        # Only a cell that defines a function can appear in a later traceback.
        if not any(isinstance(constant, CodeType) for code in codes for constant in code.co_consts):
            linecache.cache.pop(filename, None)

    def run(self, cell: Cell) -> None:
        """Runs the cell with its own arguments, variables and file name."""
        sys.argv = [cell.file or "-c", *cell.arguments]
        previous = {name: os.environ.get(name) for name in cell.variables}
        for name, text in cell.variables.items():
            os.environ[name] = text
        script_folder = os.path.dirname(os.path.realpath(os.path.join(cell.folder, cell.file))) if cell.file else ""
        if cell.file:
            self.main.__file__ = cell.file
            sys.path.insert(0, script_folder)
        self.run_code(cell)
        if cell.file:
            vars(self.main).pop("__file__", None)
            if script_folder in sys.path:
                sys.path.remove(script_folder)
        for name, value in previous.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def serve(self) -> int:
        while cell := self.channel.receive():
            self.run(cell)
            self.streams.flush()
            if not self.channel.is_open:  # a child that the cell forked
                os._exit(self.reply.status)
            try:
                folder = os.getcwd()
            except OSError:
                folder = cell.folder
            reply, self.reply = self.reply, Reply()
            self.plots.shown.clear()
            self.channel.send(reply.encode(folder))
            if cell.is_last:
                return reply.status
        os._exit(0)  # without waiting for the cells' threads


def finish_script() -> None:
    """What Python does when a script ends, done early so that its output comes before the reply."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    import_library("atexit")._run_exitfuncs()


if __name__ == "__main__":
    sys.exit(Interpreter().serve())
