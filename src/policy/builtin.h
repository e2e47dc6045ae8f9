/* The files of policies/, embedded at build time. */
#pragma once

/* The text of policies/NAME.ini, which must exist. */
const char *builtin_policy(const char *name);
