/* A repository that the run has made holds none of the caller's work, so the rules that protect such work spare it. */
#pragma once

#include "gate/caller.h"
#include "model/plan.h"
#include "model/protocol.h"

/*
 * Whether the program, by its real folder and its arguments, acts only on what was made since `began`. This catches
 * accidents, as those rules do; it is no boundary. If the file system keeps no time of birth, nothing is new.
 */
bool acts_on_new_repository(const Caller *caller, const JailPlan *plan, double began, const ProgramStart *start);
