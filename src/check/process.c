#include "check/process.h"

#include "base/fd.h"
#include "base/units.h"
#include "jail/identity.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#define MEMORY_LIMIT (3 * GIB)
#define STACK_BYTES (64 * MIB)

/* All that the check reads of a rule. Messages, hints and examples stay in the front. */
static void code_rule(Codec *codec, Rule *rule)
{
    StringList *lists[] = {&rule->programs, &rule->args,       &rule->commands,          &rule->mentions,
                           &rule->paths,    &rule->exceptions, &rule->excepted_commands, &rule->excepted_for_root};
    code_string(codec, &rule->id);
    CODE_ENUM(codec, rule->action, RULE_DENY);
    code_amount(codec, &rule->risk);
    code_bool(codec, &rule->fatal);
    for (size_t index = 0; index < COUNT_OF(lists); index++)
        code_strings(codec, lists[index]);
    for (Language language = 0; language < LANGUAGE_UNKNOWN; language++) {
        code_strings(codec, &rule->imports[language]);
        code_strings(codec, &rule->calls[language]);
    }
    CODE_INTEGER(codec, rule->operations);
    CODE_ENUM(codec, rule->place, PLACE_ESCAPED);
    CODE_INTEGER(codec, rule->shapes);
    CODE_INTEGER(codec, rule->networks);
    CODE_INTEGER(codec, rule->workspace_modes);
    code_bool(codec, &rule->allows_loopback);
    code_bool(codec, &rule->allows_own);
    code_bool(codec, &rule->allows_git);
}

static void code_alias(Codec *codec, PathAlias *alias)
{
    code_string(codec, &alias->name);
    code_string(codec, &alias->target);
}

void code_check_order(Codec *codec, void *value)
{
    CheckOrder *order = value;
    code_bool(codec, &order->has_output);
    if (order->has_output) {
        code_text(codec, &order->output);
        code_text(codec, &order->input.code);
        return;
    }
    code_bool(codec, &order->has_rules);
    if (order->has_rules) {
        CODE_LIST(codec, order->policy.rules, code_rule);
        code_strings(codec, &order->policy.secret_files);
        code_strings(codec, &order->policy.dependency_folders);
        return;
    }
    CODE_ENUM(codec, order->policy.network, NETWORK_PUBLIC);
    code_strings(codec, &order->policy.lent_sockets);
    CODE_ENUM(codec, order->policy.workspace_mode, WORKSPACE_RW);
    CODE_ENUM(codec, order->policy.isolation, ISOLATION_NONE);
    code_bool(codec, &order->policy.is_root);
    code_string(codec, &order->context.workspace);
    code_string(codec, &order->context.home);
    code_strings(codec, &order->context.writable);
    code_strings(codec, &order->context.readable);
    code_bool(codec, &order->context.knows_secrets);
    code_strings(codec, &order->context.secrets);
    code_strings(codec, &order->context.program_folders);
    CODE_LIST(codec, order->context.aliases, code_alias);
    CODE_ENUM(codec, order->input.language, LANGUAGE_UNKNOWN);
    code_text(codec, &order->input.code);
    code_strings(codec, &order->input.argv);
    code_bool(codec, &order->input.is_program);
    code_string(codec, &order->input.folder);
    code_strings(codec, &order->input.variables);
    code_bool(codec, &order->input.is_cell);
    for (Language language = 0; language < LANGUAGE_UNKNOWN; language++) {
        code_optional_string(codec, &order->input.memories[language].text);
        code_bool(codec, &order->input.memories[language].has_failed);
    }
    code_bool(codec, &order->input.is_starting);
    code_optional_string(codec, &order->input.real_path);
    code_optional_string(codec, &order->input.starter);
    code_bool(codec, &order->input.seeks_reply);
}

static void code_excerpt(Codec *codec, char *excerpt, size_t size)
{
    const char *string = excerpt;
    code_string(codec, &string);
    code_require(codec, strlen(string) < size);
    if (codec->is_reading && !codec->is_faulty)
        memcpy(excerpt, string, strlen(string) + 1);
}

void code_check_report(Codec *codec, void *value)
{
    CheckReport *report = value;
    CODE_ENUM(codec, report->language, LANGUAGE_UNKNOWN);
    code_bool(codec, &report->is_module);
    code_bool(codec, &report->has_memory);
    if (report->has_memory)
        code_excerpt(codec, report->memory, sizeof report->memory);
    CODE_INTEGER(codec, report->omitted);
    CODE_ENUM(codec, report->count, FINDINGS_MAX);
    for (RuleMatch *match = report->findings; match < report->findings + report->count; match++) {
        CODE_INTEGER(codec, match->rule);
        CODE_INTEGER(codec, match->line);
        CODE_INTEGER(codec, match->column);
        code_require(codec, match->line && match->column);
        code_excerpt(codec, match->text, sizeof match->text);
        code_excerpt(codec, match->subject, sizeof match->subject);
    }
}

static void code_piece(Codec *codec, Piece *piece)
{
    CODE_INTEGER(codec, piece->offset);
    CODE_INTEGER(codec, piece->length);
}

void code_reply(Codec *codec, void *value)
{
    Reply *reply = value;
    code_bool(codec, &reply->is_reply);
    code_optional_string(codec, &reply->problem);
    code_optional_string(codec, &reply->left_out);
    code_require(codec, !reply->left_out || strlen(reply->left_out) < KIB);
    CODE_ENUM(codec, reply->language, LANGUAGE_UNKNOWN);
    CODE_LIST(codec, reply->pieces, code_piece);
}

static bool set_soft_limit(__rlimit_resource_t resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = MIN(limit.rlim_max, value);
    return setrlimit(resource, &limit) == 0;
}

static bool cap_memory(void)
{
#ifdef __SANITIZE_ADDRESS__
    return true; /* its shadow memory is terabytes of address space */
#else
    return set_soft_limit(RLIMIT_AS, MEMORY_LIMIT);
#endif
}

static bool answer(const Channel *front, Arena *arena, const CheckOrder *order)
{
    static CheckReport report;
    if (order->input.seeks_reply) {
        Reply reply = read_reply(arena, order->input.code, order->input.language);
        return channel_send(front, code_reply, &reply);
    }
    check(&order->context, &order->input, &report);
    return channel_send(front, code_check_report, &report);
}

static int run_checker(const Channel *front)
{
    Arena rules_arena = {0};
    Policy policy = {0};
    Error error;
    if (!become_nobody(&error))
        return CHECKER_KEEPS_RIGHTS;
    if (!close_all_but(&front->socket, 1) || !cap_memory() || !set_soft_limit(RLIMIT_STACK, STACK_BYTES) ||
        !role_enter_filter(front, FILTER_CHECKER, &error))
        return CHECKER_UNCONFINED;
    for (;;) {
        SCOPED_ARENA arena = {0};
        CheckOrder order = {.context.policy = &order.policy};
        if (!channel_receive(front, &arena, code_check_order, &order))
            return EXIT_SUCCESS;
        if (order.has_rules) {
            arena_free(&rules_arena);
            rules_arena = arena;
            arena = (Arena){0};
            policy = order.policy;
            continue;
        }
        if (order.has_output) {
            Complaints complaints = find_complaints(&arena, order.output, order.input.code);
            if (!channel_send(front, code_complaints, &complaints))
                return EXIT_SUCCESS;
            continue;
        }
        order.policy.rules = policy.rules;
        order.policy.secret_files = policy.secret_files;
        order.policy.dependency_folders = policy.dependency_folders;
        if (!answer(front, &arena, &order))
            return EXIT_SUCCESS;
    }
}

const Role CHECKER_ROLE = {"jailexec-check", run_checker, sizeof(CheckReport) + PIECES_MAX * sizeof(Piece)};
