/* Git, whose subcommands each have options of their own. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"

#define OWN_OPTIONS "-C -c --git-dir --work-tree --namespace --config-env --attr-source"

static const struct {
    const char *names;
    OptionSyntax syntax;
} SUBCOMMANDS[] = {
    {"checkout", {"--orphan --conflict --pathspec-from-file", "b:B:dflmpqt::23"}},
    {"switch", {"--create --force-create --orphan --conflict", "c:C:dfmqt::"}},
    {"restore", {"--source --conflict --pathspec-from-file", "s:mpqSW23"}},
    {"clean", {"--exclude", "e:dfinqxX"}},
    {"branch", {"--set-upstream-to --sort --format --points-at", "u:t::acCdDfilmMqrv"}},
    {"push", {"--push-option --repo --receive-pack --exec", "o:dfnquv46"}},
    {"stash", {"--message --pathspec-from-file", "m:akpquS"}},
    {"worktree", {"--reason --expire", "b:B:dfnqvz"}},
    {"log show diff whatchanged", {"-S -G -I --grep --author --committer"}},
    {"grep", {"-e -A -B -C -m --after-context --before-context --context --max-count --max-depth --threads"}},
    {"commit tag merge notes", {"--message --file --author --date --trailer", "m:F:c:C:t:X:S::u::adefilnopqsvz"}},
};

static OptionSyntax syntax_of(const char *subcommand)
{
    for (size_t index = 0; index < COUNT_OF(SUBCOMMANDS); index++)
        if (is_word_in(subcommand, SUBCOMMANDS[index].names))
            return SUBCOMMANDS[index].syntax;
    return (OptionSyntax){"-m --message -F --file -b -B -e --exclude --grep --source -G"};
}

/* The subcommand is the first operand. */
static Command parse_git(Arena *arena, StringList argv)
{
    /* A final "--" says that no paths follow, as in "git checkout main --". */
    argv.count -= argv.count > 2 && equal(argv.items[argv.count - 1], "--");
    Command command = parse_command(arena, argv, OWN_OPTIONS, OPTIONS_FIRST);
    if (!command.operands.count)
        return command;
    const char *name = command.operands.items[0];
    Command subcommand = parse_by_syntax(arena, command.operands, syntax_of(name));
    FOR_EACH (option, subcommand.options)
        LIST_ADD(arena, &command.options, *option);
    command.operands = (StringList){0};
    LIST_ADD(arena, &command.operands, name);
    list_extend(arena, &command.operands, subcommand.operands);
    return command;
}

/* "git-reset" is "git reset". It was counted as a program under its own name, like a link's target. */
static void judge_dashed(Checker *checker, StringList argv, const char *subcommand)
{
    StringList spaced = {0};
    LIST_ADD(checker->arena, &spaced, "git");
    LIST_ADD(checker->arena, &spaced, subcommand);
    list_extend(checker->arena, &spaced, list_from(argv, 1));
    Command command = parse_git(checker->arena, spaced);
    bool was_real_name = checker->is_real_name;
    checker->is_real_name = true;
    judge_run(checker, &command);
    checker->is_real_name = was_real_name;
}

const char *judge_git(Checker *checker, StringList argv, Surroundings around)
{
    const char *name = path_name(argv.items[0]);
    if (starts_with(name, "git-"))
        judge_dashed(checker, argv, name + strlen("git-"));
    if (!equal(name, "git"))
        return NULL;
    Command command = parse_git(checker->arena, argv);
    judge_run(checker, &command);
    bool has_pattern =
        command.operands.count && equal(command.operands.items[0], "grep") && !has_option(&command, "-e -f");
    FOR_EACH (operand, command.operands)
        if (!has_pattern || operand != &command.operands.items[1])
            judge_argument(checker, 'u', around.folder, *operand);
    return output_of(checker, &command, around);
}
