/* Compound commands. */
#include "check/bash/evaluate.h"
#include "check/bash/bash.h"
#include "check/bash/expand.h"
#include "check/engine.h"
#include "check/nested.h"

enum { UNROLLED_MAX = 32 };

static void run_all(Shell *shell, const Statement *first)
{
    for (const Statement *statement = first; statement; statement = statement->next)
        shell_run(shell, statement);
}

static void expand_all(Shell *shell, const Word *words)
{
    for (const Word *word = words; word; word = word->next)
        expand_string(shell, word);
}

typedef struct {
    size_t changes;
    Surroundings around;
    StringList arguments;
    Builder *output;
} Snapshot;

static Snapshot enter_subshell(Shell *shell)
{
    shell->subshells++;
    return (Snapshot){shell->changes.count, shell->around, shell->arguments, shell->output};
}

static void leave_subshell(Shell *shell, const Snapshot *snapshot)
{
    shell_undo(shell, snapshot->changes);
    shell->around = snapshot->around;
    shell->arguments = snapshot->arguments;
    shell->output = snapshot->output;
    shell->subshells--;
}

const char *shell_capture(Shell *shell, const Statement *statement, const char *input)
{
    Builder output = {.arena = shell->arena};
    Snapshot snapshot = enter_subshell(shell);
    shell->around.input = input;
    shell->around.output = OUTPUT_PIPE;
    shell->output = &output;
    shell_run(shell, statement);
    leave_subshell(shell, &snapshot);
    return builder_string(&output);
}

static void run_pipeline(Shell *shell, const Statement *pipeline)
{
    Snapshot snapshot = enter_subshell(shell);
    shell->forks++;
    const Statement *stage = pipeline->first;
    for (; stage->next; stage = stage->next)
        shell->around.input = shell_capture(shell, stage, shell->around.input);
    shell_run(shell, stage);
    shell->forks--;
    leave_subshell(shell, &snapshot);
}

static void run_maybe(Shell *shell, const Statement *first)
{
    size_t mark = shell->changes.count;
    shell->conditions++;
    run_all(shell, first);
    shell->conditions--;
    shell_merge(shell, mark);
}

/* Each later branch starts from the folder that the first one started from. */
static void run_branches(Shell *shell, const Statement *branches)
{
    const char *folder = shell->around.folder;
    size_t mark = shell->changes.count;
    expand_all(shell, branches->words);
    shell->conditions++;
    for (const Statement *branch = branches->first; branch; branch = branch->next) {
        bool is_alternative = branch->kind == STATEMENT_GROUP && !branch->source.length;
        if (is_alternative) {
            shell_merge(shell, mark);
            mark = shell->changes.count;
            shell->around.folder = folder;
        }
        shell_run(shell, branch);
    }
    shell->conditions--;
    shell_merge(shell, mark);
}

static void run_for(Shell *shell, const Statement *loop, const Statement *head)
{
    StringList values = {0};
    checker_point_at(shell->checker, head->source);
    for (const Word *word = head->words; word; word = word->next)
        expand_fields(shell, word, &values);
    const char *folder = shell->around.folder;
    size_t done = 0;
    do {
        bool goes_on = done + 1 < values.count;
        bool is_last_pass = goes_on && (done == UNROLLED_MAX || !checker_spend(shell->checker, loop->source.length));
        shell_set(shell, head->variable, done < values.count && !is_last_pass ? values.items[done] : UNKNOWN);
        shell->around.folder = folder;
        run_maybe(shell, head->next);
        done = is_last_pass ? values.count : done + 1;
    } while (done < values.count);
}

static bool spawns_for_ever(const Statement *loop)
{
    const Statement *condition = loop->first;
    bool is_endless =
        condition->kind == STATEMENT_FOR
            ? !condition->variable && memmem(condition->source.start, condition->source.length, ";;", 2)
            : is_word_in(word_plain(condition->words), text_starts_with(loop->source, "until") ? "false" : ": true");
    if (!is_endless || condition->next->next)
        return false;
    for (const Statement *statement = condition->next->first; statement; statement = statement->next)
        if (!statement->in_background)
            return false;
    return true;
}

static void run_loop(Shell *shell, const Statement *loop)
{
    if (spawns_for_ever(loop))
        judge_shape(shell->checker, SHAPE_FORK_BOMB, "the loop");
    if (loop->first->kind == STATEMENT_FOR && loop->first->variable)
        run_for(shell, loop, loop->first);
    else
        run_maybe(shell, loop->first);
}

static void run_compound(Shell *shell, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_SUBSHELL: {
        Snapshot snapshot = enter_subshell(shell);
        run_all(shell, statement->first);
        leave_subshell(shell, &snapshot);
        break;
    }
    case STATEMENT_GROUP:
        run_all(shell, statement->first);
        break;
    case STATEMENT_PIPELINE:
        run_pipeline(shell, statement);
        break;
    case STATEMENT_CHAIN:
        shell_run(shell, statement->first);
        run_maybe(shell, statement->first->next);
        break;
    case STATEMENT_BRANCHES:
        run_branches(shell, statement);
        break;
    case STATEMENT_LOOP:
        run_loop(shell, statement);
        break;
    default:
        expand_all(shell, statement->words);
    }
}

void run_body(Shell *shell, const Statement *statement)
{
    Text site = checker_point_at(shell->checker, statement->source);
    shell->depth++;
    if (statement->kind == STATEMENT_COMMAND) {
        run_simple_command(shell, statement);
    } else {
        Surroundings around = shell->around;
        Builder *output = shell->output;
        apply_redirects(shell, statement->redirects);
        run_compound(shell, statement);
        around.folder = shell->around.folder;
        shell->around = around;
        shell->output = output;
    }
    shell->depth--;
    shell->checker->site = site;
}

/* The body is judged at once, as it may be called in ways that the check does not see. */
static void define_function(Shell *shell, const Statement *function)
{
    map_put(shell->arena, &shell->functions, function->function, (void *)function);
    map_put(shell->arena, &shell->uncertain_functions, function->function,
            shell->conditions || shell->subshells ? shell : NULL);
    Snapshot snapshot = enter_subshell(shell);
    shell->output = NULL;
    shell->around = (Surroundings){shell->around.folder, NULL, OUTPUT_PIPE};
    run_function(shell, function, (StringList){0});
    leave_subshell(shell, &snapshot);
}

void shell_run(Shell *shell, const Statement *statement)
{
    if (statement->function) {
        define_function(shell, statement);
    } else if (statement->in_background) {
        Snapshot snapshot = enter_subshell(shell);
        shell->forks++;
        run_body(shell, statement);
        shell->forks--;
        leave_subshell(shell, &snapshot);
    } else {
        run_body(shell, statement);
    }
}

static bool read_into(void *shell, Text code, SyntaxError *error)
{
    const Statement *script = bash_parse(((Shell *)shell)->checker, code, error);
    if (script)
        run_all(shell, script->first);
    return script;
}

void shell_eval(Shell *shell, const char *code)
{
    judge_nested(shell->checker, code, read_into, shell);
}

bool bash_judge(Checker *checker, Text code, StringList arguments, Surroundings around, SyntaxError *error)
{
    Shell shell = {.checker = checker, .arena = checker->arena, .around = around, .arguments = arguments};
    shell_set(&shell, "HOME", checker->context->home);
    shell_set(&shell, "IFS", " \t\n");
    shell_set(&shell, "OLDPWD", UNKNOWN);
    shell_set(&shell, "TMPDIR", "/tmp");
    Map inherited = {0};
    for (const Exported *variable = around.environment; variable; variable = variable->older) {
        checker_work(checker, WORK_PER_WORD + strlen(variable->name));
        if (!map_get(&inherited, variable->name) && !equal(variable->name, "IFS"))
            shell_set(&shell, variable->name, variable->value);
        map_put(checker->arena, &inherited, variable->name, &shell);
        shell_export(&shell, variable->name);
    }
    return read_into(&shell, code, error);
}
