#include "policy/http.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sodium.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HTTP_METHODS \
    "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH PURGE"

/* A certificate can name an address, but not a range. */
static bool parse_one_host(Arena *arena, const char *text, HostRule *rule, Error *error)
{
    return parse_host_rule(arena, text, rule, error) &&
           (rule->name || rule->range.bits == ADDRESS_BITS || fail(error, "'%s' is a range; name one host", text));
}

bool parse_credential_rule(Arena *arena, const char *text, CredentialRule *rule, Error *error)
{
    size_t length = strspn(text, CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789_");
    *rule = (CredentialRule){arena_copy(arena, text, length)};
    if (length && !isdigit((unsigned char)*text) && text[length] == '=')
        rule->entries = list_split(arena, text + length + 1, ", ");
    if (!rule->entries.count)
        return fail(error, "write NAME=HOST[,HOST...], where NAME is the variable that holds the value");
    FOR_EACH (entry, rule->entries) {
        HostRule host;
        if (!parse_one_host(arena, *entry, &host, error) ||
            (host.name && !strchr(host.name, '.') && !equal(host.name, "localhost")))
            return fail(
                error,
                "after %s= must come hosts, such as api.example.com, *.example.com or 192.0.2.7:8443; the value "
                "itself comes from the variable",
                rule->name);
        LIST_ADD(arena, &rule->hosts, host);
    }
    return true;
}

bool is_http_method(const char *word)
{
    return is_word_in(word, HTTP_METHODS);
}

static bool parse_methods(Arena *arena, Text text, HttpRule *rule, Error *error)
{
    char *methods = text_copy(arena, text);
    for (char *letter = methods; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    rule->methods = list_split(arena, methods, ", \t");
    FOR_EACH (method, rule->methods)
        if (!equal(*method, "*") && !is_http_method(*method))
            return fail(error, "'%.40s' is not a method, such as GET or POST, or *", *method);
    return true;
}

bool parse_http_rule(Arena *arena, const char *text, HttpRule *rule, Error *error)
{
    Text whole = text_trim(text_of(text));
    const char *place = text_end(whole);
    while (place > whole.start && !is_one_of(place[-1], " \t"))
        place--;
    const char *target = text_copy(arena, text_between(place, text_end(whole)));
    const char *path = strchr(target, '/');
    const char *why = NULL;
    *rule = (HttpRule){0};
    if (!parse_methods(arena, text_between(whole.start, place), rule, error))
        return false;
    if (!rule->methods.count || !path || strstr(target, "://"))
        return fail(error, "write METHOD[,METHOD] HOST[:PORT]/PATH without a scheme, as in 'GET example.com/docs/**'");
    if (strchr(path, '?'))
        return fail(error, "a rule judges the path alone, so it can have no '?'");
    rule->entry = text_copy(arena, text_between(target, path));
    rule->path = normalise_http_path(arena, text_of(path), &why);
    return parse_one_host(arena, rule->entry, &rule->host, error) &&
           (rule->path || fail(error, "no request could match a path with %s", why));
}

bool rule_has_host(const HostRule *rule, const char *host, unsigned port)
{
    Address address;
    return rule_has_port(rule, port) &&
           (parse_address(host, &address) ? rule_has_address(rule, address) : rule_has_name(rule, host));
}

bool names_localhost(const char *host)
{
    return is_word_in(host, "localhost 127.0.0.1 ::1");
}

bool http_rule_has_host(const HttpRule *rule, const char *host, unsigned port)
{
    const HostRule *own = &rule->host;
    return names_localhost(host) ? rule_has_host(own, "localhost", port) || rule_has_host(own, "127.0.0.1", port) ||
                                       rule_has_host(own, "::1", port)
                                 : rule_has_host(own, host, port);
}

static bool take_escape(const char *at, const char *end, unsigned char *byte)
{
    size_t count = 0;
    return *at == '%' && end - at > 2 && sodium_hex2bin(byte, 1, at + 1, 2, NULL, &count, NULL) == 0 && count == 1;
}

/* Some servers take a backslash for a slash, end a segment at ';', or decode twice. */
static const char *decode(Text path, Builder *plain)
{
    for (const char *at = path.start; at < text_end(path); at++) {
        unsigned char byte = (unsigned char)*at;
        bool is_escape = take_escape(at, text_end(path), &byte);
        if (*at == '%' && !is_escape)
            return "a '%' that begins no escape";
        if (byte == '\\' || (is_escape && byte == '/'))
            return "an encoded slash or a backslash";
        if (byte == ';' || *at == '#' || iscntrl(byte))
            return "a ';', a '#' or a control character";
        builder_add_char(plain, (char)byte);
        at += is_escape ? 2 : 0;
    }
    Text decoded = builder_text(plain);
    for (const char *at = decoded.start; at < text_end(decoded); at++)
        if (take_escape(at, text_end(decoded), &(unsigned char){0}))
            return "an escape that is encoded twice";
    return utf8_valid_length(decoded) < decoded.length ? "bytes that are not UTF-8" : NULL;
}

const char *normalise_http_path(Arena *arena, Text path, const char **why)
{
    Builder plain = {.arena = arena};
    *why = decode(path, &plain);
    const char *decoded = builder_string(&plain);
    if (!*why && (*decoded != '/' || strstr(decoded, "//")))
        *why = "an empty segment";
    /* Windows drops the spaces and dots that end a name. */
    StringList segments = list_split(arena, decoded, "/");
    FOR_EACH (segment, segments)
        if (!*why && **segment == '.' && !(*segment)[strspn(*segment, ". ")])
            *why = "a segment of dots";
    return *why ? NULL : decoded;
}

/* A final slash counts as an empty segment. Only '*' is special in a pattern. */
static StringList segments_of(Arena *arena, const char *path, bool is_pattern)
{
    Builder escaped = {.arena = arena};
    for (const char *letter = path; *letter; letter++)
        builder_add(&escaped, is_pattern && *letter == '[' ? text_of("\\[") : (Text){letter, 1});
    StringList segments = list_split(arena, builder_string(&escaped), "/");
    if (ends_with(path, "/"))
        LIST_ADD(arena, &segments, "");
    return segments;
}

/* Going back only to the latest `**` is enough, and keeps the time from growing with their number. */
bool http_path_matches(const char *pattern, const char *path)
{
    SCOPED_ARENA arena = {0};
    StringList wanted = segments_of(&arena, pattern, true);
    StringList given = segments_of(&arena, path, false);
    size_t next = 0;
    size_t after_any = 0;
    size_t retry = 0;
    for (size_t index = 0; index < given.count;) {
        if (next < wanted.count && equal(wanted.items[next], "**")) {
            after_any = ++next;
            retry = index;
        } else if (next < wanted.count && fnmatch(wanted.items[next], given.items[index], 0) == 0) {
            next++;
            index++;
        } else if (after_any) {
            next = after_any;
            index = ++retry;
        } else {
            return false;
        }
    }
    while (next < wanted.count && equal(wanted.items[next], "**"))
        next++;
    return next == wanted.count;
}
