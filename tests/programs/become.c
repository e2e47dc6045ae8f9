/*
 * Usage: become ID PROGRAM [ARG...]
 * Runs the program with that user and group id. If Python changes the ids, it uses fork instead of vfork, and copying
 * a pytest worker costs more than most of the programs that the tests run.
 */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned id = (unsigned)strtoul(argv[1], NULL, 10);
    if (setgroups(0, NULL) == 0 && setgid(id) == 0 && setuid(id) == 0)
        execvp(argv[2], argv + 2);
    perror("become");
    return 2;
}
