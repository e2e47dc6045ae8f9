/* Codex runs the command if an answer has any key that it does not know, or says "ask". */
#include "cli/hook_protocol.h"

#include "base/path.h"

#define GEMINI_EVENT "BeforeTool"

static const HookClient CLIENTS[] = {
    {"claude-code", "PreToolUse", "Bash", "CLAUDE_PROJECT_DIR", .can_ask = true},
    {"codex", "PreToolUse", "Bash", NULL, .needs_allow = true},
    {"gemini", GEMINI_EVENT, "run_shell_command", "GEMINI_PROJECT_DIR"},
};

const HookClient *hook_client(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(CLIENTS); index++)
        if (strcasecmp(name, CLIENTS[index].name) == 0)
            return &CLIENTS[index];
    return NULL;
}

bool read_hook_call(Arena *arena, const HookClient *client, Text input, HookCall *call, Error *error)
{
    json_error_t problem;
    input = text_without_bom(input);
    *call = (HookCall){json_loadb(input.start, input.length, JSON_REJECT_DUPLICATES, &problem)};
    const json_t *arguments = json_object_get(call->message, "tool_input");
    const char *tool = string_in(call->message, "tool_name");
    const char *event = string_in(call->message, "hook_event_name");
    const char *here = path_real(arena, ".");
    if (!call->message)
        return fail(error, "the hook's input is not JSON: %s", problem.text);
    if (!*tool || (*event && !equal(event, client->event)))
        return fail(error, "the hook's input is not that of %s's event %s", client->name, client->event);
    if (!equal(tool, client->shell_tool))
        return true;
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    call->command = json_string_value(json_object_get(arguments, "command"));
    call->folder = path_resolve(arena, path_resolve(arena, here, string_in(call->message, "cwd")),
                                string_in(arguments, "dir_path"));
    return call->command || fail(error, "the hook's input has no command");
}

Text hook_denial(Arena *arena, const HookClient *client, const char *reason)
{
    json_t *why = json_of_text(text_of(reason));
    json_auto_t *answer = equal(client->event, GEMINI_EVENT)
                              ? pack("{ss so}", "decision", "deny", "reason", why)
                              : pack("{s{ss ss so}}", "hookSpecificOutput", "hookEventName", client->event,
                                     "permissionDecision", "deny", "permissionDecisionReason", why);
    return json_line(arena, answer, NULL);
}

/* The new input replaces the old one whole. Claude Code gets no "allow", which would skip its own questions. */
Text hook_rewrite(Arena *arena, const HookClient *client, const HookCall *call, const char *command,
                  const char *question)
{
    json_t *input = json_copy(json_object_get(call->message, "tool_input"));
    put(input, "command", json_string(command));
    json_auto_t *answer =
        pack("{s{ss so ss* so*}}", "hookSpecificOutput", "hookEventName", client->event,
             equal(client->event, GEMINI_EVENT) ? "tool_input" : "updatedInput", input, "permissionDecision",
             question              ? "ask"
             : client->needs_allow ? "allow"
                                   : NULL,
             "permissionDecisionReason", question ? json_of_text(text_of(question)) : NULL);
    return json_line(arena, answer, NULL);
}
