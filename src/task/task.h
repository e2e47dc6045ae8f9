/* A whole agent, run unattended in a sandbox of its own. The files that it is given are that sandbox's workspace. */
#pragma once

#include "audit/record/request.h"
#include "session/front.h"
#include "store/client.h"

enum { LEVEL_READS = 1, LEVEL_WRITES, LEVEL_FETCHES, LEVEL_UNCHECKED };

typedef struct {
    const char *path;
    Text content;
    bool is_executable;
    bool is_folder;
} TaskFile;

typedef struct {
    const char *sandbox;
    const char *description;
    const char *agent;   /* NULL takes the first that is installed */
    const char *timeout; /* NULL takes the policy's */
    unsigned level;
    LIST_OF(TaskFile) files;
} Task;

/* Chooses the agent, makes the sandbox, and changes `options` to those that `request` must run under. */
bool task_prepare(Arena *arena, Task *task, RunOptions *options, Request *request, Error *error);
/* For a process that hands out what some agent has made. */
bool blank_task_keys(Arena *arena, const PolicySources *sources, Error *error);

/* files.c. The path without "." and doubled slashes; NULL if it is absolute, empty, or has a "..". */
const char *inner_path(Arena *arena, const char *path, Error *error);
/* Creates it and the folders above it, through no link, and never over another file; a path that ends in "/" gives the
 * last folder. -1 sets errno. */
int create_beneath(Arena *arena, int folder, const char *path, bool is_executable);
/* The regular files that the sandbox's runs have created or changed. */
bool sandbox_results(SandboxClient *client, FileChanges *results, Error *error);
/* Opens one of those, or a file that a task was given. */
int open_result(SandboxClient *client, const char *path, Error *error);
/* Removes the sandbox if it holds no change and nothing to undo. Else it says that it stays, and returns false. */
bool drop_if_unchanged(const char *state, const char *name);
