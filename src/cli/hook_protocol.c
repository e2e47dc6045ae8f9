/* Codex runs the command if an answer has any key that it does not know, or says "ask". */
#include "cli/hook_protocol.h"

#include "base/path.h"

#define GEMINI_EVENT "BeforeTool"

static const HookClient CLIENTS[] = {
    {.name = "claude-code",
     .event = "PreToolUse",
     .shell_tools = "Bash Monitor",
     .other_tools = "mcp__jailexec__execute_os_command",
     .project_variable = "CLAUDE_PROJECT_DIR",
     .settings = ".claude .claude/settings.json .claude/settings.local.json .mcp.json",
     .home_settings = ".claude.json",
     .user_variable = "CLAUDE_CONFIG_DIR",
     .user_settings = ". settings.json",
     .programs = "jailexec",
     .has_worktrees = true,
     .has_line_rules = true,
     .follows_cd = true,
     .takes_timeout = true,
     .can_ask = true},
    {.name = "codex",
     .event = "PreToolUse",
     .shell_tools = "Bash",
     .other_tools = "apply_patch mcp__jailexec__execute_os_command",
     .settings = ".codex .codex/config.toml .codex/hooks.json .codex/rules",
     .user_variable = "CODEX_HOME",
     .user_settings = ". config.toml hooks.json rules",
     .programs = "jailexec",
     .hides_duration = true,
     .needs_allow = true},
    {.name = "gemini",
     .event = GEMINI_EVENT,
     .shell_tools = "run_shell_command",
     .other_tools = "mcp_jailexec_execute_os_command",
     .project_variable = "GEMINI_PROJECT_DIR",
     .settings = ".gemini .gemini/settings.json .gemini/policies .gemini/.env .env",
     .user_variable = "GEMINI_CLI_HOME",
     .user_settings = ".gemini .gemini/settings.json .gemini/policies .gemini/.env .env",
     .programs = "jailexec bash",
     .wraps_unquoted = true},
};

const HookClient *hook_client(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(CLIENTS); index++)
        if (strcasecmp(name, CLIENTS[index].name) == 0)
            return &CLIENTS[index];
    return NULL;
}

static bool carries_command(const json_t *arguments)
{
    return json_object_get(arguments, "command") || json_object_get(arguments, "cmd");
}

static Duration duration_of(const HookClient *client, const char *tool, const json_t *arguments)
{
    if (client->hides_duration)
        return DURATION_UNKNOWN;
    return equal(tool, "Monitor") || json_is_true(json_object_get(arguments, "run_in_background")) ||
                   json_is_true(json_object_get(arguments, "is_background")) ||
                   (client->takes_timeout && json_number_value(json_object_get(arguments, "timeout")) > 0)
               ? DURATION_LONG
               : DURATION_USUAL;
}

bool read_hook_call(Arena *arena, const HookClient *client, Text input, HookCall *call, Error *error)
{
    json_error_t problem;
    input = text_without_bom(input);
    *call = (HookCall){json_read(input, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &problem)};
    const json_t *arguments = json_object_get(call->message, "tool_input");
    const char *tool = string_in(call->message, "tool_name");
    const char *event = string_in(call->message, "hook_event_name");
    const char *here = path_real(arena, ".");
    if (!call->message)
        return fail(error, "the hook's input is not JSON: %s", problem.text);
    const char *conversation = string_in(call->message, "session_id");
    call->conversation = *conversation ? conversation : NULL;
    call->ends_conversation = equal(event, "SessionEnd");
    call->duration = duration_of(client, tool, arguments);
    if (call->ends_conversation)
        return true;
    if (!*tool || (*event && !equal(event, client->event)))
        return fail(error, "the hook's input is not that of %s's event %s", client->name, client->event);
    if (equal(tool, "Write") && *string_in(arguments, "file_path") == '/')
        call->written = path_resolve(arena, "/", string_in(arguments, "file_path"));
    if (!is_word_in(tool, client->shell_tools))
        return !carries_command(arguments) || is_word_in(tool, client->other_tools) ||
               fail(error, "the tool %.100s carries a command that jailexec cannot put in a jail; use the shell tool",
                    tool);
    /* Monitor can watch a WebSocket instead. */
    if (equal(tool, "Monitor") && json_object_get(arguments, "ws") && !carries_command(arguments))
        return true;
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    const json_t *command = json_object_get(arguments, "command");
    call->command = json_string_value(command);
    if (call->command && strlen(call->command) != json_string_length(command))
        return fail(error, "the command holds a NUL character");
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

Text hook_note(Arena *arena, const HookClient *client, const char *note)
{
    json_auto_t *answer = pack("{s{ss so}}", "hookSpecificOutput", "hookEventName", client->event, "additionalContext",
                               json_of_text(text_of(note)));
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
