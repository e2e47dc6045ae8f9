/* What the check knows of particular programs. The rules that judge their actions are in policies/. */
#pragma once

#include "check/command/arguments.h"
#include "check/command/interpreters.h"

/* Judges a program start with all that follows from it, and returns its output as a value. */
const char *judge_command(Checker *checker, StringList argv, Surroundings around);

/*
 * Each of these returns NULL if the program is not of its kind. Otherwise it judges the start and what follows from
 * it, and returns the output.
 */
const char *judge_wrapper(Checker *checker, StringList argv, Surroundings around);
const char *judge_interpreter(Checker *checker, StringList argv, Surroundings around);
const char *judge_find(Checker *checker, StringList argv, Surroundings around);
const char *judge_git(Checker *checker, StringList argv, Surroundings around);
const char *judge_remote(Checker *checker, StringList argv, Surroundings around);
/* This one takes any program. */
const char *judge_file_program(Checker *checker, StringList argv, Surroundings around);

/* Judges the statements that a database's client is given. Other programs are passed over. */
void judge_database_client(Checker *checker, StringList argv, Surroundings around);
/* judge_path_as for an argument, which may be "-" or no path at all. */
void judge_argument(Checker *checker, char role, const char *folder, const char *word);

/* Judges a command of find or xargs with `item` for the placeholder. Items after the first are charged as work. */
void judge_filled_in(Checker *checker, StringList template, const char *placeholder, const char *item,
                     Surroundings around, bool is_first);

/* The code in a script that is really a pipe or stdin; NULL for a file on disk, whose reading is judged. */
const char *read_script_file(Checker *checker, const char *path, Surroundings around);
/* The language that a program of this name runs, or LANGUAGE_UNKNOWN. */

const char *output_of(Checker *checker, const Command *command, Surroundings around);

/* Whether a URL, a "host:port" or a host is this machine, literally. */
bool is_loopback_address(const char *address);
