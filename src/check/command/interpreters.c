/* Programs that run code from an argument, from stdin or from a file. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"
#include "check/nested.h"

typedef struct {
    const char *names; /* a version number may follow each */
    Language language;
    const char *valued;
    const char *code;    /* options whose value is the code */
    const char *module;  /* options whose value is run as a program */
    const char *loads;   /* options whose value is imported */
    const char *inert;   /* options with which nothing runs */
    const char *letters; /* as in OptionSyntax */
} Interpreter;

static const Interpreter INTERPRETERS[] = {
    {"bash sh dash ash ksh mksh zsh rbash", LANGUAGE_BASH, "-o -O --rcfile --init-file",
     .inert = "-n --version --help"},
    {"python pypy", LANGUAGE_PYTHON, "-c -m -W -X", .code = "-c", .module = "-m", .inert = "-V --version -h --help"},
    {"node nodejs", LANGUAGE_NODE,
     "-e --eval -p --print -pe -r --require --import --input-type --loader -C --conditions",
     .code = "-e --eval -p --print -pe", .loads = "-r --require --import",
     .inert = "-c --check -v --version -h --help"},
    {"perl", LANGUAGE_UNKNOWN, "-e -E -I -M", .code = "-e -E", .inert = "-v",
     .letters = "e:E:I:i::m::M::F::x::C::D::V::acdfghlnpsStTuUvwWX0123456789"},
    {"ruby lua luajit Rscript bun", LANGUAGE_UNKNOWN, "-e -I -r", .code = "-e", .inert = "-v --version"},
    {"php", LANGUAGE_UNKNOWN, "-r -R -d -c", .code = "-r -R", .inert = "-v --version"},
    {"fish csh tcsh pwsh tclsh", LANGUAGE_UNKNOWN, "-c", .code = "-c"},
};

static const Interpreter *interpreter_named(const char *name)
{
    char bare[16] = "";
    size_t length = strcspn(name, "0123456789");
    if (length >= sizeof bare || name[length + strspn(name + length, "0123456789.t")])
        return NULL;
    memcpy(bare, name, length);
    for (size_t index = 0; index < COUNT_OF(INTERPRETERS); index++)
        if (is_word_in(bare, INTERPRETERS[index].names))
            return &INTERPRETERS[index];
    return NULL;
}

Language language_of_interpreter(const char *name)
{
    const Interpreter *interpreter = interpreter_named(name);
    return interpreter ? interpreter->language : LANGUAGE_UNKNOWN;
}

const char *read_script_file(Checker *checker, const char *path, Surroundings around)
{
    if (starts_with(path, PIPED))
        return path + 1;
    if (is_word_in(path, "- /dev/stdin /dev/fd/0 /proc/self/fd/0"))
        return around.input;
    judge_path(checker, OPERATION_READ, around.folder, path);
    return NULL;
}

/* After "-c CODE" or "-m MODULE" Python reads no more options, and a shell's "+x" is as much an option as "-x". */
static Command parse_invocation(Checker *checker, const Interpreter *interpreter, StringList argv)
{
    StringList own = {0};
    size_t next = 0;
    for (bool ended = false; next < argv.count && !ended; next++) {
        const char *word = argv.items[next];
        if (interpreter->language == LANGUAGE_BASH && *word == '+' && word[1])
            word = arena_format(checker->arena, "-%s", equal(word, "+n") ? "x" : word + 1);
        if (interpreter->language == LANGUAGE_NODE && equal(word, "-p") && next + 1 < argv.count &&
            equal(argv.items[next + 1], "-e"))
            continue;
        LIST_ADD(checker->arena, &own, word);
        ended = interpreter->language == LANGUAGE_PYTHON && next &&
                (glob_matches("-[cm]", argv.items[next - 1]) || glob_matches("-[!-]*[cm]", argv.items[next - 1]) ||
                 glob_matches("-[cm]?*", word));
    }
    Command command = parse_by_syntax(
        checker->arena, own, (OptionSyntax){interpreter->valued, interpreter->letters, .order = OPTIONS_FIRST});
    list_extend(checker->arena, &command.operands, list_from(argv, next));
    command.argv = argv;
    return command;
}

/* A tool that starts its own interpreter with code of its own, as pip does, is a script on disk like any other. */
static bool is_own_helper(const Checker *checker, Language language)
{
    const char *starter = checker->input->starter;
    return starter && language != LANGUAGE_BASH && !checker->nesting &&
           language_of_interpreter(path_name(starter)) == language;
}

static void judge_given_code(Checker *checker, Language language, const char *code, StringList arguments,
                             Surroundings around)
{
    if (code == around.input)
        around.input = NULL;
    if (code && !is_own_helper(checker, language))
        judge_code(checker, language, code, arguments, around);
}

static void judge_script(Checker *checker, const Interpreter *interpreter, const Command *command, Surroundings around)
{
    StringList operands = command->operands;
    bool is_shell = interpreter->language == LANGUAGE_BASH;
    if (is_shell && has_option(command, "-c")) {
        operands = list_from(operands, operands.count > 1 && equal(operands.items[0], "-"));
        judge_given_code(checker, LANGUAGE_BASH, operands.count ? operands.items[0] : "", list_from(operands, 1),
                         around);
        return;
    }
    bool reads_stdin = !operands.count || (is_shell && has_option(command, "-s"));
    const char *code = reads_stdin ? around.input : read_script_file(checker, operands.items[0], around);
    judge_given_code(checker, interpreter->language, code, (StringList){0}, around);
    FOR_EACH (operand, operands)
        if (!strpbrk(*operand, " \n"))
            judge_path(checker, OPERATION_USE, around.folder, *operand);
}

const char *judge_interpreter(Checker *checker, StringList argv, Surroundings around)
{
    const Interpreter *interpreter = interpreter_named(path_name(argv.items[0]));
    if (!interpreter)
        return NULL;
    Command command = parse_invocation(checker, interpreter, argv);
    judge_run(checker, &command);
    if (has_option(&command, interpreter->inert))
        return UNKNOWN;

    bool has_code = false;
    FOR_EACH (option, command.options) {
        if (!option->value)
            continue;
        if (option_is(option, interpreter->loads))
            judge_import(checker, interpreter->language, option->value + (starts_with(option->value, "node:") ? 5 : 0),
                         false);
        if (option_is(option, interpreter->code)) {
            judge_given_code(checker, interpreter->language, option->value, (StringList){0}, around);
            has_code = true;
        } else if (option_is(option, interpreter->module)) {
            StringList inner = {0};
            LIST_ADD(checker->arena, &inner, option->value);
            list_extend(checker->arena, &inner, command.operands);
            return judge_command(checker, inner, around);
        }
    }
    if (!has_code)
        judge_script(checker, interpreter, &command, around);
    else if (equal(command.name, "perl") && has_option(&command, "-i"))
        FOR_EACH (file, command.operands)
            judge_path(checker, OPERATION_WRITE, around.folder, *file);
    return derived_from(around.input);
}
