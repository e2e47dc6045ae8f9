/*
 * Runs that use one sandbox at the same time. An overlay cannot be mounted twice, so the first run lends its mount,
 * and its lock on the sandbox, to those that come while any is still running. The last to end settles the sandbox.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Without an overlay, only the first is lent. */
enum { LOAN_LOCK, LOAN_OVERLAY, LOAN_MOUNT_NAMESPACE, LOAN_COUNT };

typedef enum { LEAVES_ALONE, LEAVES_LAST, LEAVES_OTHERS } Leaving;

typedef struct {
    int loan[LOAN_COUNT]; /* -1 for the first run */
    void *context;
    void (*lend)(void *context, const int *loan, size_t count);
    /* Called when the run's jail is gone. Unless others remain, nobody holds the loan after it. */
    Leaving (*leave)(void *context);
} Sharing;
