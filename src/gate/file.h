/*
 * Watches the calls that change files: to list what changed in a writable workspace, and to name a write that the jail
 * will refuse. The mounts decide what can be written, and the guards what may stay. Nothing rests on the paths that
 * are read here.
 */
#pragma once

#include "gate/gate.h"

Handler gate_file;

bool is_writable(const Target *target);
/* Python, Java and fontconfig try to write these in most runs, so they are not even recorded. */
bool is_routine_cache(const Target *target);
/* Both report a violation. The first finds the cause and the cure by itself. */
void name_refused_change(Gate *gate, Arena *arena, const Target *target);
void refuse_change(Gate *gate, const Target *target, const char *message, const char *hint);
