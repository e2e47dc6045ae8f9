#include "session/live/terms.h"

#include "audit/record/seal.h"
#include "base/path.h"

#include <stdlib.h>

/* No option has this name. Every use has the term, so that a file that has gone is noticed too. */
#define FOUND_POLICIES "found-policies"

static const char PER_USE[] = "-c --code --language --jsonl --jobs --approve --justification --start-in --ledger --raw "
                              "--tty --audit-fd --stream --dry-run --background --session --state --tasks --max-level "
                              "--conversation";
static const char FROM_SOURCES[] = "--profile --risk-level --policy";
static const char PATHS[] = "--workspace --ro --rw --mask --guard --lend-socket";

static const char *absolute(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    const char *here = real || *path == '~' ? NULL : path_real(arena, ".");
    return real ? real : here ? path_resolve(arena, here, path) : path;
}

/* A variable that has changed since the first use would otherwise have its old value, in silence. */
static const char *with_digest(Arena *arena, const char *variable)
{
    const char *value = strchr(variable, '=') ? strchr(variable, '=') + 1 : getenv(variable);
    return arena_format(arena, "%.*s=%s", (int)strcspn(variable, "="), variable,
                        value ? sha256_of(arena, text_of(value)) : "");
}

/* With the digest, the term is no longer a rule, and so only an equal term fits it. */
static const char *credential_with_digest(Arena *arena, const char *rule)
{
    return arena_format(arena, "%s %s", rule, with_digest(arena, arena_copy(arena, rule, strcspn(rule, "="))));
}

static const char *digest_of_files(Arena *arena, const PolicySources *sources, bool of_named)
{
    Builder all = {.arena = arena};
    FOR_EACH (entry, sources->entries)
        if ((entry->source == POLICY_NAMED) == of_named)
            builder_format(&all, "%d[%s %s]%s=%s\n", entry->source, entry->section, entry->label,
                           entry->key ? entry->key : "", entry->key ? entry->value : "");
    return sha256_of(arena, builder_text(&all));
}

StringList terms_of_options(Arena *arena, StringList names, StringList values, const PolicySources *sources)
{
    StringList terms = {0};
    LIST_ADD(arena, &terms, arena_format(arena, FOUND_POLICIES "=%s", digest_of_files(arena, sources, false)));
    if (sources->profile)
        LIST_ADD(arena, &terms, arena_format(arena, "--profile=%s", sources->profile));
    if (sources->files.count)
        LIST_ADD(arena, &terms, arena_format(arena, "--policy=%s", digest_of_files(arena, sources, true)));
    for (size_t index = 0; index < names.count; index++) {
        const char *name = names.items[index];
        const char *value = values.items[index] ? values.items[index] : "";
        if (is_word_in(name, PER_USE) || is_word_in(name, FROM_SOURCES))
            continue;
        value = is_word_in(name, PATHS)              ? absolute(arena, value)
                : is_word_in(name, "--env --secret") ? with_digest(arena, value)
                : equal(name, "--credential")        ? credential_with_digest(arena, value)
                                                     : value;
        LIST_ADD(arena, &terms, arena_format(arena, "%s=%s", name, value));
    }
    return terms;
}

/* Whether the policy has that value anyway, however it is spelled. */
static bool is_in_force(Arena *arena, const Policy *policy, const Field *field, const char *value)
{
    Error ignored;
    Policy asked = {0};
    if (!field_store(arena, field, &asked, *value || field->type != FIELD_SWITCH ? value : "yes", &ignored))
        return false;
    StringList wanted = field_values(arena, field, &asked);
    FOR_EACH (each, wanted)
        if (!list_contains(field_values(arena, field, policy), *each))
            return false;
    return true;
}

static bool holds(Arena *arena, const Front *session, const char *name, const char *value)
{
    Error ignored;
    const Prepared *prepared = session->own;
    const Field *field = field_of_flag(name + 2);
    const char *profile = equal(name, "--profile") ? profile_named(value, &ignored) : NULL;
    const char *fixed = equal(name, "--workspace") ? prepared->workspace
                        : equal(name, "--sandbox") ? session->options->sandbox
                                                   : NULL;
    return profile ? equal(profile, prepared->policy.profile)
           : fixed ? equal(value, fixed)
                   : field && is_in_force(arena, &prepared->policy, field, value);
}

static bool refuse(Arena *arena, const Front *session, const char *name, const char *value, Error *error)
{
    const Policy *policy = &session->own->policy;
    const Field *field = field_of_flag(name + 2);
    const char *has = equal(name, "--profile")         ? policy->profile
                      : equal(name, "--workspace")     ? session->own->workspace
                      : field && !field_is_list(field) ? list_join(arena, field_values(arena, field, policy), " ")
                                                       : NULL;
    int shown = equal(name, "--policy")                           ? 0
                : is_word_in(name, "--env --secret --credential") ? (int)strcspn(value, "=")
                                                                  : 200;
    const char *session_name = session->options->session.name;
    return fail_as(error, ERROR_MISMATCH,
                   "%s%s%.*s differs from what the first use of the session '%s' has fixed%s%.200s; leave it out, use "
                   "another session, or end this one with 'jailexec session stop %s'",
                   name, shown && *value ? " " : "", shown, value, session_name, has ? ", which is " : "",
                   !has   ? ""
                   : *has ? has
                          : "none",
                   session_name);
}

static bool refuse_old_policy(const char *name, Error *error)
{
    return fail_as(error, ERROR_MISMATCH,
                   SYSTEM_POLICY " or your own jailexec/policy.ini has changed since the session '%s' began; use "
                                 "another session, or end this one with 'jailexec session stop %s'",
                   name, name);
}

bool terms_fit(const Front *session, StringList terms, const char **timeout, Error *error)
{
    FOR_EACH (term, terms) {
        SCOPED_ARENA arena = {0};
        double seconds = 0;
        const char *name = arena_copy(&arena, *term, strcspn(*term, "="));
        const char *value = *term + strlen(name) + (strchr(*term, '=') != NULL);
        if (equal(name, FOUND_POLICIES)) {
            if (!equal(value, digest_of_files(&arena, &session->options->sources, false)))
                return refuse_old_policy(session->options->session.name, error);
        } else if (equal(name, "--timeout") && parse_duration(value, &seconds) &&
                   seconds < session->own->policy.limits.timeout)
            *timeout = value;
        else if (!list_contains(session->options->session.terms, *term) &&
                 !(starts_with(name, "--") && holds(&arena, session, name, value)))
            return refuse(&arena, session, name, value, error);
    }
    return true;
}
