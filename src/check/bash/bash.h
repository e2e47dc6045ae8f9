/*
 * Bash, in four steps:
 *
 *   words.c, redirect.c  quotes, substitutions and heredocs, where tree-sitter-bash misreads without a sign
 *   tokens.c             each simple command and each keyword as one token
 *   structure.c          tree-sitter's tree over those tokens, with every token accounted for
 *   evaluate.c           a walk of the tree that folds constants and reports actions
 */
#pragma once

#include "check/checker.h"

/* Returns false, having judged nothing, if the code does not parse. `arguments` begins with $0. */
bool bash_judge(Checker *checker, Text code, StringList arguments, Surroundings around, SyntaxError *error);
