/*
 * What an overlay cannot do by itself. It refuses to rename a folder of a lower layer, and it copies a whole file up
 * before the first write, or before a link is made. Each target lies on the jail's overlay.
 */
#pragma once

#include "gate/gate.h"

void note_copy_up(Gate *gate, Arena *arena, const Target *file);
bool breaks_gits_link(const Gate *gate, const Caller *caller, const Target *source);
/* Makes the folder one that the kernel will rename. */
void prepare_rename(Gate *gate, Arena *arena, const Target *folder);
