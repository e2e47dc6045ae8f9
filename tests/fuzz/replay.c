/* Stands in for libFuzzer: gives a target each of the files that are named. */
#include "fuzz.h"

#include "base/fd.h"

#include <fcntl.h>

int main(int count, char **paths)
{
    REQUIRE(count > 1);
    for (int index = 1; index < count; index++) {
        SCOPED_ARENA arena = {0};
        Text input;
        REQUIRE(read_file(&arena, AT_FDCWD, paths[index], SIZE_MAX, &input));
        fuzz(&arena, exact_copy(&arena, input));
    }
    return 0;
}
