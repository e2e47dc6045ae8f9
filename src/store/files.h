/*
 * The role "files" walks and parses the trees that a payload made, so that the front need not. The front starts one
 * with a reach (jail/reach.h), and then gives it jobs, one at a time.
 *
 * A job is a function that runs in the role, and a struct with its arguments and results. One coder lists the
 * arguments and another the results, which the front must not trust.
 */
#pragma once

#include "jail/reach.h"
#include "jail/role.h"
#include "model/changes.h"

extern const Role FILES_ROLE;
/* The same, for work that must be finished even if the front is killed. It does not die with the front. */
extern const Role CLEANER_ROLE;

typedef struct {
    bool (*run)(Arena *arena, void *call, Error *error); /* the arena lasts as long as the role */
    size_t size;
    Coder *code_arguments;
    Coder *code_results; /* they are sent after a failure too */
    bool is_repeated;    /* so its arena lasts only until the results are sent */
} FilesJob;

/* The linker gathers the jobs into one table, and a message names a job by its place there. */
#define FILES_JOB(name, Call, function, ...)                                         \
    static const FilesJob name##_DEFINITION = {function, sizeof(Call), __VA_ARGS__}; \
    static const FilesJob *const name __attribute__((section("files_jobs"), used)) = &name##_DEFINITION
extern const FilesJob *const FILES_JOBS[] __asm__("__start_files_jobs");
extern const FilesJob *const FILES_JOBS_END[] __asm__("__stop_files_jobs");

/* The front's hold on the role. Zero-initialise it, and end with files_stop. */
typedef struct {
    RoleProcess process;
    bool is_running;
    bool may_read_git;                        /* it may ask for git's own files outside its reach */
    bool (*print)(void *context, Text bytes); /* takes what files_print sends; may be NULL */
    void *context;
} Files;

typedef struct {
    Reach reach;
    const char *workspace; /* whose owner a root caller's role becomes; may be NULL */
    bool is_cleaner;
    bool is_orphan;        /* a cleaner that is no descendant of ours, for a client that kills all of those */
    bool keeps_all_groups; /* which a user namespace with an ordinary user's one id cannot name */
    bool unpacks;          /* an image, for which it gets OpenSSL and a thread */
} FilesStart;

bool files_start(Files *files, FilesStart start, Error *error);
/* The results' lists must be empty. If the role is lost, it is stopped and `call` stays as it was. */
bool files_call(Files *files, const FilesJob *job, Arena *arena, void *call, Error *error);
/* Lets it end while we go on. files_stop then has nothing to wait for. */
void files_dismiss(const Files *files);
void files_stop(Files *files);

/*
 * For a front that waits for a request: starts the process that the next files_start will use. Until then it has
 * looked at no folder and no mount, so nothing in it can go stale.
 */
void files_start_ahead(void);
void files_stop_ahead(void);

/* In a job: sends output to the front. */
bool files_print(Text bytes);
/* In a job: opens a file of git's that lies outside the reach, if the front agrees that it is one; or gives -1. */
int files_open_gits(const char *path);
/* In a job: whether some process has that file open for writing. */
bool files_has_writer(int file);
/* In a cleaner's job: what to do once the front has gone. */
void files_on_front_gone(void (*finish)(Arena *arena));

void code_nothing(Codec *codec, void *call);
void code_descriptor(Codec *codec, void *fd);
/* Their paths must be relative, and lead nowhere else. Sources are not sent. */
void code_file_changes(Codec *codec, FileChanges *changes);
/* Each path must be absolute and plain, and lie in `folder`. */
void code_paths_within(Codec *codec, StringList *paths, const char *folder);

/* The messages are here for the fuzzer. The front sends a setup, and then an order for each job. */
typedef struct {
    FilesStart start;
    const char *values[3]; /* of the variables that name git's own settings */
} FilesSetup;
void code_files_setup(Codec *codec, void *value);

typedef struct {
    size_t job;
    void *call;
} FilesOrder;
void code_files_order(Codec *codec, void *value);

/* What the role sends. */
typedef struct {
    enum { FILES_DONE, FILES_WARNING, FILES_OUTPUT, FILES_WANTS_FILE, FILES_WANTS_LEASE } kind;
    Text text;
    int file;            /* to lease */
    const FilesJob *job; /* the reader sets these two; NULL for the answer to the start */
    void *call;
    bool has_succeeded;
    Error error;
} FilesMessage;
void code_files_message(Codec *codec, void *value);
