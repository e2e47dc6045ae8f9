#include "session/live/upkeep.h"

void upkeep_before(Session *session, Arena *arena, Assignment *assignment)
{
    StringList *unsaid = &session->run->warnings;
    list_extend(arena, &assignment->warnings, *unsaid);
    unsaid->count = 0;
    workspace_refresh(&session->workspace, arena, &assignment->warnings);
}

void upkeep_put_back(Session *session, StringList warnings)
{
    Run *run = session->run;
    FOR_EACH (warning, warnings)
        if (!list_contains(run->warnings, *warning))
            LIST_ADD(run->arena, &run->warnings, arena_string(run->arena, *warning));
}

void upkeep_after(Session *session, Arena *arena, const News *end, Settlement *settlement)
{
    const char *folder = settlement->folder;
    workspace_note_changes(&session->workspace, end->files);
    if (session_find_folder(session, arena, folder))
        return;
    settlement->folder = session->first.folder;
    LIST_ADD(arena, &settlement->warnings,
             arena_format(arena, "the folder %s is gone, so the session is back in %s",
                          session_planned_path(session, arena, folder),
                          session_planned_path(session, arena, settlement->folder)));
}
