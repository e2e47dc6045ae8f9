#include "check/script/effects.h"
#include "check/script/python.h"
#include "check/script/values.h"

const char *python_module_name(const char *module)
{
    return equal(module, "posix") ? "os" : equal(module, "posixpath") ? "os.path" : module;
}

Value *python_import(Script *script, const char *module)
{
    return import_module(script, python_module_name(module));
}

Value *python_special_member(Script *script, const char *name, const char *member)
{
    /* Modules import one another, so shutil.os and random._os are os. */
    const char *module = member + (member[0] == '_' && member[1] != '_');
    if (*name && !strchr(name, '(') &&
        is_word_in(module, "builtins ctypes importlib os pickle posix shutil subprocess sys"))
        return python_import(script, module);
    if (equal(member, "__builtins__") ||
        (equal(member, "__self__") && starts_with(name, "builtins.") && !strchr(name, '(')))
        return new_value(script, VALUE_NAME, "builtins");
    if (equal(member, "__call__") && *name)
        return new_value(script, VALUE_NAME, name);
    return NULL;
}

Value *python_element(Script *script, Value *container, const Value *key)
{
    const char *name = container->kind == VALUE_NAME ? container->text : "";
    const char *text = value_text(key);
    checker_work(script->checker, *name ? strlen(text) : 0);
    if (equal(name, "sys.modules"))
        return is_known(text) ? python_import(script, text) : script->unknown;
    Value *variable = equal(name, "os.environ") ? environment_value(script, text) : NULL;
    if (variable)
        return variable;
    if (is_word_in(name, "builtins.globals() builtins.locals()")) {
        Value *bound = equal(text, "__builtins__") ? new_value(script, VALUE_NAME, "builtins") : look_up(script, text);
        return bound ? bound : script->unknown;
    }
    if (ends_with(name, ".__dict__"))
        container = new_value(script, VALUE_NAME, arena_copy(script->arena, name, strlen(name) - strlen(".__dict__")));
    else if (!equal(name, "builtins"))
        return element_of(script, container, key);
    return member_of(script, container, text);
}

/* __import__("a.b") gives a, unless names are asked for. */
static Value *effect_import(Script *script, const ApiCall *call)
{
    const char *module = value_text(argument(script, call->arguments, 0, "name"));
    Value *imported = python_import(script, module);
    bool gives_package = call->detail && strchr(module, '.') && is_known(module) && call->arguments->items.count == 1;
    return gives_package ? new_value(script, VALUE_NAME, arena_copy(script->arena, module, strcspn(module, ".")))
                         : imported;
}

static Value *effect_vars(Script *script, const ApiCall *call)
{
    if (!call->arguments->items.count)
        return new_value(script, VALUE_NAME, "builtins.locals()");
    return member_of(script, argument(script, call->arguments, 0, ""), "__dict__");
}

static Value *effect_module_table(Script *script, const ApiCall *call)
{
    return python_element(script, new_value(script, VALUE_NAME, "sys.modules"),
                          argument(script, call->arguments, 0, ""));
}

static Value *effect_split_words(Script *script, const ApiCall *call)
{
    Value *list = new_value(script, VALUE_LIST, NULL);
    const char *line = value_text(argument(script, call->arguments, 0, "s"));
    StringList words = list_split(script->arena, line, " \t\n");
    /* With quotes in it, a shell reads the line much as shlex does. */
    if (strpbrk(line, "'\"\\")) {
        words = list_split(script->arena, "sh -c", " ");
        LIST_ADD(script->arena, &words, line);
    }
    checker_work(script->checker, WORK_PER_ACTION * words.count);
    FOR_EACH (word, words)
        add_item(script, list, NULL, new_value(script, VALUE_STRING, *word));
    return list;
}

/* functools.partial(f, ...) is judged as the call that it prepares. */
static Value *effect_partial(Script *script, const ApiCall *call)
{
    Value *function = argument(script, call->arguments, 0, "");
    Value *rest = new_value(script, VALUE_LIST, NULL);
    for (size_t index = 1; index < call->arguments->items.count; index++)
        add_item(script, rest, call->arguments->items.items[index].key, call->arguments->items.items[index].value);
    if (rest->items.count)
        call_value(script, function, rest);
    return function;
}

const Api PYTHON_APIS[] = {
    {"builtins.", "open", effect_open, NULL},
    {"builtins.", "eval exec", effect_eval, NULL},
    {"builtins.", "compile str bytes list tuple", effect_same, NULL},
    {"builtins.", "getattr", effect_member, NULL},
    {"builtins.", "vars", effect_vars, NULL},
    {"builtins.", "__import__", effect_import, "package"},
    {"importlib.", "__import__", effect_import, "package"},
    {"importlib.", "import_module", effect_import, NULL},
    {"sys.", "modules.get", effect_module_table, NULL},
    {"functools.", "partial", effect_partial, NULL},

    {"os.", "system popen", effect_shell, NULL},
    {"subprocess.", "getoutput getstatusoutput", effect_shell, NULL},
    {"asyncio.", "create_subprocess_shell subprocess.create_subprocess_shell", effect_shell, NULL},
    {"pexpect.", "run spawn", effect_shell, NULL},
    {"subprocess.", "run call check_call check_output Popen", effect_spawn, NULL},
    {"pty.", "spawn", effect_spawn, NULL},
    {"asyncio.", "create_subprocess_exec subprocess.create_subprocess_exec", effect_exec, "p"},
    {"os.", "execl execle execlp execlpe execv execve execvp execvpe posix_spawn posix_spawnp", effect_exec, "p0"},
    {"os.", "spawnl spawnle spawnlp spawnlpe spawnv spawnve spawnvp spawnvpe", effect_exec, "-p0"},
    {"os.", "fork forkpty", effect_fork, NULL},
    {"shlex.", "split", effect_split_words, NULL},
    {"shlex.", "quote", effect_same, NULL},

    {"", "io.open io.FileIO codecs.open gzip.open bz2.open lzma.open", effect_open, NULL},
    {"os.", "open", effect_open, "flags"},
    {"os.", "remove unlink rmdir removedirs", effect_files, "d"},
    {"os.", "mkdir makedirs", effect_files, "n"},
    {"os.", "truncate mkfifo mknod", effect_files, "w"},
    {"os.", "rename renames replace", effect_files, "mw"},
    {"os.", "symlink link", effect_files, "-w"},
    {"os.", "chmod chown lchown", effect_files, "c"},
    {"os.", "listdir scandir walk", effect_files, "l"},
    {"os.", "chdir", effect_change_folder, NULL},
    {"shutil.", "rmtree", effect_files, "D"},
    {"shutil.", "copy copy2 copyfile copytree", effect_files, "rn"},
    {"shutil.", "move", effect_files, "mw"},
    {"shutil.", "chown", effect_files, "c"},

    {"os.", "path.join", effect_join, NULL},
    {"os.", "path.abspath path.realpath", effect_resolve, NULL},
    {"os.", "path.normpath fspath", effect_same, NULL},
    {"os.", "path.dirname", effect_parent, NULL},
    {"os.", "path.expanduser", effect_home, NULL},
    {"os.", "getcwd", effect_folder, NULL},
    {"os.", "getenv environ.get", effect_environment, NULL},
    {"pathlib.", "Path PosixPath PurePath PurePosixPath", effect_join, "path"},
    {"pathlib.", "Path.home", effect_home, "path"},
    {"pathlib.", "Path.cwd", effect_folder, "path"},
    {"tempfile.", "mkdtemp mktemp TemporaryDirectory", effect_temporary, "tmpXXXXXXXX"},
    {"tempfile.", "gettempdir", effect_temporary, "."},

    {"base64.", "b16decode b32decode b64decode b85decode a85decode decodebytes standard_b64decode urlsafe_b64decode",
     effect_decode, NULL},
    {"", "binascii.a2b_base64 binascii.unhexlify builtins.bytes.fromhex codecs.decode", effect_decode, NULL},
    {"", "zlib.decompress gzip.decompress bz2.decompress lzma.decompress marshal.loads", effect_decode, NULL},
    {0},
};
