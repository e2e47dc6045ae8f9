/* An overlay cannot be mounted twice, so runs that share one borrow it from the first. */
#pragma once

/* A detached copy of a mount of that namespace, without those on top of it; or -1. */
int borrow_mount(int mount, int namespace);
