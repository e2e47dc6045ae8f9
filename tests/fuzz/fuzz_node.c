#include "checker.h"

void fuzz(Arena *arena, Text input)
{
    fuzz_checker(arena, input, LANGUAGE_NODE, "/usr/bin/node -e");
}
