#include "policy/task.h"

#include "base/embed.h"
#include "policy/lock.h"

EMBED_FILE(agents, "policies/agents.ini")

static TaskAgent *agent_named(Arena *arena, TaskAgents *agents, const char *name)
{
    FOR_EACH (agent, *agents)
        if (equal(agent->name, name))
            return agent;
    size_t index = LIST_ADD(arena, agents, (TaskAgent){name});
    return &agents->items[index];
}

/* Loading the policy has checked the keys and their values. */
static void add_entries(Arena *arena, IniEntries entries, bool built_in, TaskAgents *agents)
{
    FOR_EACH (entry, entries) {
        if (!equal(entry->section, "task"))
            continue;
        TaskAgent *agent = agent_named(arena, agents, lower_case(arena, entry->label));
        if (!entry->key || is_lock(entry))
            continue;
        StringList *list = equal(entry->key, "argv")  ? &agent->argv
                           : equal(entry->key, "key") ? &agent->keys
                                                      : &agent->endpoints;
        if (!is_word_in(entry->key, TASK_KEYS))
            LIST_ADD(arena, &agent->settings, (Setting){field_for_agent(entry->key), entry->value, built_in});
        else if (list == &agent->argv || !*entry->value)
            *list = list_split(arena, entry->value, " \t");
        else if (list == &agent->keys)
            LIST_ADD(arena, list, entry->value);
        else
            list_extend(arena, list, list_split(arena, entry->value, " \t,"));
    }
}

bool task_agents(Arena *arena, const PolicySources *sources, TaskAgents *agents, Error *error)
{
    IniEntries built_in = {0};
    if (!ini_read(arena, "agents", text_of(embedded_agents), &built_in, error))
        return false;
    add_entries(arena, built_in, true, agents);
    add_entries(arena, sources->entries, false, agents);
    FOR_EACH (agent, *agents)
        if (!agent->argv.count)
            return fail(error, "[task %s] has no argv", agent->name);
    return true;
}
