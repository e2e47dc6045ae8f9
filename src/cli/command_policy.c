#include "cli/commands.h"

/* A section for an agent counts only when that agent asks, so loading the policy for another does not test it. */
static bool loads_for_agents(const PolicySources *sources)
{
    SCOPED_ARENA names = {0};
    StringList seen = {0};
    bool loads = true;
    FOR_EACH (entry, sources->entries) {
        if (!equal(entry->section, "agent") || list_contains(seen, entry->label))
            continue;
        SCOPED_ARENA arena = {0};
        Policy policy;
        Error error;
        LIST_ADD(&names, &seen, entry->label);
        if (!policy_load_for(&arena, sources, entry->label, &policy, &error)) {
            warn_user("for the agent %s: %s", entry->label, error.message);
            loads = false;
        }
    }
    return loads;
}

int command_policy(Arena *arena, Options *options)
{
    const char *action = options->operands.count ? options->operands.items[0] : "";
    if (equal(action, "suggest"))
        return command_suggest(arena, options);
    if (!is_word_in(action, "show lint")) {
        warn_user("write 'jailexec policy' and then: show, lint or suggest");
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
    if (!load_policy_sources(arena, options, &error) ||
        !policy_load_for(arena, &options->run.sources, options->run.agent, &policy, &error)) {
        warn_user("%s", error.message);
        return EXIT_JAILEXEC_FAILED;
    }
    if (equal(action, "show"))
        return print_text(policy_show(arena, &policy));
    bool loads = loads_for_agents(&options->run.sources);
    return examples_hold(arena, &options->run.sources, &policy) && loads ? 0 : EXIT_JAILEXEC_FAILED;
}
