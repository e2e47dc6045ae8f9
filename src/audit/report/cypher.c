#include "audit/report/escape.h"
#include "audit/report/report.h"

#include <inttypes.h>

const char CYPHER_CONSTRAINTS[] =
    "CREATE CONSTRAINT jailexec_agent IF NOT EXISTS FOR (n:Agent) REQUIRE n.id IS UNIQUE;\n"
    "CREATE CONSTRAINT jailexec_command IF NOT EXISTS FOR (n:Command) REQUIRE n.key IS UNIQUE;\n"
    "CREATE CONSTRAINT jailexec_result IF NOT EXISTS FOR (n:Result) REQUIRE n.key IS UNIQUE;\n"
    "CREATE CONSTRAINT jailexec_file IF NOT EXISTS FOR (n:File) REQUIRE n.key IS UNIQUE;\n";

/* Neo4j replaces \uXXXX before it reads strings, so that form is no escape for a quote or a backslash. */
static bool escape_cypher(Builder *out, int codepoint, bool is_unseen)
{
    if (codepoint == '\'' || codepoint == '\\')
        builder_format(out, "\\%c", codepoint);
    else if (codepoint == '\n' || codepoint == '\r')
        builder_add_string(out, codepoint == '\n' ? "\\n" : "\\r");
    else if (is_unseen && codepoint <= UINT16_MAX)
        builder_format(out, "\\u%04X", (unsigned)codepoint);
    else
        return false;
    return true;
}

static const char *quoted(Arena *arena, const char *string)
{
    Builder out = {.arena = arena};
    builder_add_char(&out, '\'');
    add_escaped_text(&out, text_of(string), escape_cypher);
    builder_add_char(&out, '\'');
    return builder_string(&out);
}

static void add_files(Builder *out, const Summary *run)
{
    Arena *arena = out->arena;
    StringList files = {0};
    FOR_EACH (file, run->files) {
        /* An indexed value may be at most about 8 KiB. */
        const char *key =
            sha256_of(arena, text_of(arena_format(arena, "%s:%s/%s", run->seal.chain, run->workspace, file->path)));
        LIST_ADD(arena, &files,
                 arena_format(arena, "{key: '%s', path: %s, change: %s}", key, quoted(arena, file->path),
                              quoted(arena, file->change)));
    }
    if (files.count)
        builder_format(
            out,
            " FOREACH (item IN [%s] | MERGE (f:File {key: item.key}) ON CREATE SET f.path = item.path, f.workspace = %s"
            " MERGE (c)-[:CHANGED {change: item.change}]->(f))",
            list_join(arena, files, ", "), quoted(arena, run->workspace));
}

Text cypher_of_run(Arena *arena, const Summary *run)
{
    Builder out = {.arena = arena};
    const char *key = quoted(arena, arena_format(arena, "%s:%" PRId64, run->seal.chain, run->seal.run));
    builder_format(&out, "MERGE (a:Agent {id: %s})", quoted(arena, run->agent));
    builder_format(
        &out,
        " MERGE (c:Command {key: %s}) ON CREATE SET c += {id: %s, time: %s, profile: %s, language: %s, code: %s, "
        "sha256: %s, verdict: %s, risk_score: %.2f, justification: %s}",
        key, quoted(arena, run->id), quoted(arena, run->start_time), quoted(arena, run->profile),
        quoted(arena, run->language), quoted(arena, run->code), quoted(arena, run->sha256), quoted(arena, run->verdict),
        run->risk, quoted(arena, run->justification));
    builder_format(
        &out,
        " MERGE (r:Result {key: %s}) ON CREATE SET r += {time: %s, status: %s, exit_code: %s, reason: %s, rule: %s, "
        "message: %s, duration_ms: %.1f, cpu_ms: %.0f, memory_peak_bytes: %.0f}",
        key, quoted(arena, run->time), quoted(arena, run->status),
        equal(run->status, "interrupted") ? "null" : arena_format(arena, "%d", run->exit_code),
        quoted(arena, run->reason), quoted(arena, run->rule), quoted(arena, run->message), run->seconds * 1000,
        run->cpu_seconds * 1000, run->memory);
    builder_format(&out, " MERGE (a)-[:RAN {identified: %s}]->(c) MERGE (c)-[:PRODUCED]->(r)",
                   run->agent_is_trusted ? "true" : "false");
    add_files(&out, run);
    builder_add_string(&out, ";\n");
    return builder_text(&out);
}
