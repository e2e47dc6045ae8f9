#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"

typedef struct {
    Checker *checker;
    Surroundings around;
    StringList starts;
    const char *name; /* that every match has, if the expression is simple enough to tell */
    bool is_filtered;
    bool is_complex;
    bool only_files; /* so ".*" does not mean the folder .git */
} Search;

/* The matches below `start`, as one path. */
static const char *matches_below(const Search *search, const char *start)
{
    checker_work(search->checker, WORK_PER_ACTION + strlen(start) + (search->name ? strlen(search->name) : 0));
    bool is_named = search->name && !search->is_complex && !strchr(search->name, '/') &&
                    !(search->only_files && equal(search->name, ".*"));
    return arena_format(search->checker->arena, "%s/" BELOW "%s%s", start, is_named ? "/" : "",
                        is_named ? search->name : "");
}

static void judge_deletion(const Search *search)
{
    FOR_EACH (start, search->starts)
        judge_path(search->checker, OPERATION_DELETE_TREE, search->around.folder,
                   search->is_filtered ? matches_below(search, *start) : *start);
}

/* Returns how many words the command and its terminator take. */
static size_t judge_exec(const Search *search, StringList words)
{
    StringList template = {words.items, 0, 0};
    while (template.count < words.count && !equal(words.items[template.count], ";") &&
           !(equal(words.items[template.count], "+") && template.count && equal(words.items[template.count - 1], "{}")))
        template.count++;
    FOR_EACH (start, search->starts)
        judge_filled_in(search->checker, template, "{}", matches_below(search, *start), search->around,
                        start == search->starts.items);
    return template.count + 1;
}

static void judge_expression(Search *search, StringList words)
{
    for (size_t at = 0; at < words.count; at++) {
        const char *word = words.items[at];
        const char *value = at + 1 < words.count ? words.items[at + 1] : "";
        if (equal(word, "-delete")) {
            judge_deletion(search);
        } else if (is_word_in(word, "-exec -execdir -ok -okdir")) {
            at += judge_exec(search, list_from(words, at + 1));
        } else if (is_word_in(word, "-fprint -fprint0 -fprintf -fls")) {
            judge_path(search->checker, OPERATION_WRITE, search->around.folder, value);
        } else if (is_word_in(word, "-name -iname -path -ipath -regex -iregex -printf")) {
            search->name = ends_with(word, "name") ? value : search->name;
            search->is_filtered = search->is_filtered || !equal(word, "-printf");
            at++;
        } else if (*word == '-' || *word == '!') {
            search->only_files = search->only_files || (equal(word, "-type") && equal(value, "f"));
            search->is_complex = search->is_complex || is_word_in(word, "! -not -o -or -prune");
            search->is_filtered = search->is_filtered || !is_word_in(word, "-depth -mindepth -xdev -print");
        }
    }
}

const char *judge_find(Checker *checker, StringList argv, Surroundings around)
{
    if (!equal(path_name(argv.items[0]), "find"))
        return NULL;
    Command command = parse_command(checker->arena, argv, "", OPTIONS_ANYWHERE);
    judge_run(checker, &command);

    Search search = {.checker = checker, .around = around};
    size_t at = 1;
    while (at < argv.count && (is_word_in(argv.items[at], "-H -L -P --") || starts_with(argv.items[at], "-O")))
        at++;
    for (; at < argv.count && *argv.items[at] != '-' && !is_word_in(argv.items[at], "( !"); at++) {
        judge_path(checker, OPERATION_LIST, around.folder, argv.items[at]);
        LIST_ADD(checker->arena, &search.starts, argv.items[at]);
    }
    if (!search.starts.count)
        LIST_ADD(checker->arena, &search.starts, ".");
    judge_expression(&search, list_from(argv, at));

    if (list_contains(argv, "-printf") || list_contains(argv, "-exec"))
        return UNKNOWN;
    Builder output = {.arena = checker->arena};
    FOR_EACH (start, search.starts)
        builder_format(&output, "%s\n", matches_below(&search, *start));
    return builder_string(&output);
}
