/* Paths of our own inside the jail. They share one top folder, so that no workspace can collide with them. */
#pragma once

#include "model/plan.h"

#define JAIL_HOME JAIL_FOLDER "/home"
#define JAIL_SCRIPT JAIL_FOLDER "/script"
#define JAIL_GIT_IGNORE JAIL_FOLDER "/gitignore"
#define ROOTS_HOME "/root" /* in an image */
#define JAIL_WORKSPACE "/workspace"
#define JAIL_USER_NAME "jail"
#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
