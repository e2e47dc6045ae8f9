/* A file operation, done in the payload's place and so with its view, rights and limits. */
#pragma once

#include "model/file_operation.h"

/* The data is on stdin or stdout. It exits with an errno, or 0. Call it with nothing open but the three streams. */
_Noreturn void perform_file_operation(FileOperation operation, const char *path);
