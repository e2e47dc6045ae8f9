/* Simple commands: assignments, redirections, and calls of functions, builtins and programs. */
#include "check/bash/evaluate.h"
#include "check/bash/expand.h"
#include "check/command/programs.h"
#include "check/engine.h"

enum { CALL_DEPTH_MAX = 200 };

static void redirect_output(Shell *shell, const Redirect *redirect, const char *target)
{
    judge_path_as(shell->checker, ends_with(redirect->operator, ">>") ? 'w' : 'n', shell->around.folder, target);
    if (redirect->fd >= 0 && redirect->fd != 1)
        return;
    shell->output = NULL;
    shell->around.output = equal(target, "/dev/null")   ? OUTPUT_DISCARDED
                           : starts_with(target, PIPED) ? OUTPUT_PIPE
                                                        : OUTPUT_FILE;
}

static void redirect_to_file(Shell *shell, const Redirect *redirect, const char *target)
{
    bool duplicates = redirect->operator[1] == '&' && !target[strspn(target, "0123456789-")];
    if (duplicates)
        return;
    if (*redirect->operator!= '<') {
        redirect_output(shell, redirect, target);
        return;
    }
    judge_path(shell->checker, OPERATION_READ, shell->around.folder, target);
    if (equal(redirect->operator, "<>"))
        judge_path(shell->checker, OPERATION_WRITE, shell->around.folder, target);
    if (redirect->fd <= 0)
        shell->around.input = starts_with(target, PIPED)         ? target + 1
                              : starts_with(target, "/dev/tcp/") ? FOREIGN
                                                                 : NULL;
}

void apply_redirects(Shell *shell, const Redirect *redirects)
{
    for (const Redirect *redirect = redirects; redirect; redirect = redirect->next) {
        if (starts_with(redirect->operator, "<<")) {
            const char *text = expand_string(shell, redirect->target);
            if (redirect->fd <= 0)
                shell->around.input = text;
            continue;
        }
        StringList targets = {0};
        expand_fields(shell, redirect->target, &targets);
        FOR_EACH (target, targets)
            redirect_to_file(shell, redirect, *target);
    }
}

void run_function(Shell *shell, const Statement *function, StringList arguments)
{
    Call call = {function, shell->conditions, shell->forks, shell->call};
    StringList outer_arguments = shell->arguments;
    shell->call = &call;
    shell->arguments = arguments;
    run_body(shell, function);
    shell->arguments = outer_arguments;
    shell->call = call.caller;
}

static void call_function(Shell *shell, const Statement *function, StringList argv)
{
    for (const Call *call = shell->call; call; call = call->caller) {
        if (call->function != function)
            continue;
        if (shell->forks > call->forks && shell->conditions == call->conditions)
            judge_shape(shell->checker, SHAPE_FORK_BOMB, argv.items[0]);
        return;
    }
    /* The body was judged where it was defined. This pass adds only the findings that depend on the arguments. */
    if (shell->depth < CALL_DEPTH_MAX && checker_spend(shell->checker, function->source.length))
        run_function(shell, function, argv);
}

const char *run_builtin_or_program(Shell *shell, StringList argv)
{
    const char *output = run_builtin(shell, argv);
    return output ? output : judge_command(shell->checker, argv, shell_surroundings(shell));
}

/* Returns the output. */
static const char *run_argv(Shell *shell, StringList argv)
{
    const Statement *function = map_get(&shell->functions, argv.items[0]);
    if (function) {
        call_function(shell, function, argv);
        /* A definition in a branch may not have happened, and then the program of that name runs. */
        if (!map_get(&shell->uncertain_functions, argv.items[0]))
            return "";
    }
    const char *output = run_builtin_or_program(shell, argv);
    if (shell->output && checker_spend(shell->checker, strlen(output)))
        builder_add_string(shell->output, output);
    else if (shell->output)
        builder_add_string(shell->output, derived_from(output));
    return output;
}

/* "curl ... > >(sh)" */
static void feed_output_pipes(Shell *shell, const Redirect *redirects)
{
    for (const Redirect *redirect = redirects; redirect; redirect = redirect->next) {
        const Part *part = redirect->target->parts;
        if (part && part->kind == PART_OUTPUT_PIPE && checker_spend(shell->checker, redirect->target->source.length))
            shell_capture(shell, part->commands, FOREIGN);
    }
}

static void expand_argument(Shell *shell, const Word *word, StringList *argv)
{
    if (!word->assigns) {
        expand_fields(shell, word, argv);
    } else if (word->is_array || !argv->count || !is_word_in(argv->items[0], "alias eval")) {
        shell_assign(shell, word);
        if (argv->count && equal(argv->items[0], "export"))
            shell_export(shell, word->assigns);
    } else {
        const char *value = expand_string(shell, word);
        LIST_ADD(shell->arena, argv, arena_format(shell->arena, "%s=%s", word->assigns, value));
    }
}

static void run_variant(Shell *shell, const Statement *command)
{
    const Word *first_argument = command->words;
    while (first_argument && first_argument->assigns)
        first_argument = first_argument->next;
    StringList argv = {0};
    for (const Word *word = first_argument; word; word = word->next)
        expand_argument(shell, word, &argv);

    size_t mark = shell->changes.count;
    for (const Word *word = command->words; word != first_argument; word = word->next)
        shell_assign(shell, word);
    size_t assigned = shell->changes.count;
    apply_redirects(shell, command->redirects);
    if (!argv.count)
        return;

    unsigned variant = shell->variant;
    unsigned variants = shell->variants;
    StringList exported = shell->exported;
    for (const Word *word = command->words; word != first_argument; word = word->next)
        shell_export(shell, word->assigns);
    shell->variant = 0;
    if (is_foreign(run_argv(shell, argv)))
        feed_output_pipes(shell, command->redirects);
    if (command->words != first_argument)
        shell->exported = exported;
    shell->variant = variant;
    shell->variants = variants;
    /* Assignments before a command's name last for that command alone. */
    for (size_t index = assigned; index > mark; index--) {
        Change change = shell->changes.items[index - 1];
        map_put(shell->arena, &shell->variables, change.name, (void *)change.before);
    }
}

void run_simple_command(Shell *shell, const Statement *command)
{
    unsigned outer_variant = shell->variant;
    unsigned outer_variants = shell->variants;
    Surroundings around = shell->around;
    Builder *output = shell->output;
    shell->variant = shell->variants = 0;
    run_variant(shell, command);

    const char *folder = shell->around.folder;
    while (++shell->variant < shell->variants && checker_spend(shell->checker, command->source.length)) {
        shell->around = around;
        shell->output = NULL;
        run_variant(shell, command);
    }
    shell->around = around;
    shell->around.folder = folder;
    shell->output = output;
    shell->variant = outer_variant;
    shell->variants = outer_variants;
}
