#include "check/script/node.h"

#include "base/path.h"
#include "check/engine.h"
#include "check/script/effects.h"
#include "check/script/values.h"

/* require() and __dirname go by the script's own folder. */
static const char *script_folder(Script *script)
{
    StringList arguments = script->checker->input->argv;
    if (script->checker->nesting || !arguments.count)
        return script->around.folder;
    return path_parent(script->arena,
                       checker_resolve(script->checker, script->checker->input->folder, arguments.items[0]));
}

Value *node_import(Script *script, const char *specifier)
{
    if (starts_with(specifier, "data:")) {
        const char *comma = strchr(specifier, ',');
        evaluate_code(script, !comma || strstr(specifier, ";base64") || strchr(comma, '%') ? FOREIGN : comma + 1);
    }
    if (is_one_of(*specifier, "./"))
        judge_path(script->checker, OPERATION_READ, script_folder(script), specifier);
    const char *module = specifier + (starts_with(specifier, "node:") ? strlen("node:") : 0);
    Value *imported = import_module(script, module);
    if (ends_with(module, "/promises") || equal(module, "path/posix") || equal(module, "fs-extra"))
        return new_value(script, VALUE_NAME, arena_copy(script->arena, module, strcspn(module, "/-")));
    return imported;
}

Value *node_global(Script *script, const char *name)
{
    /* "node -e" has the built-in modules as globals. */
    if (is_word_in(name, "child_process cluster dgram dns fs http http2 https net os tls v8 vm worker_threads"))
        return node_import(script, name);
    if (equal(name, "__dirname"))
        return new_value(script, VALUE_STRING, script_folder(script));
    return library_name(script, equal(name, "global") ? "globalThis" : name);
}

Value *node_special_member(Script *script, const char *name, const char *member)
{
    if (equal(name, "globalThis"))
        return node_global(script, member);
    if (equal(name, "process.env")) {
        Value *variable = environment_value(script, member);
        return variable ? variable : script->unknown;
    }
    if (*name && is_word_in(member, "default promises posix"))
        return new_value(script, VALUE_NAME, name);
    if (equal(member, "require") && *name)
        return library_name(script, "require");
    /* The constructor of any function of the library is Function. */
    if (equal(member, "constructor") && (ends_with(name, ".constructor") || find_api(&NODE, name)))
        return library_name(script, "Function");
    return NULL;
}

static Value *effect_require(Script *script, const ApiCall *call)
{
    return node_import(script, value_text(argument(script, call->arguments, 0, "")));
}

static Value *effect_make_require(Script *script, const ApiCall *call)
{
    (void)call;
    return library_name(script, "require");
}

static Value *effect_apply(Script *script, const ApiCall *call)
{
    size_t position = equal(call->name, "Reflect.apply") ? 2 : 1;
    return call_value(script, argument(script, call->arguments, 0, ""),
                      argument(script, call->arguments, position, ""));
}

const Api NODE_APIS[] = {
    {"", "require process.getBuiltinModule module._load", effect_require, NULL},
    {"module.", "createRequire", effect_make_require, NULL},
    {"", "eval vm.runInThisContext vm.runInNewContext vm.runInContext vm.Script", effect_eval, NULL},
    {"", "Function", effect_eval, "body"},
    {"Reflect.", "get", effect_member, NULL},
    {"Reflect.", "apply construct", effect_apply, NULL},
    {"", "String util.promisify Promise.resolve path.normalize URL", effect_same, NULL},

    {"child_process.", "exec execSync", effect_shell, NULL},
    {"child_process.", "spawn spawnSync execFile execFileSync", effect_spawn, NULL},
    {"", "child_process.fork cluster.fork", effect_fork, NULL},

    {"fs.", "readFile readFileSync createReadStream", effect_files, "r"},
    {"fs.", "writeFile writeFileSync mkdir mkdirSync", effect_files, "n"},
    {"fs.", "appendFile appendFileSync createWriteStream truncate truncateSync", effect_files, "w"},
    {"fs.", "open openSync", effect_open, NULL},
    {"fs.", "rm rmSync rmdir rmdirSync", effect_remove, NULL},
    {"fs.", "remove removeSync emptyDir emptyDirSync", effect_files, "D"},
    {"fs.", "unlink unlinkSync", effect_files, "d"},
    {"fs.", "rename renameSync", effect_files, "mw"},
    {"fs.", "copyFile copyFileSync cp cpSync", effect_files, "rn"},
    {"fs.", "symlink symlinkSync link linkSync", effect_files, "-w"},
    {"fs.", "chmod chmodSync chown chownSync lchown lchownSync", effect_files, "c"},
    {"fs.", "readdir readdirSync readlink readlinkSync", effect_files, "l"},
    {"fs.", "mkdtemp mkdtempSync", effect_same, NULL},
    {"process.", "chdir", effect_change_folder, NULL},
    {"process.", "cwd", effect_folder, NULL},
    {"path.", "join", effect_join, NULL},
    {"path.", "resolve", effect_resolve, NULL},
    {"path.", "dirname", effect_parent, NULL},
    {"os.", "homedir", effect_home, NULL},
    {"os.", "tmpdir", effect_temporary, "."},

    {"", "atob zlib.gunzipSync zlib.inflateSync", effect_decode, NULL},
    {"", "Buffer.from", effect_decode, "base64 base64url hex"},
    {0},
};
