#include "policy/tighter.h"

#include "base/path.h"
#include "policy/http.h"

#include <stdlib.h>

enum { SHOWN_BYTES_MAX = 300 };

typedef struct {
    Arena *arena;
    const Field *field;
    const void *owner;
    const void *locked;
} Comparison;

static const char *real_path_of(Arena *arena, const char *given)
{
    const char *home = getenv("HOME");
    bool is_in_home = home && (equal(given, "~") || starts_with(given, "~/"));
    const char *path = is_in_home ? arena_format(arena, "%s%s", home, given + 1) : given;
    const char *real = path_real(arena, path);
    return real ? real : path;
}

static bool has_item(const Comparison *comparison, StringList list, const char *item)
{
    if (list_contains(list, item))
        return true;
    FOR_EACH (other, list)
        if (comparison->field->type == FIELD_PATHS &&
            equal(real_path_of(comparison->arena, *other), real_path_of(comparison->arena, item)))
            return true;
    return false;
}

static bool range_covers(AddressRange outer, AddressRange inner)
{
    return outer.bits <= inner.bits && range_holds(outer, inner.first);
}

static bool covers_ports(const HostRule *outer, const HostRule *inner)
{
    if (!inner->first_port)
        return rule_has_port(outer, HTTP_PORT) && rule_has_port(outer, HTTPS_PORT);
    return (outer->first_port || inner->first_port == inner->last_port) && rule_has_port(outer, inner->first_port) &&
           rule_has_port(outer, inner->last_port);
}

static bool covers_host(const HostRule *outer, const HostRule *inner)
{
    return inner->name ? rule_has_name(outer, inner->name) : !outer->name && range_covers(outer->range, inner->range);
}

/* A range opens only its public addresses, while an entry for one address opens it even if it is private. */
static bool covers_entry(const HostRule *outer, const HostRule *inner)
{
    bool is_one_address = !inner->name && inner->range.bits == ADDRESS_BITS;
    return covers_host(outer, inner) && covers_ports(outer, inner) &&
           (!is_one_address || outer->range.bits == ADDRESS_BITS);
}

/* Public takes in names only. An entry that is an address, or localhost, can open a port of this machine. */
static bool can_reach(Arena *arena, const Policy *locked, const char *entry)
{
    HostRule wanted;
    HostRule listed;
    Error ignored;
    if (locked->network < NETWORK_ALLOWLIST || !parse_host_rule(arena, entry, &wanted, &ignored))
        return false;
    FOR_EACH (text, locked->reachable_hosts)
        if (parse_host_rule(arena, *text, &listed, &ignored) && covers_entry(&listed, &wanted))
            return true;
    return locked->network == NETWORK_PUBLIC && wanted.name && !names_localhost(wanted.name) &&
           covers_ports(&(HostRule){0}, &wanted);
}

/* Where the locked policy lists credentials, those are all. Otherwise one may go to any host that it can reach. */
static bool allows_credential(Arena *arena, const Policy *locked, const char *text)
{
    CredentialRule rule;
    Error ignored;
    if (locked->credentials.count || !parse_credential_rule(arena, text, &rule, &ignored))
        return false;
    FOR_EACH (entry, rule.entries)
        if (!can_reach(arena, locked, *entry))
            return false;
    return true;
}

/* The first rule for a host narrows what may be sent to it, and each further one widens that. */
static bool allows_http_rule(Arena *arena, const Policy *locked, const char *text)
{
    HttpRule wanted;
    HttpRule listed;
    Error ignored;
    if (!parse_http_rule(arena, text, &wanted, &ignored))
        return false;
    FOR_EACH (line, locked->http_rules)
        if (!parse_http_rule(arena, *line, &listed, &ignored) || covers_host(&listed.host, &wanted.host) ||
            covers_host(&wanted.host, &listed.host))
            return false;
    return can_reach(arena, locked, wanted.entry);
}

static bool allows_range(StringList locked, const char *text)
{
    AddressRange wanted;
    AddressRange listed;
    FOR_EACH (each, locked)
        if (parse_range(text, &wanted) && parse_range(*each, &listed) && range_covers(listed, wanted))
            return true;
    return false;
}

/* A variable with a value of its own takes nothing from the caller, and the payload could as well set it itself. */
static bool allows_variable(StringList locked, const char *variable)
{
    FOR_EACH (each, locked)
        if (strcspn(*each, "=") == strcspn(variable, "=") && strncmp(*each, variable, strcspn(variable, "=")) == 0)
            return false;
    return strchr(variable, '=');
}

/* The hook guards .claude, and opens the work trees in it again. That gives no more than the workspace does. */
static bool is_work_tree(Arena *arena, const Policy *policy, const char *path)
{
    return policy->workspace_mode == WORKSPACE_RW &&
           equal(path_parent(arena, real_path_of(arena, path)),
                 arena_format(arena, "%s/" CLAUDE_WORKTREES, real_path_of(arena, policy->workspace)));
}

/* Whether an item that the locked list lacks is still within what that policy gives. */
static bool gives_nothing_new(const Comparison *comparison, StringList locked, const char *item)
{
    Arena *arena = comparison->arena;
    switch (comparison->field->type) {
    case FIELD_HOSTS:
        return can_reach(arena, comparison->locked, item);
    case FIELD_CREDENTIALS:
        return allows_credential(arena, comparison->locked, item);
    case FIELD_HTTP_RULES:
        return allows_http_rule(arena, comparison->locked, item);
    case FIELD_RANGES:
        return allows_range(locked, item);
    case FIELD_PORTS:
        return list_contains(locked, PUBLISH_ANY);
    case FIELD_VARIABLES:
        return allows_variable(locked, item);
    default:
        return comparison->field == field_of_flag("rw") && is_work_tree(arena, comparison->owner, item);
    }
}

static const char *added_item(const Comparison *comparison, StringList items, StringList locked)
{
    FOR_EACH (item, items)
        if (!has_item(comparison, locked, *item) && !gives_nothing_new(comparison, locked, *item))
            return *item;
    return NULL;
}

static const char *lost_item(const Comparison *comparison, StringList items, StringList locked)
{
    const Policy *policy = comparison->owner;
    /* Giving up the network means emptying these rules too. */
    if (comparison->field->type == FIELD_HTTP_RULES && policy->network < NETWORK_ALLOWLIST)
        return NULL;
    FOR_EACH (item, locked)
        if (!has_item(comparison, items, *item))
            return *item;
    return NULL;
}

/* A variable's value may be a secret. */
static const char *show_item(const Comparison *comparison, const char *item)
{
    size_t length = comparison->field->type == FIELD_VARIABLES ? strcspn(item, "=") : strlen(item);
    return arena_format(comparison->arena, "%.*s", (int)utf8_prefix((Text){item, length}, SHOWN_BYTES_MAX).length,
                        item);
}

static const char *what_may_be_added(const Comparison *comparison, StringList locked)
{
    const Policy *policy = comparison->locked;
    FieldType type = comparison->field->type;
    bool is_of_hosts =
        type == FIELD_HOSTS || ((type == FIELD_CREDENTIALS || type == FIELD_HTTP_RULES) && !locked.count);
    StringList items = is_of_hosts ? policy->reachable_hosts : locked;
    StringList shown = {0};
    if (is_of_hosts && policy->network == NETWORK_PUBLIC)
        LIST_ADD(comparison->arena, &shown, "public names on the ports 80 and 443");
    FOR_EACH (item, items)
        LIST_ADD(comparison->arena, &shown, show_item(comparison, *item));
    const char *all = list_join(comparison->arena, shown, ", ");
    return !*all ? "it must stay empty"
                 : arena_format(comparison->arena, "it may have only %s%s",
                                text_copy(comparison->arena, utf8_prefix(text_of(all), SHOWN_BYTES_MAX)),
                                strlen(all) > SHOWN_BYTES_MAX ? "..." : "");
}

static Loosening compare_lists(const Comparison *comparison)
{
    Arena *arena = comparison->arena;
    Tighter tighter = comparison->field->tighter;
    StringList items = field_items(arena, comparison->field, comparison->owner);
    StringList locked = field_items(arena, comparison->field, comparison->locked);
    bool is_same = items.count == locked.count &&
                   (!items.count || memcmp(items.items, locked.items, items.count * sizeof *items.items) == 0);
    if (is_same || (tighter == TIGHTER_WIDER && !items.count))
        return (Loosening){0};
    bool may_not_grow =
        tighter == TIGHTER_FEWER || tighter == TIGHTER_EQUAL || (tighter == TIGHTER_WIDER && !locked.count);
    const char *item = may_not_grow ? added_item(comparison, items, locked) : NULL;
    if (item)
        return (Loosening){arena_format(arena, "cannot gain '%s'; %s", show_item(comparison, item),
                                        what_may_be_added(comparison, locked)),
                           item};
    item = tighter == TIGHTER_FEWER ? NULL : lost_item(comparison, items, locked);
    return (Loosening){item ? arena_format(arena, "must keep '%s'", show_item(comparison, item)) : NULL, ""};
}

/* Auto may fall back on landlock, and so it is the weaker of the first two. */
static double rank_of(const Field *field, double quantity)
{
    return field->names == ISOLATION_NAMES && quantity == ISOLATION_NAMESPACES ? -1 : quantity;
}

static bool is_as_tight(const Field *field, double quantity, double locked)
{
    return field->tighter == TIGHTER_EQUAL   ? quantity == locked
           : field->tighter == TIGHTER_LOWER ? rank_of(field, quantity) <= rank_of(field, locked)
                                             : rank_of(field, quantity) >= rank_of(field, locked);
}

static const char *show_value(const Comparison *comparison, const void *owner)
{
    StringList values = field_values(comparison->arena, comparison->field, owner);
    return values.count ? values.items[0] : "unset";
}

static const char *what_it_may_be(const Comparison *comparison)
{
    const Field *field = comparison->field;
    StringList choices = {0};
    for (unsigned choice = 0; field->names && field->names[choice]; choice++)
        if (is_as_tight(field, choice, field_quantity(field, comparison->locked)))
            LIST_ADD(comparison->arena, &choices, field->names[choice]);
    if (choices.count)
        return list_join(comparison->arena, choices, " or ");
    const char *bound = field->tighter == TIGHTER_EQUAL || field->type == FIELD_SWITCH ? ""
                        : field->tighter == TIGHTER_LOWER                              ? "at most "
                        : field->tighter == TIGHTER_HIGHER                             ? "at least "
                                                                                       : "in ";
    return arena_format(comparison->arena, "%s%s", bound, show_value(comparison, comparison->locked));
}

static bool value_is_as_tight(const Comparison *comparison)
{
    const Field *field = comparison->field;
    if (field->type != FIELD_TEXT && field->type != FIELD_PATH)
        return is_as_tight(field, field_quantity(field, comparison->owner), field_quantity(field, comparison->locked));
    const char *value = show_value(comparison, comparison->owner);
    const char *locked = show_value(comparison, comparison->locked);
    return equal(value, locked) ||
           (field->tighter == TIGHTER_WITHIN &&
            path_within(real_path_of(comparison->arena, value), real_path_of(comparison->arena, locked)));
}

Loosening field_loosening(Arena *arena, const Field *field, const void *owner, const void *locked)
{
    Comparison comparison = {arena, field, owner, locked};
    if (field->tighter == TIGHTER_ANY)
        return (Loosening){0};
    if (field_is_list(field))
        return compare_lists(&comparison);
    return (Loosening){
        value_is_as_tight(&comparison)
            ? NULL
            : arena_format(arena, "must be %s, not %s", what_it_may_be(&comparison), show_value(&comparison, owner))};
}
