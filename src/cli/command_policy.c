#include "cli/commands.h"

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
    return examples_hold(arena, &options->run.sources, &policy) ? 0 : EXIT_JAILEXEC_FAILED;
}
