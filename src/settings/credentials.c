#include "settings/credentials.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+"

enum { TOKEN_BYTES_MIN = 16, CASE_CHANGES_MIN = 8, UUID_BYTES = 36 };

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

static bool is_uuid(const char *word)
{
    return strlen(word) == UUID_BYTES && strspn(word, DIGITS "abcdefABCDEF-") == UUID_BYTES;
}

/* Hosted registries put a token in the path, often after a word that says so. Azure names its feeds by UUID. */
static void add_path(Builder *out, const char *path)
{
    bool has_feed_id = strstr(path, "/_packaging/");
    const char *previous = "";
    while (*path == '/') {
        const char *segment = arena_copy(out->arena, path + 1, strcspn(path + 1, "/?#"));
        bool is_token = *segment && (is_word_in(previous, "t priv auth token") || has_random_run(segment) ||
                                     (is_uuid(segment) && !has_feed_id));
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

/* `url` is what follows the "://". */
static void add_url(Builder *out, const char *url, bool is_ssh)
{
    if (!is_ssh && is_cut_login(url)) {
        builder_add_string(out, LEFT_OUT);
        return;
    }
    const char *host = after_login(url);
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

bool may_hold_credential(Arena *arena, const char *text)
{
    StringList words = list_split(arena, text, " \t\n\"'=");
    FOR_EACH (word, words) {
        bool follows_login_flag = word > words.items && is_word_in(word[-1], "-u --user");
        bool is_path = is_one_of(**word, "/~");
        if ((follows_login_flag && strchr(*word, ':')) ||
            (!is_path && (is_uuid(*word) || has_random_run(*word) || mentions_credential(arena, *word))))
            return true;
    }
    return !equal(urls_without_credentials(arena, text), text);
}
