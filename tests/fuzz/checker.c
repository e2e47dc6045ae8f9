#include "checker.h"

#include "check/check.h"
#include "check/reply/reply.h"
#include "policy/load.h"

static const char *const PROFILES[] = {"low", "medium", "high", "build", "dev"};

static const CheckContext *context_for(size_t profile)
{
    static Arena arena;
    static Policy policies[COUNT_OF(PROFILES)];
    static CheckContext contexts[COUNT_OF(PROFILES)];
    CheckContext *context = &contexts[profile];
    if (context->policy)
        return context;
    Error error;
    REQUIRE(policy_load(&arena, &(PolicySources){0}, PROFILES[profile], NULL, &policies[profile], &error));
    *context = (CheckContext){.policy = &policies[profile],
                              .workspace = "/home/me/work",
                              .home = "/home/me",
                              .writable = list_split(&arena, "/srv/cache", " "),
                              .program_folders = list_split(&arena, "/usr /bin /sbin", " ")};
    LIST_ADD(&arena, &context->aliases, (PathAlias){"/home/jail", context->home});
    return context;
}

static CheckInput program_start(Arena *arena, Text words, const char *interpreter)
{
    CheckInput start = {.code = text_of(""), .is_program = true, .is_starting = true, .starter = "/usr/bin/make"};
    if (!memchr(words.start, '\0', words.length))
        start.argv = list_split(arena, interpreter, " ");
    do {
        const char *word = arena_copy(arena, words.start, strnlen(words.start, words.length));
        LIST_ADD(arena, &start.argv, word);
        words = text_after(words, strlen(word) + 1);
    } while (words.length);
    start.real_path = *start.argv.items[0] == '/' ? start.argv.items[0] : "/usr/bin/busybox";
    return start;
}

static void require_sound_report(const CheckReport *report, const Policy *policy, Text code)
{
    REQUIRE(report->language <= LANGUAGE_UNKNOWN && report->count <= FINDINGS_MAX);
    REQUIRE(!report->omitted || report->count == FINDINGS_MAX);
    size_t lines = 1;
    for (size_t at = 0; at < code.length; at++)
        lines += code.start[at] == '\n';
    unsigned earlier_line = 1;
    for (const RuleMatch *finding = report->findings; finding < report->findings + report->count; finding++) {
        REQUIRE(finding->rule < policy->rules.count && policy->rules.items[finding->rule].action != RULE_OFF);
        REQUIRE(!finding->text[FINDING_TEXT_MAX] && !finding->subject[FINDING_SUBJECT_MAX]);
        REQUIRE(finding->line >= earlier_line && finding->line <= lines);
        REQUIRE(finding->column >= 1 && finding->column <= code.length + 1);
        earlier_line = finding->line;
    }
}

static void require_sound_reply(Arena *arena, Text input, Language wanted)
{
    Reply reply = read_reply(arena, input, wanted);
    size_t end = 0;
    FOR_EACH (piece, reply.pieces) {
        REQUIRE(piece->offset >= end);
        end = (size_t)piece->offset + piece->length;
    }
    REQUIRE(end <= input.length && reply.pieces.count <= PIECES_MAX);
}

void fuzz_checker(Arena *arena, Text input, Language language, const char *interpreter)
{
    static CheckReport report;
    const CheckContext *context = context_for(take_choice(&input, COUNT_OF(PROFILES)));
    /* The confined child's copy of the code ends in a NUL too. */
    CheckInput question = {.language = language, .code = {text_copy(arena, input), input.length}};
    if (is_utf8(input) && strlen(question.code.start) == input.length)
        question.argv = list_split(arena, "script /etc -rf", " ");
    else
        question = program_start(arena, input, interpreter);
    if (!question.is_program)
        require_sound_reply(arena, question.code, language == LANGUAGE_BASH ? LANGUAGE_UNKNOWN : language);
    question.folder = context->workspace;
    question.is_cell = !question.is_program;
    check(context, &question, &report);
    require_sound_report(&report, context->policy, question.code);
    if (!report.has_memory)
        return;
    /* The same code again, as a session's next cell. */
    question.memories[report.language] = (CellMemory){arena_string(arena, report.memory), input.length % 2};
    check(context, &question, &report);
    require_sound_report(&report, context->policy, question.code);
}
