#include "session/credentials.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define STAND_IN_PREFIX "jailexec"
#define NO_BREAK_SPACE "\xC2\xA0"
#define SEED_FILE "stand-in-seed"

/* With fewer random characters than this, the prefix is left out. */
enum { RANDOM_CHARACTERS_MIN = 12 };

typedef struct {
    unsigned char bytes[randombytes_SEEDBYTES];
} StandInSeed;

static const char *name_in(Arena *arena, const char *assignment)
{
    return arena_copy(arena, assignment, strcspn(assignment, "="));
}

/* A no-break space often comes with a key that was copied from a page. */
static bool has_outer_space(const char *value)
{
    return starts_with(value, " ") || ends_with(value, " ") || starts_with(value, NO_BREAK_SPACE) ||
           ends_with(value, NO_BREAK_SPACE);
}

static const char *fault_of(const char *value)
{
    if (!value)
        return "is not set; export it first";
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return "has a line break or another control character, which no header can hold; for such a value use "
                   "--secret";
    if (has_outer_space(value))
        return "begins or ends with white space, which servers drop, so an echo would not be recognised; remove it";
    return strlen(value) < CREDENTIAL_BYTES_MIN   ? "is shorter than 8 bytes, so answers would hold its value by chance"
           : strlen(value) > CREDENTIAL_BYTES_MAX ? "is longer than 16,384 bytes, which is too long for a header"
                                                  : NULL;
}

static bool has_variable(Arena *arena, StringList variables, const char *name)
{
    FOR_EACH (variable, variables)
        if (equal(name_in(arena, *variable), name))
            return true;
    return false;
}

bool credentials_take(const Policy *policy, Error *error)
{
    SCOPED_ARENA arena = {0};
    FOR_EACH (rule, policy->credentials) {
        const char *name = name_in(&arena, *rule);
        const char *fault = fault_of(getenv(name));
        const char *rival = has_variable(&arena, policy->secrets, name)     ? "--secret"
                            : has_variable(&arena, policy->variables, name) ? "--env"
                                                                            : NULL;
        if (fault)
            return fail(error, "--credential %s: the variable %s", name, fault);
        if (!secrets_add(getenv(name)))
            return fail(error, "there are too many secrets");
        if (rival)
            return fail(error,
                        "--credential %s gives the payload a stand-in, and %s would give it a value; leave one out",
                        name, rival);
    }
    return true;
}

/* The name of a credential whose value is in the text, or NULL. */
static const char *credential_in(Arena *arena, const Policy *policy, Text text)
{
    FOR_EACH (rule, policy->credentials) {
        const char *name = name_in(arena, *rule);
        const char *value = getenv(name);
        if (value && text.length && memmem(text.start, text.length, value, strlen(value)))
            return name;
    }
    return NULL;
}

bool credentials_admit(const Policy *policy, const Request *request, Error *error)
{
    SCOPED_ARENA arena = {0};
    FOR_EACH (variable, request->variables) {
        const char *name = credential_in(&arena, policy, text_of(*variable));
        if (name)
            return fail(error, "env: %s holds the value of the credential %s; leave it out, and let the code use $%s",
                        name_in(&arena, *variable), name, name);
    }
    return true;
}

void credentials_warn(Arena *arena, const Policy *policy, const Request *request, Text code, StringList *warnings)
{
    const char *name = credential_in(arena, policy, code);
    FOR_EACH (word, request->argv)
        name = name ? name : credential_in(arena, policy, text_of(*word));
    if (name)
        LIST_ADD(arena, warnings,
                 arena_format(arena,
                              "the payload has the value of the credential %s, as that is in its code or arguments; "
                              "put $%s in single quotes, so that your shell does not expand it",
                              name, name));
    if (policy->http_rules.count && policy->network > NETWORK_ALLOWLIST)
        LIST_ADD(arena, warnings,
                 "--allow-http is no boundary with the network mode public, as the payload can reach the same server "
                 "by its address or by another name; use --network allowlist");
}

/* Of runs that race, the first to link its file wins, and all read that one. */
static bool share_seed(Arena *arena, const char *state, StandInSeed *seed)
{
    const char *path = path_resolve(arena, state, SEED_FILE);
    Text stored;
    if (access(path, F_OK) != 0) {
        char *temporary = arena_format(arena, "%s.XXXXXX", path);
        SCOPED_FD file = make_private_folders(arena, state) ? mkostemp(temporary, O_CLOEXEC) : -1;
        if (file < 0)
            return false;
        bool is_linked = write_all(file, (Text){(const char *)seed->bytes, sizeof seed->bytes}) &&
                         (link(temporary, path) == 0 || errno == EEXIST);
        if (unlink(temporary) != 0 || !is_linked)
            return false;
    }
    if (!read_file(arena, AT_FDCWD, path, KIB, &stored))
        return false;
    return crypto_hash_sha256(seed->bytes, (const unsigned char *)stored.start, stored.length) == 0;
}

/* Of the value, it knows only the length. */
static const char *make_stand_in(Arena *arena, const StandInSeed *seed, const char *name, size_t length)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    StandInSeed own;
    char *stand_in = arena_alloc(arena, length + 1, 1);
    (void)crypto_auth_hmacsha256(own.bytes, (const unsigned char *)name, strlen(name), seed->bytes);
    randombytes_buf_deterministic(stand_in, length, own.bytes);
    for (size_t index = 0; index < length; index++)
        stand_in[index] = alphabet[(unsigned char)stand_in[index] % (sizeof alphabet - 1)];
    if (length >= strlen(STAND_IN_PREFIX) + RANDOM_CHARACTERS_MIN)
        memcpy(stand_in, STAND_IN_PREFIX, sizeof STAND_IN_PREFIX - 1);
    return stand_in;
}

/* A variable that is named again gains hosts. */
static bool add_to_earlier(Arena *arena, Credentials credentials, const char *rule)
{
    size_t hosts = strcspn(rule, "=") + 1;
    FOR_EACH (earlier, credentials) {
        if (strncmp(earlier->rule, rule, hosts) == 0) {
            earlier->rule = arena_format(arena, "%s,%s", earlier->rule, rule + hosts);
            return true;
        }
    }
    return false;
}

bool credentials_make(Arena *arena, const Policy *policy, const char *state, Credentials *credentials, Error *error)
{
    StandInSeed seed;
    if (getrandom(seed.bytes, sizeof seed.bytes, 0) != sizeof seed.bytes)
        return fail_errno(error, "cannot make the credentials' stand-ins");
    if (state && policy->credentials.count && !share_seed(arena, state, &seed))
        return fail(error, "cannot keep the credentials' stand-ins in %s (%m); name another folder with --state",
                    state);
    FOR_EACH (rule, policy->credentials) {
        const char *name = name_in(arena, *rule);
        const char *value = getenv(name);
        if (!value)
            return fail(error, "--credential %s: the variable %s", name, fault_of(value));
        if (!add_to_earlier(arena, *credentials, *rule))
            LIST_ADD(arena, credentials, (Credential){*rule, value, make_stand_in(arena, &seed, name, strlen(value))});
    }
    return true;
}
