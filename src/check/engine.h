/* The rule engine: every action of every language is matched against every rule here. */
#pragma once

#include "check/checker.h"

void judge_run(Checker *checker, const Command *command);
void judge_path(Checker *checker, Operation operation, const char *folder, const char *path);
/* A write that makes the file or folder, or replaces all of a file's content. */
void judge_making(Checker *checker, const char *folder, const char *path);
/*
 * By a letter: r read, w write, n make, d delete, D delete a tree, c change, m move, l list, u use; any other is no
 * file.
 */
void judge_path_as(Checker *checker, char role, const char *folder, const char *path);
void judge_import(Checker *checker, Language language, const char *module, bool only_loopback);
/* A dotted name that the code mentions; with "()" at its end, one that it calls. */
void judge_name(Checker *checker, Language language, const char *name, bool only_loopback);
void judge_shape(Checker *checker, Shape shape, const char *subject);

/* replace_text, counted as work. */
const char *checker_replace(Checker *checker, const char *value, const char *old, const char *replacement,
                            bool everywhere);
/* The absolute path, or one that starts with a mark if its folder is unknown. */
const char *checker_resolve(Checker *checker, const char *folder, const char *path);
