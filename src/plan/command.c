/* The payload's argv and environment. */
#include "base/path.h"
#include "check/value.h"
#include "plan/history.h"
#include "plan/layout.h"
#include "plan/plan.h"
#include "plan/stand_ins.h"
#include "plan/system.h"
#include "plan/version_files.h"
#include "relay/proxy.h"

#include <stdlib.h>

#define INLINE_CODE_MAX (120 * KIB)
#define TOOLCHAIN_VARIABLES "JAVA_HOME GOROOT VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_VERSION RUSTUP_TOOLCHAIN"

/* Runs the script as the main module of a file in the workspace, so that require() looks there. */
static const char NODE_LOADER[] =
    "{const M=require('module'),f=process.cwd()+'/[stdin]',m=new "
    "M(f);m.filename=f;m.paths=M._nodeModulePaths(process.cwd());"
    "process.mainModule=m;process.argv.splice(1,0,f);m._compile(require('fs').readFileSync('" JAIL_SCRIPT
    "','utf8'),f)}";

/* The same for an ES module that is too long for an argument; its relative imports cannot be served. */
static const char NODE_MODULE_LOADER[] =
    "import('data:text/javascript;base64,'+require('fs').readFileSync('" JAIL_SCRIPT "','base64'))";

static void set_variable(Arena *arena, StringList *environment, const char *assignment)
{
    size_t name_length = strcspn(assignment, "=");
    const char *inherited = assignment[name_length] ? NULL : getenv(assignment);
    if (!assignment[name_length] && !inherited)
        return;
    const char *entry = inherited ? arena_format(arena, "%s=%s", assignment, inherited) : assignment;
    FOR_EACH (variable, *environment) {
        if (strncmp(*variable, entry, name_length + 1) == 0) {
            *variable = entry;
            return;
        }
    }
    LIST_ADD(arena, environment, entry);
}

/* pyenv's shim starts some forty programs to find Python. For Python code, which needs only that, we find it. */
static void add_search_path(Arena *arena, const PlanRequest *request, const char *home, bool runs_python,
                            StringList *settings)
{
    const Toolchain *toolchain = &request->prepared->toolchain;
    PyenvChoice choice = pyenv_choice(arena, toolchain, request->folder, request->start);
    StringList folders = {0};
    FOR_EACH (folder, toolchain->search_path) {
        if (runs_python && choice.programs && equal(*folder, path_resolve(arena, toolchain->pyenv, "shims")))
            LIST_ADD(arena, &folders, choice.programs);
        LIST_ADD(arena, &folders, *folder);
    }
    LIST_ADD(arena, &folders, path_resolve(arena, home, ".local/bin"));
    LIST_ADD(arena, settings, arena_format(arena, "PATH=%s", list_join(arena, folders, ":")));
    /* A private copy without mounts does not lie below that file. */
    if (choice.is_from_above && request->is_copy && !request->has_mounts)
        LIST_ADD(arena, settings, arena_format(arena, "PYENV_VERSION=%s", choice.version));
}

/* An image's variables win over those that the caller merely has. The host's toolchains are not in the image. */
static void add_callers_variables(Arena *arena, const PlanRequest *request, const JailPlan *plan, StringList *settings)
{
    const Prepared *prepared = request->prepared;
    bool has_image = prepared->image.name;
    if (!has_image)
        list_extend(arena, settings, prepared->toolchain.variables);
    list_extend(arena, settings, plan->variables);
    FOR_EACH (name, request->policy->inherited_variables)
        if (!has_image || !is_word_in(*name, TOOLCHAIN_VARIABLES))
            LIST_ADD(arena, settings, *name);
    if (has_image)
        list_extend(arena, settings, prepared->toolchain.variables);
}

static StringList plan_environment(Arena *arena, const PlanRequest *request, const JailPlan *plan, const Request *asked,
                                   bool runs_python, bool imports_from_workspace, StringList *warnings)
{
    const Prepared *prepared = request->prepared;
    const char *folder = request->folder;
    const char *user = plan->is_root ? "root" : JAIL_USER_NAME;
    StringList environment = list_split(
        arena,
        arena_format(arena, "HOME=%s USER=%s LOGNAME=%s SHELL=%s LANG=C.UTF-8 TERM=dumb GIT_CONFIG_SYSTEM=%s",
                     plan->home, user, user, jails_shell(arena, prepared), plan->git_settings),
        " ");
    StringList settings = {0};
    /* Unbuffered, so that a kill loses nothing that was printed; no bytecode, so that `files` is the payload's. */
    if (!asked->is_program || request->is_session)
        list_extend(arena, &settings, list_split(arena, "PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1", " "));
    /* The caller's settings describe only a terminal that is relayed to the caller's. */
    if (asked->has_terminal)
        LIST_ADD(arena, &settings, "TERM=xterm");
    else if (plan->has_terminal)
        list_extend(arena, &settings, list_split(arena, "TERM=xterm TERM COLORTERM", " "));
    add_search_path(arena, request, plan->home, runs_python, &settings);
    bool has_spelling = request->has_mounts && equal(request->start, prepared->start);
    LIST_ADD(arena, &settings, arena_format(arena, "PWD=%s", has_spelling ? prepared->spelling.start : request->start));
    LIST_ADD(arena, &settings, equal(folder, "/tmp") ? "TMPDIR=" JAIL_HOME : "TMPDIR=/tmp");
    /* Packages install into the home, or as root into a copy of the system, where nothing can break. */
    LIST_ADD(arena, &settings, "PIP_BREAK_SYSTEM_PACKAGES=1");
    if (!plan->is_root) {
        LIST_ADD(arena, &settings, "NPM_CONFIG_PREFIX=" JAIL_HOME "/.local");
        LIST_ADD(arena, &settings, "NODE_PATH=" JAIL_HOME "/.local/lib/node_modules");
    }
    list_extend(arena, &settings, history_variables(arena, &prepared->repository, plan));
    add_callers_variables(arena, request, plan, &settings);
    list_extend(arena, &settings, request->policy->variables);
    list_extend(arena, &settings, request->policy->secrets);
    list_extend(arena, &settings, plan->stand_ins);
    list_extend(arena, &settings, asked->variables);
    FOR_EACH (setting, settings) {
        if (!strchr(*setting, '=') && holds_proxy_credentials(*setting, getenv(*setting)))
            LIST_ADD(arena, warnings,
                     arena_format(
                         arena,
                         "%s was not passed in, as it holds a proxy's credentials; the jail uses the proxy without it",
                         *setting));
        else
            set_variable(arena, &environment, *setting);
    }
    if (!imports_from_workspace)
        return environment;

    /* Through the link, as the real path may hold a colon. */
    const char *python_path = arena_format(arena, "PYTHONPATH=%s", strchr(folder, ':') ? JAIL_WORKSPACE : folder);
    FOR_EACH (variable, environment)
        if (starts_with(*variable, "PYTHONPATH="))
            python_path = arena_format(arena, "%s:%s", python_path, strchr(*variable, '=') + 1);
    set_variable(arena, &environment, python_path);
    return environment;
}

/* Where nothing is mounted, the variables must name the places themselves. */
static void use_real_paths(Arena *arena, const JailPlan *plan, StringList environment)
{
    const char *home = plan_real_path(arena, plan, JAIL_HOME);
    FOR_EACH (variable, environment) {
        const char *name = arena_copy(arena, *variable, strcspn(*variable, "="));
        const char *value = *variable + strlen(name) + 1;
        if (is_word_in(name, "PWD TMPDIR") && *value == '/')
            value = plan_real_path(arena, plan, value);
        else if (equal(name, "PYTHONPATH") && starts_with(value, plan->folder))
            value =
                arena_format(arena, "%s%s", plan_real_path(arena, plan, plan->folder), value + strlen(plan->folder));
        else if (equal(value, GIT_SETTINGS))
            value = path_resolve(arena, plan->scratch_folder, SCRATCH_GIT_SETTINGS);
        *variable = arena_format(arena, "%s=%s", name, replace_text(arena, value, JAIL_HOME, home, true));
    }
}

static void add_node_script(Arena *arena, Text code, bool is_module, StringList *argv)
{
    bool is_inline = is_module && code.length <= INLINE_CODE_MAX;
    if (is_inline)
        LIST_ADD(arena, argv, "--input-type=module");
    const char *evaluated = is_inline ? text_copy(arena, code) : is_module ? NODE_MODULE_LOADER : NODE_LOADER;
    LIST_ADD(arena, argv, arena_format(arena, "--eval=%s", evaluated));
    LIST_ADD(arena, argv, "--");
    if (is_module)
        LIST_ADD(arena, argv, "[stdin]");
}

void plan_command(Arena *arena, const PlanRequest *request, const Submission *submission, const Assessment *assessment,
                  const char *script, Launch *launch, StringList *warnings)
{
    static const char *const interpreters[] = {"bash", "python3", "node"};
    bool has_no_folder = script && equal(script, JAIL_SCRIPT);
    launch->argv = (StringList){0};
    if (script) {
        LIST_ADD(arena, &launch->argv, interpreters[assessment->language]);
        if (assessment->language == LANGUAGE_NODE && has_no_folder)
            add_node_script(arena, submission->code, assessment->is_module, &launch->argv);
        else
            LIST_ADD(arena, &launch->argv, plan_real_path(arena, launch->plan, script));
    }
    list_extend(arena, &launch->argv, submission->request->argv);
    bool runs_python = script && assessment->language == LANGUAGE_PYTHON;
    launch->environment = plan_environment(arena, request, launch->plan, submission->request, runs_python,
                                           runs_python && has_no_folder, warnings);
    if (request->policy->credentials.count)
        launch->environment =
            without_credentials(arena, request->policy, launch->plan->stand_ins, launch->environment, warnings);
    if (!request->has_mounts)
        use_real_paths(arena, launch->plan, launch->environment);
}
