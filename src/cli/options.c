#include "cli/options.h"
#include "base/process.h"
#include "cli/help.h"
#include "cli/option_table.h"
#include "policy/found.h"

#include <stdlib.h>

static void store(Arena *arena, const OptionSpec *spec, const char *value, Options *options)
{
    void *slot = (char *)options + spec->offset;
    if (spec->kind == SWITCH)
        *(bool *)slot = true;
    else if (spec->kind == STRING)
        *(const char **)slot = value;
    else if (spec->kind == LIST)
        LIST_ADD(arena, (StringList *)slot, value);
    else
        LIST_ADD(arena, &options->run.sources.flags, (Setting){field_of_flag(spec->name + 2), value ? value : "yes"});
}

/* Takes the option, and its value if that is the next word, from `rest`. */
static bool parse_option(Arena *arena, StringList *rest, Options *options, Error *error)
{
    const char *word = rest->items[0];
    const char *sign = starts_with(word, "--") ? strchr(word, '=') : NULL;
    const OptionSpec *spec = option_named(sign ? text_between(word, sign) : text_of(word));
    *rest = list_from(*rest, 1);
    if (!spec)
        return fail(error, "unknown option %.100s; see %s", word, help_command(options->command).line);
    if (spec->value ? !sign && !rest->count : sign != NULL)
        return fail(error, "%s %s", spec->name, sign ? "takes no value" : "needs a value");
    const char *value = sign ? sign + 1 : NULL;
    if (!value && spec->value) {
        value = rest->items[0];
        *rest = list_from(*rest, 1);
    }
    /* An unset shell variable must not empty a list of the policy, nor replace code that was given. */
    if (value && !*value && spec->kind != STRING)
        return fail(error, "%s needs a value", spec->name);
    if ((equal(spec->name, "-c") && options->code) || (equal(spec->name, "--code") && options->file))
        return fail(error, "%s is given twice", spec->name);
    store(arena, spec, value, options);
    LIST_ADD(arena, &options->given, spec->name);
    LIST_ADD(arena, &options->given_values, value);
    return true;
}

bool parse_options(Arena *arena, StringList arguments, Options *options, Error *error)
{
    *options = (Options){.run = {.audit_fd = -1}};
    bool is_valid = true;
    Error later;
    while (arguments.count && !options->has_separator) {
        const char *word = arguments.items[0];
        if (word[0] == '-' && word[1] && !equal(word, "--")) {
            is_valid = parse_option(arena, &arguments, options, is_valid ? error : &later) && is_valid;
            continue;
        }
        options->has_separator = equal(word, "--");
        if (!options->operands.count && is_command(word))
            options->command = word;
        if (!options->has_separator)
            LIST_ADD(arena, &options->operands, word);
        arguments = list_from(arguments, 1);
    }
    options->after_separator = arguments;
    return is_valid;
}

/* Options that ask for less to be done. These commands cannot obey them, and would do what the caller has ruled out. */
static const struct {
    const char *command;
    const char *actions; /* NULL stands for any file */
    const char *options;
} UNHEEDED[] = {
    {"sandbox", "apply undo drop fork", "--dry-run"},
    {"sandbox", "apply undo", "--guard"},
    {"image", "import pull commit drop", "--dry-run"},
    {"image", "import commit", "--mask"},
    {"image", "pull", "--network --allow-host --deny-host"},
    {"log", "import prune", "--dry-run"},
    {"log", "prune", "--sandbox --workspace"},
    {"agent", "release", "--dry-run"},
    {"report", NULL, "--dry-run"},
};

static bool is_unheeded(const Options *options, const char *name)
{
    StringList words = options->operands.count ? options->operands : options->after_separator;
    if (!options->command || !words.count)
        return false;
    for (size_t index = 0; index < COUNT_OF(UNHEEDED); index++) {
        const char *actions = UNHEEDED[index].actions;
        if (equal(options->command, UNHEEDED[index].command) && is_word_in(name, UNHEEDED[index].options) &&
            (actions ? is_word_in(words.items[0], actions) : !equal(words.items[0], "-")))
            return true;
    }
    return false;
}

bool has_no_foreign_option(const Options *options, const char *own, Error *error)
{
    static const char special[] =
        "--since --until --status --rule --file --type --head --older-than --sandboxes --format --tasks "
        "--max-level --agent --level --output --stat --skip-ignored --force --tty --session --background --all "
        "--no-session --conversation";
    FOR_EACH (name, options->given)
        if ((is_word_in(*name, special) && !is_word_in(*name, own)) || is_unheeded(options, *name))
            return refuse_option(options, *name, error);
    return true;
}

bool refuse_option(const Options *options, const char *name, Error *error)
{
    return fail(error, "%s is not an option of this command; see %s", name, help_command(options->command).line);
}

bool load_policy_sources(Arena *arena, Options *options, Error *error)
{
    PolicySources *sources = &options->run.sources;
    const char *standing_policy = nonempty_variable("JAILEXEC_POLICY");
    if (!sources->profile)
        sources->profile = nonempty_variable("JAILEXEC_PROFILE");
    StringList named = {&standing_policy, standing_policy != NULL, 0};
    list_extend(arena, &named, options->policy_files);
    return policy_add_all(arena, sources, named, error);
}
