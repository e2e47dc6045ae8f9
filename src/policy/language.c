#include "policy/language.h"

bool parse_language(const char *name, Language *language, Error *error)
{
    static const char *const aliases[][6] = {
        [LANGUAGE_BASH] = {"bash", "sh", "shell", "dash"},
        [LANGUAGE_PYTHON] = {"python", "python3", "py"},
        [LANGUAGE_NODE] = {"node", "javascript", "js", "mjs", "cjs"},
    };
    for (size_t index = 0; index < COUNT_OF(aliases); index++) {
        if (name_index(aliases[index], name) >= 0) {
            *language = (Language)index;
            return true;
        }
    }
    return fail(error, "'%s' is not one of: bash, python, node", name);
}
