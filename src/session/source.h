/* Code as people and agents send it, made into the one text that is both checked and run. */
#pragma once

#include "audit/record/request.h"

/* Removes a BOM, CRLF line ends and a Markdown fence. An unknown language is filled in, if anything names it. */
bool clean_source(Arena *arena, const Request *request, Text *code, Language *language, Error *error);
