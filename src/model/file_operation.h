/* What a request can have done to one path, in place of running code. */
#pragma once

typedef enum { FILE_NONE, FILE_READ, FILE_WRITE, FILE_LIST } FileOperation;
