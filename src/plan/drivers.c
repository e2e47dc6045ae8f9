#include "plan/drivers.h"

#include "base/embed.h"
#include "base/path.h"
#include "plan/settings.h"

EMBED_FILE(shell_driver, "src/plan/drivers/shell_driver.bash")
EMBED_FILE(python_driver, "src/plan/drivers/python_driver.py")
EMBED_FILE(node_driver, "src/plan/drivers/node_driver.js")

/* Node would take a ".js" for a module if a package.json above it said so. */
static const struct {
    const char *name;
    const char *text;
} DRIVERS[] = {[LANGUAGE_BASH] = {"shell_driver.bash", embedded_shell_driver},
               [LANGUAGE_PYTHON] = {"python_driver.py", embedded_python_driver},
               [LANGUAGE_NODE] = {"node_driver.cjs", embedded_node_driver}};

void plan_drivers(Planner *planner)
{
    for (size_t language = 0; language < COUNT_OF(DRIVERS); language++)
        plan_mount(planner, (Mount){.kind = MOUNT_FILE,
                                    .target = path_resolve(planner->arena, SETTINGS_FOLDER, DRIVERS[language].name),
                                    .content = text_of(DRIVERS[language].text),
                                    .mode = 0444});
}

const char *driver_path(Arena *arena, const PlanRequest *request, Language language)
{
    return path_resolve(arena, settings_folder(arena, request), DRIVERS[language].name);
}
