/* The system calls that give a file its mode. None may ask for the setuid or setgid bit. */
#pragma once

#include <fcntl.h>

/* With these flags, an open call's mode counts. */
enum { CREATES_FILE = O_CREAT | (O_TMPFILE & ~O_DIRECTORY) };

/* The argument that holds the mode, and for the open calls that of the flags. */
static const struct {
    const char *name;
    unsigned mode;
    unsigned flags;
} MODE_CALLS[] = {
    {"chmod", 1, 0}, {"fchmod", 1, 0},  {"fchmodat", 2, 0}, {"fchmodat2", 2, 0}, {"creat", 1, 0},
    {"mknod", 1, 0}, {"mknodat", 2, 0}, {"open", 2, 1},     {"openat", 3, 2},
};
