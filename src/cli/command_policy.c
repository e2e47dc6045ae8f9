#include "cli/commands.h"

static bool load_chosen(Arena *arena, const Options *options, Policy *policy, Error *error)
{
    const PolicySources *sources = &options->run.sources;
    const char *profile = policy_profile_for(sources, options->run.agent, error);
    return profile && policy_load(arena, sources, profile, options->run.agent, policy, error);
}

int command_policy(Arena *arena, Options *options)
{
    const char *action = options->operands.count ? options->operands.items[0] : "";
    if (!is_word_in(action, "show lint")) {
        warn_user("write 'jailexec policy show' or 'jailexec policy lint'");
        return EXIT_JAILEXEC_FAILED;
    }
    Error error;
    StringList operands = list_from(options->operands, 1);
    FOR_EACH (operand, operands) {
        if (!strpbrk(*operand, "./") && profile_named(*operand, &error))
            options->run.sources.profile = *operand;
        else
            LIST_ADD(arena, &options->policy_files, *operand);
    }
    Policy policy;
    if (!load_policy_sources(arena, options, &error) || !load_chosen(arena, options, &policy, &error)) {
        warn_user("%s", error.message);
        return EXIT_JAILEXEC_FAILED;
    }
    if (equal(action, "show"))
        return print_text(policy_show(arena, &policy));
    return examples_hold(arena, &options->run.sources, &policy) ? 0 : EXIT_JAILEXEC_FAILED;
}
