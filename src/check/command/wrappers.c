/* Programs that start another program named in their arguments. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"
#include "check/nested.h"

enum { XARGS_ITEMS_MAX = 32 };

typedef struct {
    const char *names;
    const char *valued;
    const char *subcommand; /* it wraps only under one of these */
    unsigned skipped;       /* operands of its own before the command */
    bool takes_variables;   /* NAME=VALUE before the command */
    bool joins;             /* the operands are joined and given to a shell */
    const char *code;       /* options whose value is given to a shell */
    const char *folder;     /* options that change the folder */
    const char *inert;      /* options with which it starts nothing */
} Wrapper;

static const Wrapper WRAPPERS[] = {
    {"env", "-u --unset -C --chdir -S --split-string -a --argv0", .takes_variables = true, .code = "-S --split-string",
     .folder = "-C --chdir"},
    {"sudo doas", "-u --user -g --group -C -D --chdir -h --host -p --prompt -r -R -t -T -U", .takes_variables = true},
    {"timeout", "-k --kill-after -s --signal", .skipped = 1},
    {"nice", .valued = "-n --adjustment"},
    {"ionice", "-c --class -n --classdata", .inert = "-p --pid"},
    {"chrt taskset", "", .skipped = 1, .inert = "-p --pid"},
    {"stdbuf", .valued = "-i --input -o --output -e --error"},
    {"time", .valued = "-f --format -o --output"},
    {"busybox toybox nohup setsid unbuffer chronic fakeroot valgrind prlimit eatmydata ccache torsocks", .valued = ""},
    {"strace ltrace", .valued = "-a -b -e -E -I -o -O -p -P -s -S -u -X --trace --output --attach --string-limit"},
    {"xvfb-run", .valued = "-e -f -n -p -s -w"},
    {"flock", "-w --wait --timeout -E --conflict-exit-code -c --command", .skipped = 1, .code = "-c --command"},
    {"watch", "-n --interval -q --equexit", .joins = true},
    {"parallel", "-j --jobs -n -N -I -a -d -S -P -L", .joins = true},
    {"script", "-c --command -E -B -I -O -T -m -o", .skipped = 1, .code = "-c --command"},
    {"su runuser", "-c --command -g -G -s --shell -u", .skipped = 1, .code = "-c --command"},
    {"npx bunx uvx", "-p --package -c --call -w --workspace --prefix --from --with --python", .code = "-c --call"},
    {"uv poetry pipenv pdm hatch conda mamba micromamba pipx",
     "-n --name -p --prefix --python --with --with-requirements --project --directory --package --extra --group "
     "--only-group --no-group --env-file --spec --cwd",
     .subcommand = "run"},
    {"bundle npm pnpm yarn", "-c --call -p --package -w --workspace --filter", .subcommand = "exec dlx x",
     .code = "-c --call"},
};

static StringList take_variables(Checker *checker, StringList words, Surroundings *around)
{
    for (; words.count && (equal(words.items[0], "-") || strchr(words.items[0], '=')); words = list_from(words, 1)) {
        const char *sign = strchr(words.items[0], '=');
        if (sign)
            export_variable(checker, around, text_copy(checker->arena, text_between(words.items[0], sign)), sign + 1);
    }
    return words;
}

static const char *judge_wrapped(Checker *checker, const Wrapper *wrapper, const Command *command, Surroundings around)
{
    StringList inner = list_from(command->operands, wrapper->skipped);
    const char *code = option_value(command, wrapper->code);
    /* flock and su also take their option after their operand. */
    if (!code && inner.count > 1 && wrapper->code && is_word_in(inner.items[0], wrapper->code)) {
        code = inner.items[1];
        inner = (StringList){0};
    }
    const char *folder = option_value(command, wrapper->folder);
    if (folder)
        around.folder = checker_resolve(checker, around.folder, folder);
    if (wrapper->takes_variables)
        inner = take_variables(checker, inner, &around);

    if (code)
        code = arena_format(checker->arena, "%s %s", code, list_shell_quote(checker->arena, inner));
    else if (wrapper->joins)
        code = list_join(checker->arena, inner, " ");
    if (!code)
        return inner.count ? judge_command(checker, inner, around) : UNKNOWN;
    judge_code(checker, LANGUAGE_BASH, code, (StringList){0}, around);
    return derived_from(around.input);
}

static StringList xargs_items(Checker *checker, const Command *command, const char *input, bool by_line)
{
    StringList items = {0};
    if (input && !has_option(command, "-a --arg-file"))
        items = list_split(checker->arena, input, by_line ? "\n" : " \t\n");
    checker_work(checker, (input ? strlen(input) : 0) + WORK_PER_WORD * items.count);
    if (!items.count || items.count > XARGS_ITEMS_MAX) {
        items = (StringList){0};
        LIST_ADD(checker->arena, &items, derived_from(input));
    }
    return items;
}

static const char *judge_xargs(Checker *checker, StringList argv, Surroundings around)
{
    OptionSyntax syntax = {"--arg-file --delimiter --max-args --max-procs --max-chars",
                           "a:d:E:I:J:L:n:P:s:e::i::l::0oprtx", .order = OPTIONS_FIRST};
    Command command = parse_by_syntax(checker->arena, argv, syntax);
    judge_run(checker, &command);
    const char *placeholder = option_value(&command, "-I -i -J --replace");
    if (!placeholder && has_option(&command, "-i --replace"))
        placeholder = "{}";
    const char *input = around.input;
    StringList items = xargs_items(checker, &command, input, placeholder || has_option(&command, "-0 --null"));
    around.input = NULL;
    if (!command.operands.count)
        return derived_from(input);

    if (!placeholder || !*placeholder) {
        list_extend(checker->arena, &command.operands, items);
        return derived_from(judge_command(checker, command.operands, around));
    }
    FOR_EACH (item, items)
        judge_filled_in(checker, command.operands, placeholder, *item, around, item == items.items);
    return derived_from(input);
}

void judge_filled_in(Checker *checker, StringList template, const char *placeholder, const char *item,
                     Surroundings around, bool is_first)
{
    StringList filled = {0};
    bool affordable = true;
    FOR_EACH (word, template) {
        affordable = checker_spend(checker, strlen(*word));
        const char *value = affordable ? item : derived_from(item);
        LIST_ADD(checker->arena, &filled, checker_replace(checker, *word, placeholder, value, true));
    }
    if (is_first || affordable)
        judge_command(checker, filled, around);
}

const char *judge_wrapper(Checker *checker, StringList argv, Surroundings around)
{
    const char *name = path_name(argv.items[0]);
    if (equal(name, "xargs"))
        return judge_xargs(checker, argv, around);
    const Wrapper *wrapper = WRAPPERS;
    while (!is_word_in(name, wrapper->names))
        if (++wrapper == WRAPPERS + COUNT_OF(WRAPPERS))
            return NULL;
    if (wrapper->subcommand && (argv.count < 2 || !is_word_in(argv.items[1], wrapper->subcommand)))
        return NULL;

    Command command = parse_command(checker->arena, argv, wrapper->valued, OPTIONS_FIRST);
    judge_run(checker, &command);
    if (wrapper->subcommand)
        command = parse_command(checker->arena, list_from(argv, 1), wrapper->valued, OPTIONS_FIRST);
    return has_option(&command, wrapper->inert) ? UNKNOWN : judge_wrapped(checker, wrapper, &command, around);
}
