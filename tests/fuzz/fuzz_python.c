#include "checker.h"

void fuzz(Arena *arena, Text input)
{
    fuzz_checker(arena, input, LANGUAGE_PYTHON, "/usr/bin/python3 -c");
}
