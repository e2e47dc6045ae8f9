#include "cli/reader.h"
#include "cli/table.h"

static bool act_on(Reader *reader, const char *action, const char *agent, Builder *records)
{
    Policy policy;
    Standing standing;
    Text line;
    if (!policy_load_for(reader->arena, &reader->options->run.sources, agent, &policy, &reader->error))
        return false;
    bool releases = equal(action, "release");
    if (releases ? !ledger_release(reader->ledger, reader->arena, &policy, agent, &line, &reader->error)
                 : !ledger_standing(reader->ledger, &policy, agent, &standing, &reader->error))
        return false;
    builder_add(records, releases ? line : agent_record(reader->arena, action, &standing));
    return true;
}

static bool dispatch(Reader *reader, StringList words)
{
    static const Column columns[] = {{"AGENT", "agent_id"},
                                     {"TRUST", "trust"},
                                     {"PROFILE", "auto_profile"},
                                     {"RUNS", "runs"},
                                     {"IN QUOTA", "quota_used.runs"},
                                     {"SEVERE", "severe_violations"},
                                     {"QUARANTINED", "quarantined_since", CELL_TIME},
                                     {0}};
    Builder records = {.arena = reader->arena};
    bool wants_table = false;
    const char *action = words.count ? words.items[0] : "";
    bool lists = equal(action, "list") && words.count == 1;
    StringList agents = {0};
    if (!lists && !(is_word_in(action, "show release") && words.count == 2))
        return fail(&reader->error, "write 'jailexec agent' and then: list, show ID or release ID");
    if (!choose_format(reader->options, &wants_table, &reader->error) ||
        !ledger_agents(reader->ledger, reader->arena, &agents, &reader->error))
        return false;
    if (!lists && !list_contains(agents, words.items[1]))
        return fail(&reader->error, "the ledger knows no agent '%s'; 'jailexec agent list' names those it does",
                    words.items[1]);
    FOR_EACH (agent, agents)
        if ((lists || equal(*agent, words.items[1])) && !act_on(reader, action, *agent, &records))
            return false;
    reader_print(reader, format_records(reader->arena, builder_text(&records), wants_table ? columns : NULL));
    return true;
}

int command_agent(Arena *arena, Options *options)
{
    Reader reader;
    StringList words = list_from(options->operands, 0);
    list_extend(arena, &words, options->after_separator);
    return reader_finish(&reader, reader_open(&reader, arena, options, "--format", false) && dispatch(&reader, words));
}
