#include "relay/http/rules.h"

#include "model/traffic.h"

#include <ctype.h>
#include <sodium.h>

#define FRAMING_HEADERS "host content-length transfer-encoding"
/* Many frameworks obey these in place of the method and the path that we have judged. */
#define OVERRIDING_HEADERS \
    "x-http-method-override x-http-method x-method-override x-original-method x-original-url x-rewrite-url"

bool http_policy_of(Arena *arena, const InspectionSetup *setup, HttpPolicy *policy, Error *error)
{
    *policy = (HttpPolicy){0};
    FOR_EACH (given, setup->credentials) {
        HeldCredential credential = {.swap = {text_of(given->stand_in), text_of(given->value)}};
        if (!parse_credential_rule(arena, given->rule, &credential.rule, error))
            return false;
        LIST_ADD(arena, &policy->credentials, credential);
        swaps_add_value(arena, &policy->swaps, given->value, given->stand_in);
    }
    FOR_EACH (text, setup->http_rules) {
        HttpRule rule;
        if (!parse_http_rule(arena, *text, &rule, error))
            return false;
        LIST_ADD(arena, &policy->rules, rule);
    }
    return true;
}

bool has_http_rule(const HttpPolicy *policy, const char *host, unsigned port)
{
    FOR_EACH (rule, policy->rules)
        if (rule_has_host(&rule->host, host, port))
            return true;
    return false;
}

static bool is_for(const HeldCredential *credential, const char *host, unsigned port)
{
    FOR_EACH (rule, credential->rule.hosts)
        if (rule_has_host(rule, host, port))
            return true;
    return false;
}

bool has_credential(const HttpPolicy *policy, const char *host, unsigned port)
{
    FOR_EACH (credential, policy->credentials)
        if (is_for(credential, host, port))
            return true;
    return false;
}

/* As a URL has it. */
static const char *without_port(Arena *arena, const char *host)
{
    return strchr(host, ':') ? arena_format(arena, "[%s]", host) : host;
}

static bool names_the_destination(Arena *arena, const char *given, const Destination *destination)
{
    const char *host = without_port(arena, destination->host);
    const char *named = lower_case(arena, given);
    const char *rest = starts_with(named, host) ? named + strlen(host) : NULL;
    rest = rest && *rest == '.' ? rest + 1 : rest;
    return rest && (!*rest || equal(rest, arena_format(arena, ":%u", destination->port)));
}

static const char *judge_host(const Destination *destination, Message *request)
{
    Arena *arena = &request->arena;
    size_t count = 0;
    FOR_EACH (header, request->headers) {
        if (!header_is(header, "host"))
            continue;
        count++;
        if (!names_the_destination(arena, header->value, destination))
            return arena_format(arena, "its Host header names %.100s", header->value);
    }
    return count == 1 ? NULL : "it has no Host header, or several";
}

/* llhttp has refused two lengths already. A server that leaves a body unread takes it for the next request. */
static const char *judge_form(Message *request)
{
    const llhttp_t *parser = &request->parser;
    const char *target = builder_string(&request->target);
    StringList codings = header_items(request, "transfer-encoding");
    StringList hop_headers = header_items(request, "connection");
    if (parser->http_major != 1 || parser->method == HTTP_CONNECT ||
        !(*target == '/' || (equal(target, "*") && parser->method == HTTP_OPTIONS)))
        return "it is not HTTP/1 with a path for its target";
    if (parser->flags & F_TRANSFER_ENCODING &&
        !(codings.count == 1 && message_is_chunked(request) && parser->http_minor == 1))
        return "its Transfer-Encoding is not just chunked, so its length could be read in two ways";
    if ((parser->method == HTTP_GET || parser->method == HTTP_HEAD) && (codings.count || parser->content_length))
        return "it has a body, which a server may take for a second request; use POST";
    FOR_EACH (name, hop_headers)
        if (is_word_in(*name, FRAMING_HEADERS))
            return "its Connection header would have a proxy drop its length or its host";
    return NULL;
}

/* Some servers make no difference between '-' and '_' in a header's name. */
static bool header_may_be(Arena *arena, const Header *header, const char *names)
{
    return header_is(&(Header){list_join(arena, list_split(arena, header->name, "_"), "-")}, names);
}

static const char *judge_headers(Message *request, bool has_rules)
{
    Arena *arena = &request->arena;
    FOR_EACH (header, request->headers)
        if ((has_rules && header_may_be(arena, header, OVERRIDING_HEADERS)) ||
            (!header_is(header, FRAMING_HEADERS) && header_may_be(arena, header, FRAMING_HEADERS)))
            return arena_format(arena, "with the header %.100s, it could be read in two ways", header->name);
    return NULL;
}

static const char *entry_for(Arena *arena, const Destination *destination)
{
    return rule_has_port(&(HostRule){0}, destination->port)
               ? without_port(arena, destination->host)
               : format_host_port(arena, destination->host, destination->port);
}

/* A rule for all paths holds however this one is read. */
static void apply_rules(const Destination *destination, Message *request, Ruling *ruling)
{
    Arena *arena = &request->arena;
    const char *method = llhttp_method_name(request->parser.method);
    const char *why = NULL;
    const char *path = normalise_http_path(arena, text_of(ruling->path), &why);
    FOR_EACH (rule, destination->policy->rules)
        if (rule_has_host(&rule->host, destination->host, destination->port) &&
            (list_contains(rule->methods, method) || list_contains(rule->methods, "*")) &&
            (equal(rule->path, "/**") || (path && http_path_matches(arena, rule->path, path))))
            return;
    bool is_short = strlen(ruling->path) <= LISTED_PATH_BYTES_MAX;
    const char *rule =
        arena_format(arena, "%s %s%s", method, entry_for(arena, destination), path && is_short ? ruling->path : "/**");
    ruling->refusal =
        path ? "no rule allows it" : arena_format(arena, "its path has %s, so it could be read in two ways", why);
    ruling->flag = arena_format(arena, "--allow-http %s", shell_quote(arena, rule));
}

/* NULL if nothing is against it. */
static const char *obstacle_to_credentials(const Destination *destination)
{
    Address address;
    bool is_address = parse_address(destination->host, &address);
    if (!destination->is_tls)
        return is_address && address_is_loopback(address) ? NULL : "the connection is not encrypted; use https";
    return is_address || destination->has_server_name ? NULL : "the TLS greeting names no server";
}

typedef struct {
    const Destination *destination;
    Arena *arena;
    StringList names; /* of the credentials that were met */
} Filling;

/* Returns whether the bytes have changed. */
static bool fill_in(Filling *filling, char *bytes, size_t length)
{
    const Destination *destination = filling->destination;
    bool has_changed = false;
    FOR_EACH (credential, destination->policy->credentials) {
        Swap swap = credential->swap;
        if (!is_for(credential, destination->host, destination->port) ||
            !memmem(bytes, length, swap.from.start, swap.from.length))
            continue;
        if (!list_contains(filling->names, credential->rule.name))
            LIST_ADD(filling->arena, &filling->names, credential->rule.name);
        has_changed = (!obstacle_to_credentials(destination) && swap_in_place(swap, bytes, length)) || has_changed;
    }
    return has_changed;
}

static const char *with_credentials(Filling *filling, const char *value, Swap *basic)
{
    static const char scheme[] = "basic ";
    char *copy = text_copy(filling->arena, text_of(value));
    size_t length = 0;
    if (fill_in(filling, copy, strlen(copy)) || strncasecmp(value, scheme, strlen(scheme)) != 0)
        return copy;
    Text given = text_trim(text_of(value + strlen(scheme)));
    if (sodium_base642bin((unsigned char *)copy, strlen(value), given.start, given.length, NULL, &length, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0 ||
        !fill_in(filling, copy, length))
        return value;
    *basic = (Swap){text_of(base64_of(filling->arena, (Text){copy, length})), given};
    return arena_format(filling->arena, "%.*s%s", (int)(given.start - value), value, basic->from.start);
}

/* No answer may be one that we cannot read: compressed, or in another protocol than HTTP/1 and WebSocket. */
static bool is_left_out(const Header *header, bool is_scrubbed)
{
    return header_is(header, "upgrade http2-settings connection") ||
           (is_scrubbed && header_is(header, "accept-encoding te sec-websocket-extensions")) ||
           header_is(header, "content-length transfer-encoding");
}

static void add_connection(Message *request, const Ruling *ruling, Builder *head)
{
    StringList given = header_items(request, "connection");
    StringList kept = {0};
    FOR_EACH (item, given)
        if (is_word_in(*item, "close keep-alive"))
            LIST_ADD(head->arena, &kept, *item);
    if (ruling->asks_for_websocket)
        builder_add_string(head, "Upgrade: websocket\r\nConnection: Upgrade\r\n");
    else if (kept.count)
        builder_format(head, "Connection: %s\r\n", list_join(head->arena, kept, ", "));
}

/* The head is written anew, so the server gets what we have read, and not what the payload has sent. */
static void write_head(const Destination *destination, Message *request, Ruling *ruling)
{
    Arena *arena = &request->arena;
    const llhttp_t *parser = &request->parser;
    bool is_scrubbed = has_credential(destination->policy, destination->host, destination->port);
    Filling filling = {destination, arena};
    Builder head = {.arena = arena};
    ruling->asks_for_websocket =
        parser->upgrade && parser->method == HTTP_GET && list_contains(header_items(request, "upgrade"), "websocket");
    builder_format(&head, "%s %s HTTP/1.%d\r\n", llhttp_method_name(parser->method), builder_string(&request->target),
                   parser->http_minor);
    FOR_EACH (header, request->headers)
        if (!is_left_out(header, is_scrubbed))
            builder_format(&head, "%s: %s\r\n", header->name,
                           header_is(header, "host") ? header->value
                                                     : with_credentials(&filling, header->value, &ruling->basic));
    add_connection(request, ruling, &head);
    if (message_is_chunked(request))
        builder_add_string(&head, "Transfer-Encoding: chunked\r\n");
    else if (parser->flags & F_CONTENT_LENGTH)
        builder_format(&head, "Content-Length: %llu\r\n", (unsigned long long)parser->content_length);
    builder_add_string(&head, is_scrubbed ? "Accept-Encoding: identity\r\n\r\n" : "\r\n");
    ruling->head = builder_text(&head);
    const char *names = filling.names.count ? list_join(arena, filling.names, ",") : NULL;
    const char *obstacle = obstacle_to_credentials(destination);
    ruling->credentials = obstacle ? NULL : names;
    ruling->withheld = names && obstacle ? arena_format(arena, "%s got the stand-in of %s and not its value, as %s",
                                                        destination->host, names, obstacle)
                                         : NULL;
}

Ruling rule_on_request(const Destination *destination, Message *request)
{
    const char *target = builder_string(&request->target);
    bool has_rules = has_http_rule(destination->policy, destination->host, destination->port);
    Ruling ruling = {arena_copy(&request->arena, target, strcspn(target, "?")), judge_form(request)};
    ruling.refusal = ruling.refusal ? ruling.refusal : judge_host(destination, request);
    ruling.refusal = ruling.refusal ? ruling.refusal : judge_headers(request, has_rules);
    if (!ruling.refusal && has_rules)
        apply_rules(destination, request, &ruling);
    if (!ruling.refusal)
        write_head(destination, request, &ruling);
    return ruling;
}

bool begins_like_a_request(BodyStart *start, Text more)
{
    static const char third_word[] = "HTTP/";
    for (const char *byte = more.start; !start->is_harmless && byte < text_end(more); byte++) {
        bool is_space = (unsigned char)*byte <= ' ' || is_one_of(*byte, "\x85\xa0");
        start->words += !is_space && !start->letters;
        start->letters = is_space ? 0 : start->letters + 1;
        start->is_harmless =
            (*byte == '\n' && start->words) || start->words > 3 ||
            (start->words == 1 && !is_space && !isalpha((unsigned char)*byte)) ||
            (start->words == 3 && !is_space && toupper((unsigned char)*byte) != third_word[start->letters - 1]);
        if (!start->is_harmless && start->words == 3 && start->letters == strlen(third_word))
            return true;
    }
    return false;
}
