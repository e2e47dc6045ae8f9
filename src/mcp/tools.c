#include "mcp/tools.h"

#include "base/embed.h"

#include <assert.h>

EMBED_FILE(tools, "src/mcp/tools.json")
EMBED_FILE(outputs, "src/mcp/outputs.json")

Tools load_tools(bool offers_tasks)
{
    json_t *tools = memory_or_exit(json_loads(embedded_tools, 0, NULL));
    json_auto_t *outputs = memory_or_exit(json_loads(embedded_outputs, 0, NULL));
    for (size_t index = 0; index < json_array_size(tools); index++) {
        json_t *tool = json_array_get(tools, index);
        json_t *output = json_incref(json_object_get(outputs, string_in(tool, "outputSchema")));
        put(tool, "outputSchema", output);
        put_string(output, "type", "object");
        put_string(json_object_get(tool, "inputSchema"), "type", "object");
        put(json_object_get(tool, "inputSchema"), "additionalProperties", json_false());
    }
    assert(json_array_size(tools) == TOOL_COUNT);
    return (Tools){tools, offers_tasks};
}

static bool is_offered(const Tools *tools, size_t tool)
{
    return tool != TOOL_TASK || tools->offers_tasks;
}

json_t *list_tools(const Tools *tools)
{
    json_t *offered = json_array();
    for (size_t tool = 0; tool < json_array_size(tools->definitions); tool++)
        if (is_offered(tools, tool))
            append(offered, json_incref(json_array_get(tools->definitions, tool)));
    return offered;
}

int find_tool(const Tools *tools, const char *name)
{
    for (size_t tool = 0; tool < json_array_size(tools->definitions); tool++)
        if (is_offered(tools, tool) && equal(string_in(json_array_get(tools->definitions, tool), "name"), name))
            return (int)tool;
    return -1;
}

static const json_t *schema_of(const Tools *tools, Tool tool)
{
    return json_object_get(json_array_get(tools->definitions, tool), "inputSchema");
}

static bool has_type(const json_t *value, const char *type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string", [JSON_INTEGER] = "integer number",
        [JSON_REAL] = "number",   [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean", [JSON_NULL] = ""};
    return is_word_in(type, names[json_typeof(value)]);
}

static bool check_value(const json_t *schema, json_t *value, const char *name, Error *error);

/* An unknown key is an error, so that a misspelt restriction never runs looser. A null is as good as absent. */
static bool check_members(const json_t *schema, json_t *object, Error *error)
{
    const json_t *required = json_object_get(schema, "required");
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe (object, next, key, value) {
        const json_t *member = json_object_get(json_object_get(schema, "properties"), key);
        if (!member)
            return fail(error, "there is no argument '%.100s'; see the tool's schema", key);
        if (json_is_null(value))
            json_object_del(object, key);
        else if (!check_value(member, value, key, error))
            return false;
    }
    for (size_t index = 0; index < json_array_size(required); index++)
        if (!json_object_get(object, json_string_value(json_array_get(required, index))))
            return fail(error, "the argument '%s' is missing", json_string_value(json_array_get(required, index)));
    return true;
}

static bool check_value(const json_t *schema, json_t *value, const char *name, Error *error)
{
    const json_t *least = json_object_get(schema, "minimum");
    const json_t *most = json_object_get(schema, "maximum");
    if (!has_type(value, string_in(schema, "type")))
        return fail(error, "%s: expected the type %s", name, string_in(schema, "type"));
    if (json_is_string(value) && strlen(json_string_value(value)) < json_string_length(value))
        return fail(error, "%s: it holds a NUL character", name);
    if (least && json_number_value(value) < json_number_value(least))
        return fail(error, "%s: the least is %g", name, json_number_value(least));
    if (most && json_number_value(value) > json_number_value(most))
        return fail(error, "%s: the most is %g", name, json_number_value(most));
    for (size_t index = 0; index < json_array_size(value); index++)
        if (!check_value(json_object_get(schema, "items"), json_array_get(value, index), name, error))
            return false;
    return !json_is_object(value) || check_members(schema, value, error);
}

bool check_arguments(const Tools *tools, Tool tool, json_t *arguments, Error *error)
{
    return check_members(schema_of(tools, tool), arguments, error);
}

double number_or_default(const Tools *tools, Tool tool, const json_t *arguments, const char *key)
{
    const json_t *given = json_object_get(arguments, key);
    const json_t *member = json_object_get(json_object_get(schema_of(tools, tool), "properties"), key);
    return json_number_value(given ? given : json_object_get(member, "default"));
}
