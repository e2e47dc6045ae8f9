/* The builtins that change what later commands mean. */
#include "check/bash/evaluate.h"
#include "check/command/arguments.h"
#include "check/command/programs.h"
#include "check/engine.h"

/* Returns the output. */
typedef const char *Builtin(Shell *shell, const Command *command);

static const char *change_folder(Shell *shell, const Command *command)
{
    bool goes_home = !command->operands.count && equal(command->name, "cd");
    const char *target = command->operands.count ? command->operands.items[0] : UNKNOWN;
    if (goes_home || equal(target, "-"))
        target = shell_scalar(shell, goes_home ? "HOME" : "OLDPWD");
    judge_path(shell->checker, OPERATION_LIST, shell->around.folder, target);
    shell_set(shell, "OLDPWD", shell->around.folder);
    shell->around.folder = checker_resolve(shell->checker, shell->around.folder, target);
    return "";
}

/* The stack of pushd lives in a variable that no script can name, so that subshells undo it too. */
static const char *push_folder(Shell *shell, const Command *command)
{
    StringList stack = {0};
    const StringList *below = shell_lookup(shell, " pushd");
    LIST_ADD(shell->arena, &stack, shell->around.folder);
    if (below && checker_spend(shell->checker, below->count))
        list_extend(shell->arena, &stack, *below);
    shell_set_array(shell, " pushd", stack);
    return change_folder(shell, command);
}

static const char *pop_folder(Shell *shell, const Command *command)
{
    const StringList *stack = shell_lookup(shell, " pushd");
    bool is_plain = stack && stack->count && command->argv.count == 1;
    shell->around.folder = is_plain ? stack->items[0] : UNKNOWN;
    shell_set_array(shell, " pushd", is_plain ? list_from(*stack, 1) : (StringList){0});
    return "";
}

static const char *evaluate(Shell *shell, const Command *command)
{
    shell_eval(shell, list_join(shell->arena, command->operands, " "));
    return "";
}

/* For code that runs later, if at all. */
static void evaluate_aside(Shell *shell, const char *code)
{
    size_t mark = shell->changes.count;
    Surroundings around = shell->around;
    shell_eval(shell, code);
    shell->around = around;
    shell_undo(shell, mark);
}

static const char *set_trap(Shell *shell, const Command *command)
{
    if (command->operands.count > 1 && !equal(command->operands.items[0], "-"))
        evaluate_aside(shell, command->operands.items[0]);
    return "";
}

static const char *source(Shell *shell, const Command *command)
{
    const char *code =
        command->operands.count ? read_script_file(shell->checker, command->operands.items[0], shell->around) : NULL;
    if (code)
        shell_eval(shell, code);
    return UNKNOWN;
}

static const char *set_options(Shell *shell, const Command *command)
{
    shell->expands_aliases = shell->expands_aliases || list_contains(command->operands, "expand_aliases");
    return "";
}

static const char *define_alias(Shell *shell, const Command *command)
{
    FOR_EACH (definition, command->operands)
        if (shell->expands_aliases && strchr(*definition, '='))
            evaluate_aside(shell, strchr(*definition, '=') + 1);
    return "";
}

static const char *run_inner(Shell *shell, const Command *command)
{
    if (has_option(command, "-v -V"))
        return command->operands.count ? arena_format(shell->arena, UNKNOWN "/%s\n", command->operands.items[0]) : "";
    if (!command->operands.count)
        return "";
    if (shell->depth >= BASH_DEPTH_MAX) {
        judge_shape(shell->checker, SHAPE_SYNTAX_ERROR, "commands wrap commands more than 100 levels deep");
        return UNKNOWN;
    }
    shell->depth++;
    const char *output = run_builtin_or_program(shell, command->operands);
    shell->depth--;
    return output;
}

static const char *forget(Shell *shell, const Command *command)
{
    bool forgets_functions = !has_option(command, "-v");
    bool forgets_variables = !has_option(command, "-f");
    FOR_EACH (name, command->operands) {
        if (forgets_functions)
            map_put(shell->arena, &shell->functions, *name, NULL);
        if (forgets_variables)
            shell_set(shell, *name, equal(*name, "IFS") ? " \t\n" : "");
    }
    return "";
}

static const char *read_variables(Shell *shell, const Command *command)
{
    const char *input = shell->around.input;
    checker_search(shell->checker, input);
    bool lists_files = input && strchr(input, *BELOW) && command->operands.count == 1;
    const char *value = lists_files ? arena_copy(shell->arena, input, strcspn(input, "\n")) : derived_from(input);
    checker_work(shell->checker, strlen(value));
    const char *array = option_value(command, "-a");
    shell_set(shell, array ? array : "REPLY", value);
    FOR_EACH (name, command->operands)
        shell_set(shell, *name, value);
    return "";
}

/* Literal assignments have been made by now. Those that are left came from an expansion. */
static const char *declare(Shell *shell, const Command *command)
{
    FOR_EACH (operand, command->operands) {
        const char *sign = strchr(*operand, '=');
        if (sign)
            shell_set(shell, text_copy(shell->arena, text_between(*operand, sign)), sign + 1);
        else if (equal(command->name, "export"))
            shell_export(shell, *operand);
    }
    return "";
}

static const char *set_arguments(Shell *shell, const Command *command)
{
    bool has_operands = command->operands.count && !is_one_of(*command->operands.items[0], "+");
    if (has_operands || list_contains(command->argv, "--")) {
        shell->arguments = (StringList){0};
        LIST_ADD(shell->arena, &shell->arguments, UNKNOWN);
        list_extend(shell->arena, &shell->arguments, command->operands);
    }
    return "";
}

static const char *shift_arguments(Shell *shell, const Command *command)
{
    /* In a loop or a branch it is not known how often this happens. */
    bool is_certain = !command->operands.count && shell->conditions == (shell->call ? shell->call->conditions : 0);
    StringList rest = list_from(shell->arguments, 2);
    bool was_known = shell->arguments.count;
    shell->arguments = (StringList){0};
    if (was_known && is_certain && checker_spend(shell->checker, rest.count)) {
        LIST_ADD(shell->arena, &shell->arguments, UNKNOWN);
        list_extend(shell->arena, &shell->arguments, rest);
    }
    return "";
}

static const char *print(Shell *shell, const Command *command)
{
    const char *output = output_of(shell->checker, command, shell->around);
    const char *variable = equal(command->name, "printf") ? option_value(command, "-v") : NULL;
    if (variable)
        shell_set(shell, variable, derived_from(output));
    return variable ? "" : output;
}

static const char *print_nothing(Shell *shell, const Command *command)
{
    (void)shell;
    (void)command;
    return "";
}

const char *run_builtin(Shell *shell, StringList argv)
{
    static const struct {
        const char *names;
        Builtin *run;
        const char *valued;
    } builtins[] = {
        {"cd", change_folder, ""},
        {"echo pwd", print, ""},
        {"printf", print, "-v"},
        {"pushd", push_folder, ""},
        {"popd", pop_folder, ""},
        {"eval", evaluate, ""},
        {"trap", set_trap, ""},
        {". source", source, ""},
        {"shopt", set_options, ""},
        {"alias", define_alias, ""},
        {"builtin command exec", run_inner, "-a"},
        {"unset", forget, ""},
        {"getopts mapfile read readarray", read_variables, "-a -C -c -d -i -n -N -O -p -u"},
        {"declare export local readonly typeset", declare, ""},
        {"set", set_arguments, "-o"},
        {"shift", shift_arguments, ""},
        {": [ bg bind break caller compgen complete compopt continue dirs disown exit false fg hash help history jobs "
         "kill let logout return test times true type ulimit umask unalias wait",
         print_nothing, ""},
    };
    for (size_t index = 0; index < COUNT_OF(builtins); index++) {
        if (is_word_in(argv.items[0], builtins[index].names)) {
            Command command = parse_command(shell->arena, argv, builtins[index].valued, OPTIONS_FIRST);
            command.is_builtin = true;
            judge_run(shell->checker, &command);
            return builtins[index].run(shell, &command);
        }
    }
    return NULL;
}
