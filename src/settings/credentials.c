#include "settings/credentials.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+"

enum { TOKEN_BYTES_MIN = 16, CASE_CHANGES_MIN = 8, MIXED_CHANGES_MIN = 5, BYTES_PER_CHANGE_MAX = 6, UUID_BYTES = 36 };

/* A long run of letters and digits that no person would choose as a name. */
static bool has_random_run(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at += *at != 0) {
        size_t length = 0;
        size_t digits = 0;
        size_t case_changes = 0;
        for (; isalnum(*at); at++, length++) {
            digits += isdigit(*at) != 0;
            case_changes += length && !isupper(*at) != !isupper(at[-1]);
        }
        if (length >= TOKEN_BYTES_MIN && digits < length && (digits >= 2 || case_changes >= CASE_CHANGES_MIN))
            return true;
    }
    return false;
}

/* Whether a name would start a new word at `at`, which is not the first character. */
static bool starts_new_word(const unsigned char *at)
{
    if (!isalnum(at[-1]) || !isalnum(*at))
        return false;
    return !isdigit(at[-1]) != !isdigit(*at) || (isupper(*at) && (islower(at[-1]) || islower(at[1])));
}

/*
 * Base64 has "-", "_" or "+" among its digits, which cut a token into short runs. Names have these marks too, as in
 * "Team-Releases_2024", but far fewer changes between capitals, small letters and digits.
 */
static bool has_broken_random_run(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at += *at != 0) {
        size_t length = 0;
        size_t changes = 0;
        bool has_capital = false;
        for (; isalnum(*at) || is_one_of((char)*at, "-_+"); at++, length++) {
            changes += length && starts_new_word(at);
            has_capital = has_capital || isupper(*at);
        }
        if (length >= TOKEN_BYTES_MIN && changes >= (has_capital ? MIXED_CHANGES_MIN : CASE_CHANGES_MIN) &&
            changes * BYTES_PER_CHANGE_MAX >= length)
            return true;
    }
    return false;
}

static bool is_uuid(const char *word)
{
    return strlen(word) == UUID_BYTES && strspn(word, DIGITS "abcdefABCDEF-") == UUID_BYTES;
}

static bool looks_like_token(const char *word)
{
    return is_uuid(word) || has_random_run(word) || has_broken_random_run(word);
}

/* Hosted registries put a token in the path, often after a word that says so. Azure names its feeds by UUID. */
static void add_path(Builder *out, const char *path)
{
    bool has_feed_id = strstr(path, "/_packaging/");
    const char *previous = "";
    while (*path == '/') {
        const char *segment = arena_copy(out->arena, path + 1, strcspn(path + 1, "/?#"));
        bool is_token = *segment && (is_word_in(previous, "t priv auth token") ||
                                     (looks_like_token(segment) && !(has_feed_id && is_uuid(segment))));
        builder_format(out, "/%s", is_token ? LEFT_OUT : segment);
        path += 1 + strlen(segment);
        previous = segment;
    }
}

/* What follows the host's colon, if that is no port. Otherwise NULL. */
static const char *bad_port(const char *host)
{
    size_t length = strcspn(host, "/");
    const char *colon = *host == '[' ? NULL : memchr(host, ':', length);
    return colon && (!isdigit((unsigned char)colon[1]) || colon + 1 + strspn(colon + 1, DIGITS) < host + length)
               ? colon + 1
               : NULL;
}

/* A password that was not escaped may hold a slash. Then what comes before the first one is no host and port. */
static const char *after_login(const char *url)
{
    const char *at = memrchr(url, '@', strcspn(url, "/"));
    const char *host = at ? at + 1 : url;
    return bad_port(host) && strrchr(host, '@') ? strrchr(host, '@') + 1 : host;
}

/*
 * A space or a comment's mark in a password ends the URL before its "@". But a port may be a variable or a pattern, and
 * other text may follow its digits.
 */
static bool is_cut_login(const char *url)
{
    const char *port = strchr(url, '@') ? NULL : bad_port(url);
    if (!port)
        return false;
    size_t digits = strspn(port, DIGITS);
    return digits ? isalpha((unsigned char)port[digits]) : *port && !is_one_of(*port, "$*/");
}

static bool starts_with_host(Arena *arena, const char *text)
{
    const char *name = arena_copy(arena, text, strcspn(text, "/?#@"));
    return glob_matches("*.[a-zA-Z]*", name) || glob_matches("*.*.*.*", name) || glob_matches("*:[0-9]*", name);
}

/*
 * "ann:123/abc@example.com" is a login with a slash, or a host and port with an "@" in the path. Neither reading is
 * safe to pass on. An npm scope ("/@corp") and a version ("tool@1.2") are not in doubt.
 */
static bool may_be_login(Arena *arena, const char *url)
{
    const char *host = arena_copy(arena, url, strcspn(url, "/?#"));
    bool is_plain_word = !strchr(host, '.');
    if (!*host || *host == '[' || starts_with(host, "localhost") || (!is_plain_word && !strchr(host, ':')))
        return false;
    for (const char *at = url + strlen(host); (at = strchr(at, '@')); at++)
        if ((is_plain_word && at[-1] != '/') || starts_with_host(arena, at + 1))
            return true;
    return false;
}

/* `url` is what follows the "://". */
static void add_url(Builder *out, const char *url, bool is_ssh)
{
    const char *host = after_login(url);
    if ((!is_ssh && is_cut_login(url)) || may_be_login(out->arena, host)) {
        builder_add_string(out, LEFT_OUT);
        return;
    }
    size_t user = strcspn(url, ":@");
    if (is_ssh && host > url)
        builder_format(out, "%.*s@", (int)user, url);
    size_t length = strcspn(host, "/?#");
    builder_add(out, (Text){host, length});
    if (length)
        add_path(out, host + length);
    else
        builder_add_string(out, host);
}

/* GOPROXY separates its URLs with commas and bars, which a password may hold too. */
static const char *end_of_url(const char *at)
{
    for (; *at && !isspace((unsigned char)*at); at++) {
        const char *after_word = is_one_of(*at, ",|") ? at + 1 + strspn(at + 1, SCHEME_CHARACTERS) : NULL;
        if (after_word && (starts_with(after_word, "://") || equal(at + 1, "direct") || equal(at + 1, "off")))
            break;
    }
    return at;
}

const char *urls_without_credentials(Arena *arena, const char *text)
{
    Builder out = {.arena = arena};
    for (const char *mark; (mark = strstr(text, "://"));) {
        const char *url = mark + strlen("://");
        bool is_ssh = mark - text >= 3 && starts_with(mark - 3, "ssh");
        builder_add(&out, text_between(text, url));
        text = end_of_url(url);
        add_url(&out, text_copy(arena, text_between(url, text)), is_ssh);
    }
    builder_add_string(&out, text);
    return builder_string(&out);
}

const char *addresses_without_credentials(Arena *arena, const char *text)
{
    Builder out = {.arena = arena};
    while (*text) {
        const char *end = isspace((unsigned char)*text) ? text + 1 : end_of_url(text + 1);
        const char *word = text_copy(arena, text_between(text, end));
        const char *mark = strstr(word, "://");
        const char *at = memrchr(word, '@', mark ? (size_t)(mark - word) : strlen(word));
        bool has_login = at && memchr(word, ':', (size_t)(at - word));
        builder_add_string(&out, urls_without_credentials(arena, has_login ? at + 1 : word));
        /* The rest of that password may follow. */
        if (mark && is_cut_login(mark + strlen("://")) && strchr(end, '@'))
            break;
        text = end;
    }
    return builder_string(&out);
}

bool mentions_credential(Arena *arena, const char *text)
{
    StringList words = list_split(arena,
                                  "token passw passphrase _pass _pwd secret credential bearer authoriz _auth authident "
                                  "apikey api_key api-key access_key access-key private_key private-key username "
                                  "sshpass cookie",
                                  " ");
    FOR_EACH (word, words)
        if (strcasestr(text, *word))
            return true;
    return strstr(text, "PRIVATE KEY");
}

/* Where curl's -u or -U ends in that word, even behind other switches, as in "-sSu"; or NULL. */
static const char *after_login_letter(const char *word)
{
    const char *letter = *word == '-' ? word + 1 + strspn(word + 1, "fgGiIkLnNqsSv46#") : "";
    return is_one_of(*letter, "uU") ? letter + 1 : NULL;
}

static bool is_login_argument(const char *previous, const char *word)
{
    const char *attached = after_login_letter(previous);
    return strchr(word, ':') &&
           (after_login_letter(word) || (attached && !*attached) || is_word_in(previous, "--user --proxy-user --auth"));
}

bool may_hold_credential(Arena *arena, const char *text)
{
    StringList words = list_split(arena, text, " \t\n\"'=");
    FOR_EACH (word, words) {
        bool is_path = is_one_of(**word, "/~");
        if (is_login_argument(word > words.items ? word[-1] : "", *word) ||
            (!is_path && (looks_like_token(*word) || mentions_credential(arena, *word))))
            return true;
    }
    return !equal(urls_without_credentials(arena, text), text);
}
