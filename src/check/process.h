/* The checker's process, and the messages to and from it. It has no files, no network, and capped memory. */
#pragma once

#include "check/check.h"
#include "check/complaints.h"
#include "check/reply/reply.h"
#include "jail/role.h"

extern const Role CHECKER_ROLE;

/* The rules, which hold from then on; or something to check; or a failed command's output, with its code. */
typedef struct {
    bool has_rules;
    Policy policy; /* its two modes, and with `has_rules` those */
    CheckContext context;
    CheckInput input;
    bool has_output;
    Text output;
} CheckOrder;

/* Its exit status when it cannot confine itself. */
enum { CHECKER_UNCONFINED = 3, CHECKER_KEEPS_RIGHTS };

Coder code_check_order;
Coder code_check_report;
Coder code_reply;
