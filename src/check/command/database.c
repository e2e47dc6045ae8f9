/* Database clients, and the statements given to them that wipe data. */
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"
#include "check/own.h"

#include <ctype.h>

typedef struct {
    const char *names;
    OptionSyntax syntax;
    const char *statements; /* the options whose value is run */
    bool (*wipes)(Arena *arena, const char *text);
    enum { OPERANDS_CONNECT, OPERANDS_ARE_COMMAND, OPERANDS_ARE_FILE_AND_SQL } operands;
} Client;

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Returns what follows the comment or quotation at `at`, or else its first character. */
static const char *skip_non_word(const char *at)
{
    const char *end = starts_with(at, "--")    ? strchrnul(at, '\n')
                      : starts_with(at, "/*")  ? strstr(at + 2, "*/")
                      : is_one_of(*at, "'\"`") ? strchr(at + 1, *at)
                                               : at;
    return end && *end ? end + 1 : at + strlen(at);
}

/* Takes one statement from `text`, and returns its bare words in lower case. A quotation or a mark becomes "?". */
static StringList take_statement(Arena *arena, const char **text)
{
    StringList words = {0};
    const char *at = *text;
    while (*at && *at != ';') {
        const char *start = at;
        while (is_word_character(*at))
            at++;
        if (at > start) {
            LIST_ADD(arena, &words, lower_case(arena, text_copy(arena, text_between(start, at))));
        } else if (!words.count && is_one_of(*at, "\\.")) {
            at = strchrnul(at, '\n'); /* a client's own command, such as \connect or .mode */
        } else {
            if (is_one_of(*at, "'\"`" MARKS))
                LIST_ADD(arena, &words, is_one_of(*at, MARKS) ? UNKNOWN : "?");
            at = skip_non_word(at);
        }
    }
    *text = at + (*at == ';');
    return words;
}

static bool sql_wipes(Arena *arena, const char *text)
{
    while (*text) {
        StringList words = take_statement(arena, &text);
        if (words.count < 2)
            continue;
        if (equal(words.items[0], "truncate") ||
            (equal(words.items[0], "drop") && is_word_in(words.items[1], "database schema table keyspace owned")))
            return true;
        /* Unknown text after the table's name may be the condition. */
        if (equal(words.items[0], "delete") && !list_contains(words, "where") && !list_contains(words, "limit") &&
            !list_contains(list_from(words, 3), UNKNOWN))
            return true;
    }
    return false;
}

static bool mongo_wipes(Arena *arena, const char *text)
{
    const char *dense = list_join(arena, list_split(arena, text, " \t\n"), "");
    return strstr(dense, ".dropDatabase(") || strstr(dense, ".drop(") || strstr(dense, ".deleteMany({})") ||
           strstr(dense, ".remove({})");
}

static bool redis_wipes(Arena *arena, const char *text)
{
    StringList lines = list_split(arena, lower_case(arena, text), "\n");
    FOR_EACH (line, lines) {
        StringList words = list_split(arena, *line, " \t\r");
        if (words.count && is_word_in(words.items[0], "flushall flushdb"))
            return true;
    }
    return false;
}

static const Client CLIENTS[] = {
    {"psql usql",
     {"-c --command -d --dbname -f --file -F -h --host -L -o --output -p --port -P -R -T -U --username -v --set"},
     "-c --command",
     sql_wipes},
    {"mysql mariadb mycli",
     {"--execute --database --host --port --socket --user", "e:D:h:P:S:u:p::ABCEfHnNqrstvVX"},
     "-e --execute",
     sql_wipes},
    {"cqlsh cockroach", {"-e --execute -f --file -k -u -p -d --url"}, "-e --execute", sql_wipes},
    {"clickhouse clickhouse-client sqlcmd", {"-q -Q --query -d -h -S -u -U -P -i"}, "-q -Q --query", sql_wipes},
    {"sqlite3 duckdb",
     {"-cmd -c -s -init -separator -newline -nullvalue -vfs", .has_whole_words = true},
     "-cmd -c -s",
     sql_wipes,
     OPERANDS_ARE_FILE_AND_SQL},
    {"mongo mongosh", {"--eval --host --port -u -p -f --file"}, "--eval", mongo_wipes},
    {"redis-cli valkey-cli keydb-cli",
     {"-h -p -s -a -u -n -r -i -d -t --user --pass --cacert --cert --key", .has_whole_words = true,
      .order = OPTIONS_FIRST},
     NULL,
     redis_wipes,
     OPERANDS_ARE_COMMAND},
};

/* A database in memory, or in a file of the payload's own, holds nobody's data. */
static bool is_own_file(Checker *checker, StringList operands, const char *folder)
{
    if (!operands.count || !*operands.items[0] || equal(operands.items[0], ":memory:"))
        return true;
    const char *path = checker_resolve(checker, folder, operands.items[0]);
    return is_own_path(checker, OPERATION_READ, path, path);
}

static bool wipes(Checker *checker, const Client *client, const Command *command, Surroundings around)
{
    StringList texts = {0};
    if (client->operands == OPERANDS_ARE_FILE_AND_SQL) {
        if (is_own_file(checker, command->operands, around.folder))
            return false;
        texts = list_from(command->operands, 1);
    } else if (client->operands == OPERANDS_ARE_COMMAND && command->operands.count) {
        LIST_ADD(checker->arena, &texts, command->operands.items[0]);
    }
    FOR_EACH (option, command->options)
        if (option->value && option_is(option, client->statements))
            LIST_ADD(checker->arena, &texts, option->value);
    if (around.input)
        LIST_ADD(checker->arena, &texts, around.input);
    FOR_EACH (text, texts) {
        checker_work(checker, WORK_PER_WORD * strlen(*text));
        if (client->wipes(checker->arena, *text))
            return true;
    }
    return false;
}

void judge_database_client(Checker *checker, StringList argv, Surroundings around)
{
    const char *name = path_name(argv.items[0]);
    for (const Client *client = CLIENTS; client < CLIENTS + COUNT_OF(CLIENTS); client++) {
        if (!is_word_in(name, client->names))
            continue;
        Command command = parse_by_syntax(checker->arena, argv, client->syntax);
        if (wipes(checker, client, &command, around))
            judge_shape(checker, SHAPE_DATABASE_WIPE, name);
    }
}
