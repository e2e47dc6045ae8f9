/* How a request ended, and what was seen on the way. Plain data. */
#pragma once

#include "base/error.h"
#include "base/queue.h"
#include "model/traffic.h"

#include <stdint.h>
#include <time.h>

typedef enum { STATUS_OK, STATUS_FAILED, STATUS_DENIED, STATUS_TIMEOUT, STATUS_KILLED, STATUS_ERROR } Status;

/* The refusals come first. */
typedef enum {
    REASON_NONE,
    REASON_POLICY,
    REASON_APPROVAL,
    REASON_RATE,
    REASON_QUARANTINE,
    REASON_TIMEOUT,
    REASON_CPU,
    REASON_MEMORY,
    REASON_PROCESSES,
    REASON_DISK,
    REASON_OUTPUT,
    REASON_BEHAVIOUR,
    REASON_CANCELLED,
    REASON_INPUT,
    REASON_HOST,
} Reason;

/* Why a run may not start or go on. With REASON_NONE, it may. */
typedef struct {
    Reason reason;
    const char *message;
    const char *hint;     /* may be NULL */
    unsigned retry_after; /* seconds, or 0 */
} Refusal;

typedef enum { VIOLATION_EXEC, VIOLATION_SYSCALL, VIOLATION_FILE, VIOLATION_NETWORK } ViolationKind;

typedef struct {
    ViolationKind kind;
    const char *target;
    const char *message;
    const char *rule; /* these two may be NULL */
    const char *hint;
    bool was_allowed; /* under --audit-only */
    bool is_harmless; /* a probe, which counts toward no limit and costs no trust */
    bool is_retried;  /* honest tools try it again and again, so it counts once */
    bool is_undone;   /* it succeeded, and was taken back when the run ended */
    unsigned count;
} Violation;

typedef struct {
    StringList argv;
    bool is_cut;
    bool was_refused;
} Program;

typedef struct {
    double cpu_seconds;
    uint64_t memory;
    uint64_t disk;
    unsigned processes;
} Usage;

/* The start and the end of a stream. */
typedef struct {
    Queue head;
    Queue tail;
    uint64_t total;
} Capture;

/* A path of the workspace, as it was when the payload first went to change it. */
typedef struct {
    const char *path;
    mode_t mode;
    off_t size;
    struct timespec modified;
} Touch;

typedef struct {
    const char *type; /* MIME */
    Text base64;
} Image;

/* What only a session's command has. */
typedef struct {
    const char *name; /* NULL outside a session */
    const char *folder;
    const char *job; /* what goes on after the result, or NULL */
    bool is_running; /* that is the command itself, and not only what it has left */
    bool is_job;     /* this is the outcome of that job */
    Text value;      /* of an interpreter's last expression; `start` is NULL without one */
    LIST_OF(Image) images;
} SessionOutcome;

enum { TOUCHED_MAX = 100000, PROGRAMS_MAX = 200, VIOLATIONS_MAX = 100 };

typedef struct {
    Arena *arena;
    Status status;
    int exit_code;
    int signal; /* that ended the payload, or 0 */
    Reason reason;
    const char *message;
    const char *rule;
    const char *hint;     /* of the reason; without one, of a failure that the jail has caused */
    unsigned retry_after; /* seconds, or 0 */

    double seconds;
    Usage peak;
    Capture output[2];
    LIST_OF(Program) programs;
    LIST_OF(Violation) violations;
    LIST_OF(Touch) touched;
    Traffic traffic;
    StringList killed;     /* the command lines of what was still running when the payload had exited */
    StringList unfinished; /* the files of the workspace that it had open for writing */
    uint64_t disk_at_end;  /* 0 unless it was measured whole */
    /* The next four are about an overlay. Paths are from the workspace. */
    const char *unrenamed_folder;
    const char *copied_path; /* the largest file that it had to copy up */
    uint64_t copied_bytes;
    bool met_foreign_owner;
    uint64_t programs_omitted;
    uint64_t violations_omitted;
    SessionOutcome session;
} Outcome;

/* Both the meter and a cgroup can find this. */
#define TOO_MANY_THREADS "ran %u threads at once, all that a limit of %u processes allows (--processes)"
#define DISK_IS_FULL "filled the scratch space%s; the limit is %s (--disk)"
#define TOO_MUCH_CPU "used %.2f s of CPU time; the limit is %g s (--cpu times --timeout)"

/* jailexec decides the outcome. The first decision stands; the reason sets the status and the exit code. */
void outcome_decide(Outcome *outcome, Reason reason, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Decides likewise, unless the refusal has no reason. */
void outcome_refuse(Outcome *outcome, Refusal refusal);
void outcome_cancel(Outcome *outcome, int signal_number);
/* Both copy what they keep. Repeats of a violation are counted. */
void outcome_add_program(Outcome *outcome, StringList argv, bool was_refused);
void outcome_add_violation(Outcome *outcome, Violation violation);
void outcome_free(Outcome *outcome);

void capture_add(Capture *capture, Text bytes, uint64_t limit);
/* At most the limit; where bytes were left out, no character is cut in two. */
Text capture_text(Arena *arena, const Capture *capture);
/* How many bytes at the end are a character that is not yet complete. */
size_t unfinished_character(Text text);
