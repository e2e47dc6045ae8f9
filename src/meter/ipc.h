/* The memory in the jail's System V objects. */
#pragma once

#include "meter/processes.h"
#include "meter/subject.h"

/* Nothing without namespaces, where the objects are the host's. */
uint64_t ipc_memory(Subject *subject, ProcessList processes);
