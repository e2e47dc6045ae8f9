/*
 * OpenSSL's constant tables hold 18,000 pointers. To relocate them copies 90 pages, which would slow the start of every
 * process of ours by a third of a millisecond. So that is left to the processes that use them.
 */
#pragma once

#include <stdbool.h>

/* It must come before any call of OpenSSL, and before the confinement. The tables end up read-only again. */
bool relocate_openssl(void);
