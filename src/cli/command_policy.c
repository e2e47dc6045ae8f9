#include "cli/commands.h"
#include "policy/task.h"

static bool loads_for(const PolicySources *sources, const char *agent, const char *kind, const char *name)
{
    SCOPED_ARENA arena = {0};
    Policy policy;
    Error error;
    if (policy_load_for(&arena, sources, agent, &policy, &error))
        return true;
    warn_user("for the %s %s: %s", kind, name, error.message);
    return false;
}

/* An [agent] or [task] section meets the locks only when it is chosen. */
static bool loads_for_agents(Arena *arena, const PolicySources *sources)
{
    StringList seen = {0};
    bool loads = true;
    FOR_EACH (entry, sources->entries) {
        if (!equal(entry->section, "agent") || list_contains(seen, entry->label))
            continue;
        LIST_ADD(arena, &seen, entry->label);
        loads = loads_for(sources, entry->label, "agent", entry->label) && loads;
    }
    return loads;
}

static bool describes_task(const PolicySources *sources, const char *name)
{
    FOR_EACH (entry, sources->entries)
        if (equal(entry->section, "task") && strcasecmp(entry->label, name) == 0)
            return true;
    return false;
}

static bool loads_for_tasks(Arena *arena, const PolicySources *sources)
{
    TaskAgents tasks = {0};
    Error ignored;
    bool loads = true;
    /* A section without argv may be completed by a file that is not being linted. */
    (void)task_agents(arena, sources, &tasks, &ignored);
    FOR_EACH (task, tasks) {
        PolicySources own = {"task", sources->found, sources->files, sources->entries, task->settings, task->name};
        loads = (!describes_task(sources, task->name) || loads_for(&own, NULL, "task", task->name)) && loads;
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
    bool loads = loads_for_agents(arena, &options->run.sources);
    loads = loads_for_tasks(arena, &options->run.sources) && loads;
    return examples_hold(arena, &options->run.sources, &policy) && loads ? 0 : EXIT_JAILEXEC_FAILED;
}
