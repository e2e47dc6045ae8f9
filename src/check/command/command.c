#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"

#include <arpa/inet.h>

enum { WRAPPING_MAX = 20 };

bool is_loopback_address(const char *address)
{
    const char *scheme_end = strstr(address, "://");
    const char *host = scheme_end && scheme_end < strchr(address, '/') ? scheme_end + 3 : address;
    size_t authority = strcspn(host, "/?#");
    for (const char *sign; (sign = memchr(host, '@', authority)); host = sign + 1)
        authority -= (size_t)(sign + 1 - host);
    if (equal(host, "::1") || starts_with(host, "[::1]"))
        return true;

    char name[INET_ADDRSTRLEN] = "";
    size_t length = strcspn(host, ":/?#");
    if (length > strlen(".localhost") &&
        strncasecmp(host + length - strlen(".localhost"), ".localhost", strlen(".localhost")) == 0)
        return true;
    memcpy(name, host, length < sizeof name ? length : 0);
    struct in_addr parsed;
    return strcasecmp(name, "localhost") == 0 || equal(name, "0.0.0.0") ||
           (inet_pton(AF_INET, name, &parsed) == 1 && ntohl(parsed.s_addr) >> 24 == IN_LOOPBACKNET);
}

static const char *judge_named(Checker *checker, StringList argv, Surroundings around)
{
    judge_database_client(checker, argv, around);
    const char *output = judge_wrapper(checker, argv, around);
    output = output ? output : judge_interpreter(checker, argv, around);
    output = output ? output : judge_find(checker, argv, around);
    output = output ? output : judge_git(checker, argv, around);
    output = output ? output : judge_remote(checker, argv, around);
    return output ? output : judge_file_program(checker, argv, around);
}

/* A link named "tool" that leads to sudo is judged as sudo too, but only by the rules that list that name. */
static void judge_real_name(Checker *checker, StringList argv, Surroundings around)
{
    const char *real = checker->input->real_path;
    if (!real || checker->wrapping > 1 || checker->nesting || equal(path_name(real), path_name(argv.items[0])))
        return;
    StringList renamed = {0};
    LIST_ADD(checker->arena, &renamed, real);
    list_extend(checker->arena, &renamed, list_from(argv, 1));
    checker->is_real_name = true;
    judge_named(checker, renamed, around);
    checker->is_real_name = false;
}

const char *judge_command(Checker *checker, StringList argv, Surroundings around)
{
    if (!argv.count || !*argv.items[0])
        return "";
    checker_search(checker, around.input);
    const char *name = path_name(argv.items[0]);
    if (starts_with(argv.items[0], FOREIGN) && name == argv.items[0])
        judge_shape(checker, SHAPE_FOREIGN_CODE, "");
    if (!is_known(name) || strpbrk(name, "*?") || (strchr(name, '[') && strchr(name, ']'))) {
        judge_shape(checker, SHAPE_UNKNOWN_PROGRAM, "");
        return derived_from(around.input);
    }
    if (name != argv.items[0])
        judge_path(checker, OPERATION_USE, around.folder, argv.items[0]);

    const char *output = UNKNOWN;
    if (++checker->wrapping <= WRAPPING_MAX) {
        output = judge_named(checker, argv, around);
        judge_real_name(checker, argv, around);
    } else {
        judge_shape(checker, SHAPE_SYNTAX_ERROR, "commands wrap commands more than 20 levels deep");
    }
    checker->wrapping--;
    return output;
}
