/*
 * What the front says to the gate and to the relay while a command runs, and what they report. They decide nothing
 * about the result: the front does, from reports that it trusts no further than their coder has checked them.
 */
#pragma once

#include "model/inspection.h"
#include "model/outcome.h"
#include "policy/policy.h"

typedef struct {
    uint64_t limit;
    uint64_t earlier_bytes; /* at most this lies in the changes of earlier runs */
    uint64_t start_bytes;   /* about what the scratch space holds at the start, with those; 0 if that is not known */
} DiskBudget;

typedef struct {
    Limits limits;
    DiskBudget disk;
    StringList argv;    /* empty if it is an interpreter of ours, which runs code that was checked */
    const char *folder; /* that it starts in */
    StringList allowed_hosts;
    StringList denied_hosts;
    int reaper; /* of a session's command: its id in the jail */
    bool is_audit_only;
    bool wants_bases; /* a sandbox keeps what a file was before its first change */
    bool has_cgroup;
    int terminal_number; /* of the one that --tty has made, or -1 */
    int landlock_version;
    double began;               /* before the launch, by the clock that stamps files */
    double earlier_cpu_seconds; /* of the jail's earlier commands */
    int root;
    int scratch;
    int listener;
    int relay; /* a channel to it; -1 in a jail with no way out */
    int notes; /* a channel to the front, for reports that need not wake it */
} GateSetup;

typedef struct {
    Limits limits;
    NetworkMode network;
    StringList allowed_hosts;
    StringList denied_hosts;
    StringList private_ranges;
    StringList environment; /* the caller's settings for proxies and the resolver */
    int stub;               /* both are bound where the jail reaches them; without UDP the first is -1 */
    int listener;
    int gate;           /* a channel to it */
    int init;           /* another, on which it makes sockets; -1 unless a port is published */
    bool is_session;    /* then `gate` is -1, and each command is admitted with its own */
    unsigned published; /* that many orders to publish follow */
} RelaySetup;

typedef enum {
    ORDER_BEGIN_GATE,
    ORDER_BEGIN_RELAY,
    ORDER_PUBLISH, /* `listener` leads to `port` in the jail */
    ORDER_ADMIT,   /* a session's command, whose orders and reports go over `channel` */
    ORDER_REPLAN,  /* a JailOrder follows, with the plan for the commands that begin from now on */
    ORDER_ANSWER,
    ORDER_STOP,    /* the gate answers no more calls, and reports what is left running */
    ORDER_FINISH,  /* the payload is gone; each sends its last report */
    ORDER_INSPECT, /* may come to the relay before all others, and is answered with REPORT_AUTHORITY or a limit */
} OrderKind;

typedef struct {
    OrderKind kind;
    GateSetup gate;
    RelaySetup relay;
    InspectionSetup inspection;
    int listener;
    unsigned port;
    int channel;
    int gates_channel; /* for the relay. For the gate, the server's that takes the marks below, or -1 */
    bool is_yes;       /* the answer */
    bool is_clean;     /* the program broke no rule, so the gate need not ask about it again */
    int failure;       /* the errno of a REPORT_CONNECT, or 0 */
    double seconds;    /* that the relay may take to deliver what is left */
} Order;

/* A session's worker sends the gate this on the channel for notes, as it may come at any time. */
typedef struct {
    enum { WISH_RENEW, WISH_MEASURE } kind;
    uint32_t written_kibibytes; /* by the command that has ended, as far as is known */
} Wish;

/* One byte each; see gate/changes.h. */
enum { CHANGES_BEGIN = '+', CHANGES_END = '-' };

typedef struct {
    StringList argv;  /* as the rules are to see it */
    StringList shown; /* as the record is to show it */
    const char *folder;
    const char *real_path; /* these two may be NULL */
    const char *starter;
    bool acts_on_new_repository;
} ProgramStart;

/* Paths are from the workspace. A question waits for an answer, or for the order that ends the command. */
typedef enum {
    REPORT_VIOLATION,     /* a question, as it may be one too many */
    REPORT_LIMIT,         /* `reason` and `text`; on a session's own channel, `bytes` is the reaper to kill */
    REPORT_TRAFFIC,       /* the relay's last; the rest are the gate's */
    REPORT_INTERPRETER,   /* it has been started */
    REPORT_START,         /* a question, unless the same start was clean before */
    REPORT_TOUCH,         /* a question if the base is wanted */
    REPORT_COPY_UP,       /* of the file `text`, with `bytes` */
    REPORT_FOREIGN_OWNER, /* of a file in the overlay */
    REPORT_MOVING,        /* a question; until the next, the gate must not be killed */
    REPORT_MOVED,         /* `text` is the folder, if that failed */
    REPORT_ACTIVE,        /* the payload is making calls */
    REPORT_CONNECT,       /* a question: the front is to connect `socket` to the lent socket `text` */
    REPORT_SAMPLE,
    REPORT_LEFTOVERS,
    REPORT_MEASURED,  /* the answer to WISH_MEASURE; `bytes` is 1 if the scratch space has passed its limit */
    REPORT_FINISHED,  /* `usage.disk`, and in `bytes` the same if it was measured whole */
    REPORT_AUTHORITY, /* the relay's; `text` is the certificate that the jail is to trust, as PEM */
} ReportKind;

/* The longest report holds an argv twice, and Linux lets that be 2 MiB. */
enum { REPORT_BYTES_MAX = 24 * 1024 * 1024, LEFTOVERS_MAX = 20, LEFTOVER_BYTES_MAX = 199 };
/* The front keeps each message and hint. One holds two paths at most, of up to three times PATH_MAX. */
enum { SENTENCE_BYTES_MAX = 32 * 1024 };

typedef struct {
    ReportKind kind;
    bool is_question;
    Reason reason;
    const char *text;
    uint64_t bytes;
    Violation violation; /* with no rule */
    ProgramStart start;
    Touch touch;
    int socket;
    bool keeps_content; /* of the base */
    Usage usage;
    bool is_busy;          /* some process is runnable */
    StringList commands;   /* of the leftovers */
    StringList unfinished; /* the files that they have open for writing */
    Traffic traffic;
} Report;

Coder code_order;
Coder code_report;
