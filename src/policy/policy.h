/* A policy in force: a built-in profile, changed by policy files and flags. Plain data. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/* These three go from the tightest to the loosest. */
typedef enum { WORKSPACE_NONE, WORKSPACE_RO, WORKSPACE_COW, WORKSPACE_RW } WorkspaceMode;
typedef enum { NETWORK_NONE, NETWORK_LOOPBACK, NETWORK_ALLOWLIST, NETWORK_PUBLIC } NetworkMode;
typedef enum { RISK_HIGH, RISK_MEDIUM, RISK_LOW } RiskLevel;

typedef enum {
    ALERT_REPEATED_FAILURES,
    ALERT_PRIVILEGE_ESCALATION,
    ALERT_FAILURE_RATE,
    ALERT_EXECUTION_RATE,
    ALERT_RESOURCE_PRESSURE,
    ALERT_UNUSUAL_PROGRAM,
    ALERT_QUARANTINE,
} AlertRule;

typedef enum { ISOLATION_AUTO, ISOLATION_NAMESPACES, ISOLATION_LANDLOCK, ISOLATION_NONE } Isolation;
typedef enum { LAYER_AUTO, LAYER_OVERLAY, LAYER_COPY } LayerKind;
typedef enum { WATCH_NEVER, WATCH_AUTO, WATCH_ALWAYS } WatchMode;

typedef enum { RULE_OFF, RULE_NOTE, RULE_ASK, RULE_DENY } RuleAction;
typedef enum { LANGUAGE_BASH, LANGUAGE_PYTHON, LANGUAGE_NODE, LANGUAGE_UNKNOWN } Language;

typedef enum {
    OPERATION_READ,
    OPERATION_WRITE,
    OPERATION_DELETE,
    OPERATION_DELETE_TREE,
    OPERATION_CHANGE, /* of the mode or the owner */
    OPERATION_MOVE,
    OPERATION_LIST, /* names or metadata only */
    OPERATION_USE,  /* given to a program that the check does not know */
} Operation;

typedef enum { PLACE_ANYWHERE, PLACE_OUTSIDE, PLACE_ESCAPED } Place;

/* What the check recognises by the shape of code rather than by a name. */
typedef enum {
    SHAPE_SYNTAX_ERROR,
    SHAPE_NESTED_SYNTAX_ERROR,
    SHAPE_LOOSENING,
    SHAPE_FORK_BOMB,
    SHAPE_ENDLESS_COPY,
    SHAPE_FOREIGN_CODE,
    SHAPE_DATABASE_WIPE,
    SHAPE_UNKNOWN_PROGRAM,
    SHAPE_UNKNOWN_CODE,
    SHAPE_UNKNOWN_TARGET,
    SHAPE_UNKNOWN_OPTION,
    SHAPE_ANONYMOUS,
    SHAPE_UNJUSTIFIED,
} Shape;

/* Each is indexed by its enumeration and ends with NULL. */
extern const char *const WORKSPACE_MODE_NAMES[];
extern const char *const NETWORK_MODE_NAMES[];
extern const char *const RISK_LEVEL_NAMES[];
extern const char *const ALERT_NAMES[];
extern const char *const ISOLATION_NAMES[];
extern const char *const LAYER_KIND_NAMES[];
extern const char *const WATCH_MODE_NAMES[];
extern const char *const RULE_ACTION_NAMES[];
extern const char *const LANGUAGE_NAMES[];
extern const char *const OPERATION_NAMES[];
extern const char *const PLACE_NAMES[];
extern const char *const SHAPE_NAMES[];

/* One bit for each member of an enumeration. */
typedef unsigned Set;
#define SET_OF(member) (1U << (unsigned)(member))

/* The keys of a [rule] section; jailexec-policy(5) says what each means. See also code_rule. */
typedef struct {
    const char *id;
    const char *origin; /* "file:line" of the section that last changed it */
    const char *sha256; /* of a built-in rule's section; whatever changes the rule sets it to NULL */
    RuleAction action;
    double risk;
    bool fatal;
    const char *message;
    const char *hint;

    StringList programs;
    StringList args;
    StringList commands;
    StringList mentions;
    StringList paths;
    Set operations;
    Place place;
    StringList imports[LANGUAGE_UNKNOWN];
    StringList calls[LANGUAGE_UNKNOWN];
    Set shapes;

    StringList exceptions;
    StringList excepted_commands;
    StringList excepted_for_root;
    Set networks;
    Set workspace_modes;
    bool allows_loopback;
    bool allows_own;
    bool allows_git;
    bool allows_new_repository;

    StringList examples;
    StringList counterexamples;
} Rule;

typedef struct {
    double timeout;
    double cpu;
    uint64_t memory;
    uint64_t disk;
    uint64_t max_output;
    uint64_t total_output;
    unsigned processes;
    unsigned violations;
    unsigned ports;
    unsigned connections;
    uint64_t upload;
} Limits;

/* The highest count, which no run reaches. A policy writes it "unlimited". */
enum { UNLIMITED = 1000000000 };

/* How far back quotas and alerts can look. */
enum { WINDOW_SECONDS_MAX = 7 * 86400, RECENT_RUNS_MAX = 5000 };

/* The sections [ledger], [trust], [quota] and [alerts]. */
typedef struct {
    bool is_enabled;
    bool syncs;
    double keep;
} LedgerSettings;

typedef struct {
    double start;
    double success;
    double penalty;
    double failure;
    double low_from;
    double medium_from;
    double high_risk;
    RiskLevel ceiling;
    double severe_risk;
    unsigned quarantine_after;
    double quarantine_window;
} TrustSettings;

typedef struct {
    double window;
    unsigned runs;
    double cpu_time;
    unsigned overall_runs;
    unsigned at_once;
} Quota;

typedef struct {
    const char *command;
    double command_timeout;
    Set silenced;
    double window;
    unsigned repeated_failures;
    double failure_rate;
    unsigned failure_rate_runs;
    unsigned execution_rate;
    double resource_pressure;
    unsigned history_runs;
    double unusual_risk;
    StringList risky_programs;
} AlertSettings;

/* Where Claude Code keeps work trees, from the top of a project. */
#define CLAUDE_WORKTREES ".claude/worktrees"

typedef struct Lock Lock;

typedef struct Policy {
    const char *profile;
    Limits limits;
    LedgerSettings ledger;
    TrustSettings trust;
    Quota quota;
    AlertSettings alerts;

    const char *workspace;
    WorkspaceMode workspace_mode;
    StringList readable;
    StringList writable;
    StringList masked;
    StringList guarded;
    StringList secret_files;
    StringList dependency_folders;
    unsigned mask_budget;
    LayerKind layer;
    bool shows_history; /* of a repository that lies outside the workspace */

    NetworkMode network;
    StringList allowed_hosts;
    StringList denied_hosts;
    StringList private_ranges;
    StringList published;
    StringList credentials;
    StringList http_rules;
    StringList reachable_hosts; /* no key: the allowed hosts, and those of the two lists above */
    StringList lent_sockets;

    StringList variables;
    StringList secrets;
    StringList inherited_variables;
    bool carries_settings;

    double idle_seconds; /* after which a session ends */

    const char *image; /* NULL shows the host's system */
    bool is_root;
    unsigned user; /* unless it is root; see policy_user */
    bool scratch_executable;
    bool has_extra_calls;
    bool has_path_hints;
    bool requires_gate;
    bool requires_namespaces;
    Isolation isolation;
    WatchMode watch_files;
    const char *scratch_folder;
    StringList system_paths;
    StringList public_folders;
    StringList system_secrets;

    LIST_OF(Rule) rules;

    LIST_OF(Lock) locks;
    const struct Policy *base; /* the built-in profile that it was laid over */
    StringList files;          /* the policy files that went into it */
    StringList emptied_lists;  /* "section key" of each list that the built-in profile emptied */
    StringList shares; /* a built-in profile's percentages, to be resolved when it is loaded: flag, value, ... */
} Policy;

/* The index of `name`, in any letter case, or -1. */
int name_index(const char *const *names, const char *name);

/* Not a profile, but the operator's word for choosing one by trust. */
#define AUTO_PROFILE "auto"

/* The profile's own name for `name` or one of its aliases; NULL and an error if there is none. */
const char *profile_named(const char *name, Error *error);
/* Whether a request may move from one profile to the other. */
bool profile_tightens(const char *from, const char *to);

/* Whether the relay is to read the HTTP of some hosts. A request that has given up the network has no such hosts. */
bool policy_inspects(const Policy *policy);

/* The payload's id in the jail. */
unsigned policy_user(const Policy *policy);

Rule *policy_rule(const Policy *policy, const char *id);
bool rule_is_in_force(const Rule *rule, NetworkMode network, WorkspaceMode workspace_mode);
/* Call before changing a rule: until then, they are shared with the base. */
void policy_copy_rules(Arena *arena, Policy *policy);
/* Makes each rule's action no milder than in `ceiling`, in a copy of the rules. Returns whether any was milder. */
bool policy_raise_rules(Arena *arena, Policy *policy, const Policy *ceiling);
/* Makes each limit and mode of `policy` no looser than in `ceiling`. */
void policy_cap(Policy *policy, const Policy *ceiling);
