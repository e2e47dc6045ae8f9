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
        if (http_rule_has_host(rule, host, port))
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

/* The host as a URL writes it, with an IPv6 address in brackets. */
static const char *without_port(Arena *arena, const char *host)
{
    return strchr(host, ':') ? arena_format(arena, "[%s]", host) : host;
}

static bool names_host(Arena *arena, const char *given, const char *host, unsigned port)
{
    const char *wanted = without_port(arena, host);
    const char *named = lower_case(arena, given);
    const char *rest = starts_with(named, wanted) ? named + strlen(wanted) : NULL;
    rest = rest && *rest == '.' ? rest + 1 : rest;
    return rest && (!*rest || equal(rest, arena_format(arena, ":%u", port)));
}

/*
 * The jail resolves localhost by itself, so the relay may see only the address, and accepts "localhost" for it. It does
 * not if the address has a credential, which may go only to the exact name that it was given for.
 */
static bool names_the_destination(Arena *arena, const char *given, const Destination *destination)
{
    return names_host(arena, given, destination->host, destination->port) ||
           (names_localhost(destination->host) && names_host(arena, given, "localhost", destination->port) &&
            !has_credential(destination->policy, destination->host, destination->port));
}

static const char *judge_host(Arena *arena, const Destination *destination, const Message *request)
{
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

/*
 * Returns why the request's form is refused, or NULL. llhttp has already refused a request with two lengths. A body on
 * GET or HEAD is refused because a server that leaves it unread takes it for the next request.
 */
static const char *judge_form(Arena *arena, const Message *request)
{
    const llhttp_t *parser = &request->parser;
    const char *target = builder_string(&request->target);
    StringList codings = header_items(arena, request, "transfer-encoding");
    StringList hop_headers = header_items(arena, request, "connection");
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

static const char *judge_headers(Arena *arena, const Message *request, bool has_rules)
{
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

/* A rule for all paths also allows an ambiguous path, because it matches however a server reads that path. */
static void apply_rules(Arena *arena, const Destination *destination, const Message *request, Ruling *ruling)
{
    const char *method = llhttp_method_name(request->parser.method);
    const char *why = NULL;
    const char *path = normalise_http_path(arena, text_of(ruling->path), &why);
    FOR_EACH (rule, destination->policy->rules)
        if (http_rule_has_host(rule, destination->host, destination->port) &&
            (list_contains(rule->methods, method) || list_contains(rule->methods, "*")) &&
            (equal(rule->path, "/**") || (path && http_path_matches(rule->path, path))))
            return;
    bool is_short = strlen(ruling->path) <= LISTED_PATH_BYTES_MAX;
    const char *rule =
        arena_format(arena, "%s %s%s", method, entry_for(arena, destination), path && is_short ? ruling->path : "/**");
    ruling->refusal =
        path ? "no rule allows it" : arena_format(arena, "its path has %s, so it could be read in two ways", why);
    ruling->flag = arena_format(arena, "--allow-http %s", shell_quote(arena, rule));
}

/* Returns why no credential may be sent on this connection, or NULL. */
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
    const char *obstacle; /* why no credential may be put in, or NULL */
    StringList names;     /* of the credentials whose stand-ins were found */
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
        has_changed = (!filling->obstacle && swap_in_place(swap, bytes, length)) || has_changed;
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

/*
 * Drops the headers that could get a response which the relay cannot read: a compressed one, or one in a protocol other
 * than HTTP/1 and WebSocket. write_head writes the headers for framing and upgrades anew.
 */
static bool is_left_out(const Header *header, bool is_scrubbed)
{
    return header_is(header, "upgrade http2-settings connection") ||
           (is_scrubbed && header_is(header, "accept-encoding te sec-websocket-extensions")) ||
           header_is(header, "content-length transfer-encoding");
}

static void add_connection(const Message *request, const Ruling *ruling, Builder *head)
{
    StringList given = header_items(head->arena, request, "connection");
    StringList kept = {0};
    FOR_EACH (item, given)
        if (is_word_in(*item, "close keep-alive") && !list_contains(kept, *item))
            LIST_ADD(head->arena, &kept, *item);
    if (ruling->asks_for_websocket)
        builder_add_string(head, "Upgrade: websocket\r\nConnection: Upgrade\r\n");
    else if (kept.count)
        builder_format(head, "Connection: %s\r\n", list_join(head->arena, kept, ", "));
}

/* For CORS, servers echo these headers by design, even in pieces or changed. So they never get a credential. */
static bool is_echoed(const Header *header)
{
    static const char prefix[] = "access-control-request-";
    return header_is(header, "origin") || strncasecmp(header->name, prefix, strlen(prefix)) == 0;
}

static const char *why_withheld(const Filling *filling)
{
    return filling->names.count && filling->obstacle
               ? arena_format(filling->arena, "%s got the stand-in of %s and not its value, as %s",
                              filling->destination->host, list_join(filling->arena, filling->names, ","),
                              filling->obstacle)
               : NULL;
}

/* The head is written anew, so the server gets what we have read, and not what the payload has sent. */
static void write_head(Arena *arena, const Destination *destination, const Message *request, Ruling *ruling)
{
    const llhttp_t *parser = &request->parser;
    bool is_scrubbed = has_credential(destination->policy, destination->host, destination->port);
    Filling filling = {destination, arena, obstacle_to_credentials(destination)};
    Filling echoed = {destination, arena, "it was in Origin or Access-Control-Request-*, which servers repeat"};
    Builder head = {.arena = arena};
    ruling->asks_for_websocket = parser->upgrade && parser->method == HTTP_GET &&
                                 list_contains(header_items(arena, request, "upgrade"), "websocket");
    builder_format(&head, "%s %s HTTP/1.%d\r\n", llhttp_method_name(parser->method), builder_string(&request->target),
                   parser->http_minor);
    FOR_EACH (header, request->headers)
        if (!is_left_out(header, is_scrubbed))
            builder_format(&head, "%s: %s\r\n", header->name,
                           header_is(header, "host") ? header->value
                                                     : with_credentials(is_echoed(header) ? &echoed : &filling,
                                                                        header->value, &ruling->basic));
    add_connection(request, ruling, &head);
    if (message_is_chunked(request))
        builder_add_string(&head, "Transfer-Encoding: chunked\r\n");
    else if (parser->flags & F_CONTENT_LENGTH)
        builder_format(&head, "Content-Length: %llu\r\n", (unsigned long long)parser->content_length);
    builder_add_string(&head, is_scrubbed ? "Accept-Encoding: identity\r\n\r\n" : "\r\n");
    ruling->head = builder_text(&head);
    ruling->credentials = filling.names.count && !filling.obstacle ? list_join(arena, filling.names, ",") : NULL;
    ruling->withheld = why_withheld(filling.obstacle && filling.names.count ? &filling : &echoed);
}

static void keep_strings(Arena *arena, Ruling *ruling)
{
    const char **strings[] = {&ruling->path, &ruling->refusal, &ruling->flag, &ruling->credentials, &ruling->withheld};
    Text *texts[] = {&ruling->head, &ruling->basic.from, &ruling->basic.to};
    for (size_t index = 0; index < COUNT_OF(strings); index++)
        *strings[index] = *strings[index] ? arena_string(arena, *strings[index]) : NULL;
    for (size_t index = 0; index < COUNT_OF(texts); index++)
        texts[index]->start = text_copy(arena, *texts[index]);
}

/*
 * Judging a request takes many times the memory of its head, and the request may wait long. So only the ruling is kept.
 */
Ruling rule_on_request(const Destination *destination, Message *request)
{
    SCOPED_ARENA arena = {0};
    const char *target = builder_string(&request->target);
    bool has_rules = has_http_rule(destination->policy, destination->host, destination->port);
    Ruling ruling = {arena_copy(&arena, target, strcspn(target, "?")), judge_form(&arena, request)};
    ruling.refusal = ruling.refusal ? ruling.refusal : judge_host(&arena, destination, request);
    ruling.refusal = ruling.refusal ? ruling.refusal : judge_headers(&arena, request, has_rules);
    if (!ruling.refusal && has_rules)
        apply_rules(&arena, destination, request, &ruling);
    if (!ruling.refusal)
        write_head(&arena, destination, request, &ruling);
    keep_strings(&request->arena, &ruling);
    return ruling;
}

/*
 * Whether a body starts like a request line. Ordinary text can also have "HTTP/" in its third word, so the first word
 * must be a method, or the second a path.
 */
bool begins_like_a_request(BodyStart *start, Text more)
{
    static const char third_word[] = "HTTP/";
    for (const char *byte = more.start; !start->is_harmless && byte < text_end(more); byte++) {
        bool is_space = (unsigned char)*byte <= ' ' || is_one_of(*byte, "\x85\xa0");
        start->words += !is_space && !start->letters;
        start->letters = is_space ? 0 : start->letters + 1;
        if (start->words == 1 && !is_space && start->letters < sizeof start->first_word)
            start->first_word[start->letters - 1] = (char)toupper((unsigned char)*byte);
        start->has_path = start->has_path || (start->words == 2 && is_one_of(*byte, "/*"));
        start->is_harmless =
            (start->words == 3 && !start->has_path && !is_http_method(start->first_word)) ||
            (*byte == '\n' && start->words) || start->words > 3 ||
            (start->words == 1 && !is_space && !isalpha((unsigned char)*byte)) ||
            (start->words == 3 && !is_space && toupper((unsigned char)*byte) != third_word[start->letters - 1]);
        if (!start->is_harmless && start->words == 3 && start->letters == strlen(third_word))
            return true;
    }
    return false;
}
