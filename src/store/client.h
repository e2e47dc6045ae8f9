/*
 * A sandbox as the front has it. The front takes the lock and reads `about`, which says what the role "files" may
 * reach. All else that the sandbox holds is opened by that role alone.
 */
#pragma once

#include "store/apply.h"
#include "store/files.h"
#include "store/lifecycle.h"

typedef struct {
    Sandbox sandbox; /* its database stays closed */
    Files files;
    const char *state;
    Sandbox recorded; /* what `about` said before the role could write to it */
    bool is_new;
    bool has_moved;
    bool has_joined;
    bool only_reads; /* as it has no lock */
    bool changes_workspace;
} SandboxClient;

#define CLIENT_CLOSED ((SandboxClient){.sandbox = SANDBOX_CLOSED})
#define SCOPED_CLIENT __attribute__((cleanup(client_close))) SandboxClient

/* What the role needs besides the sandbox, and the workspace to read. */
typedef struct {
    bool changes_workspace;
    bool follows_guards; /* it finds out which changes the host would run */
    StringList writable;
} SandboxNeeds;

/*
 * Waits for its turn, and has the role mend what an interrupted command left. The code is ERROR_BUSY if the patience
 * ran out, and ERROR_ABSENT if there is no such sandbox. End with client_close, whether or not it succeeds.
 */
bool client_open(Arena *arena, const SandboxRequest *request, SandboxNeeds needs, SandboxClient *client, Error *error);
/* Opens one that is in use, and starts no role yet. `lent` is its lock, or -1 to only read it. */
bool client_join(Arena *arena, const char *state, const char *name, int lent, SandboxClient *client, Error *error);
/* Starts the role anew, with other needs. */
bool client_restart(SandboxClient *client, SandboxNeeds needs, Error *error);
bool client_call(SandboxClient *client, const FilesJob *job, void *call, Error *error);
/* Reads again what a job may have changed of the facts, and of the kind of layer.  */
void client_refresh(SandboxClient *client);
void client_close(SandboxClient *client);

/* In a job: the sandbox that the role has open, and the paths that its commands leave out. */
Sandbox *served_sandbox(void);
Map *served_ignored(void);

typedef enum {
    SANDBOX_DESCRIBE, /* gives `contents` */
    SANDBOX_MEASURE,  /* the same, and `bytes` */
    SANDBOX_SELECT,   /* gives the changes, and warns of those that an apply would skip */
    SANDBOX_PATCH,    /* prints those */
    SANDBOX_APPLY,
    SANDBOX_UNDO,
    SANDBOX_DROP_CHANGES,
    SANDBOX_DROP_WORK,
    SANDBOX_DROP,
    SANDBOX_REMOVE,
    SANDBOX_FORK,
} SandboxAction;

typedef struct {
    SandboxAction action;
    Selection selection; /* without `ignored`, which the role finds itself */
    bool only_counts;
    const char *fork;
    /* The results. */
    Applied done;
    SandboxContents contents;
    uint64_t bytes;
    bool is_emptied;
} SandboxCommand;

bool client_command(SandboxClient *client, SandboxCommand *command, Error *error);
/* The same, for an action without arguments or results. */
bool client_do(SandboxClient *client, SandboxAction action, Error *error);
/* The copy has the changes, /tmp, the home and the system layer, but nothing to undo. */
bool client_fork(SandboxClient *client, const char *name, Error *error);
/* Works without the workspace too, and removes what an interrupted drop has left. */
bool client_drop(Arena *arena, const SandboxRequest *request, SandboxCommand *command, SandboxClient *client,
                 Error *error);
