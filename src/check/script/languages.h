/* Python and Node: two walkers over one model of names, constants and library calls. */
#pragma once

#include "check/checker.h"

typedef struct ScriptLanguage ScriptLanguage;

extern const ScriptLanguage PYTHON;
extern const ScriptLanguage NODE;

/* Returns false, having judged nothing, if the code does not parse. */
bool script_judge(Checker *checker, const ScriptLanguage *language, Text code, Surroundings around, SyntaxError *error);
