/* Whose rights this process has on files, and who owns what it creates. */
#pragma once

#include <sys/types.h>

/* The effective ids, unless set_file_user has named others. */
uid_t file_user(void);
gid_t file_group(void);
/* For a process that has set its file-system ids apart from its effective ones. */
void set_file_user(uid_t user, gid_t group);
