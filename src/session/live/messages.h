/*
 * What the processes of a session say to each other. All are of one build, and of one user.
 *
 *   client --Start-->    server      once, from the client that has started it; an Answer says how that went
 *   client --Greeting--> server      after the server's banner; an Answer follows
 *   server --Assignment--> worker    hands the connection over, and the server's Answer is ANSWER_GO_ON
 *   client --Call, or Steering--> worker
 *   worker --News-->     server      NEWS_END is answered with a Settlement
 */
#pragma once

#include "session/live/client.h"
#include "session/live/shell.h"
#include "session/run.h"

typedef struct {
    RunOptions options;
    const char *folder; /* to begin in, or NULL */
} Start;

typedef enum {
    PURPOSE_RUN,
    PURPOSE_OPEN,
    PURPOSE_ATTACH,
    PURPOSE_DESCRIBE,
    PURPOSE_LIST_JOBS,
    PURPOSE_READ_JOB,
    PURPOSE_STEER_JOB,
    PURPOSE_PUBLISH,
    PURPOSE_REFRESH,
    PURPOSE_STOP, /* a client awaits the end, which is a second Answer; a worker is to end what it runs */
    PURPOSE_COUNT,
} Purpose;

typedef struct {
    Purpose purpose;
    pid_t owner;
    StringList terms;
    Language interpreter; /* that the call is for; bash stands for none */
    const char *job;
    LogReading reading;
    PortPair ports;
    bool is_request;
} Greeting;

typedef enum {
    ANSWER_DONE,
    ANSWER_FAILED,
    ANSWER_GO_ON,
    ANSWER_ELSEWHERE, /* the code is for the interpreter of the language `number`; nothing has happened */
} AnswerKind;

typedef struct {
    AnswerKind kind;
    int number; /* DONE: an exit status, a port, or the session's owner. FAILED: a Reason, or for a job an errno */
    Error error;
    JobLog log; /* its `record` serves for any records */
    Preview preview;
    StringList warnings;
    const char *folder; /* that the command has moved to, with links followed; DESCRIBE: the workspace; or NULL */
} Answer;

/* After it, one byte cancels the command: the number of the signal that the client has got. */
typedef struct {
    RunOptions options; /* only those that may differ from use to use */
    Request request;
    const char *script; /* the real path of the request's file, or NULL */
    bool is_preview;
    bool previews_if_asking; /* it is a preview if the verdict is to ask, and else it runs */
    int streams[3];
    int records;
    int terminal;
    int steering;
} Call;

/* Whether its code, if that is Python or Node, is for the interpreter that the session keeps. Else it gets its own. */
bool may_use_interpreter(const Call *call);

typedef struct {
    Purpose purpose;
    int client;
    bool has_lost_variables; /* with the last worker that kept this interpreter */
    const char *timeout;     /* lower than the session's, or NULL */
    pid_t owner;
    /* A message must fit into the socket, or the server could wait for a worker that waits for it. */
    int shell_file;
    ShellState shell; /* what that holds; it is not sent */
    StringList warnings;
    const char *job; /* that is to be steered */
    Refusal refusal; /* why the call must not run, or why the session stops */
} Assignment;

typedef enum {
    NEWS_ADMIT,    /* a command needs a reaper and a thread of the gate, at the other ends of `channels` */
    NEWS_NETWORK,  /* it needs the relay; `channels` are the worker's and the gate's */
    NEWS_KILL,     /* `number` is its reaper */
    NEWS_END,      /* a command or a job is about to get its record */
    NEWS_OUTPUT,   /* `text`, for the job's log */
    NEWS_RECORD,   /* `text`, for the job's owner */
    NEWS_JOB_DONE, /* `text` is its record */
    NEWS_IDLE,
} NewsKind;

typedef struct {
    NewsKind kind;
    int channels[2];
    int number;  /* ADMIT: a Watching */
    pid_t owner; /* RECORD, JOB_DONE: of the call that it comes from */
    Text text;
    StringList unsaid; /* IDLE: the warnings of a call that has run nothing */
    /* The rest is for NEWS_END. */
    ShellState changes;
    FileChanges files;  /* that it has changed, as far as they were noted */
    bool has_processes; /* that live on */
    bool starts_job;    /* `text` is then its code */
    const char *request_id;
} News;

typedef struct {
    const char *job; /* that has been started, or NULL */
    const char *folder;
    LIST_OF(Violation) violations;
    StringList warnings;
    const char *failure; /* of the host, or NULL */
} Settlement;

Coder code_shell;
Coder code_start;
Coder code_greeting;
Coder code_answer;
Coder code_call;
Coder code_assignment;
Coder code_news;
Coder code_settlement;
