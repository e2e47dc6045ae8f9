/* The lists of jailexec-syscalls(7). */
#pragma once

void print_manual(void);
