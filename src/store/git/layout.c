#include "store/git/layout.h"

#include "base/path.h"
#include "store/git/index.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

const char *git_work_tree(Arena *arena, const char *path, const char *top)
{
    for (const char *folder = path; !equal(folder, top) && !equal(folder, "/");) {
        folder = path_parent(arena, folder);
        if (access(path_resolve(arena, folder, ".git"), F_OK) == 0)
            return folder;
    }
    return NULL;
}

const char *git_pointer(const View *view, Arena *arena, const char *file)
{
    const char *label = equal(path_name(file), "commondir") ? "" : "gitdir: ";
    Text content;
    if (!view_read(view, arena, view_find(view, arena, "/", file).path, PATH_MAX, &content) ||
        !text_starts_with(content, label))
        return NULL;
    /* Git drops line ends alone: a space is part of the name. */
    while (content.length && is_one_of(text_end(content)[-1], "\r\n"))
        content.length--;
    return text_copy(arena, text_after(content, strlen(label)));
}

const char *git_folder(Arena *arena, const char *work_tree)
{
    const char *pointer = git_pointer(&HOST_VIEW, arena, path_resolve(arena, work_tree, ".git"));
    return view_resolve(&HOST_VIEW, arena, work_tree, pointer ? pointer : ".git").path;
}

const char *git_common_folder(Arena *arena, const char *work_tree)
{
    if (!git_pointer(&HOST_VIEW, arena, path_resolve(arena, work_tree, ".git")))
        return NULL;
    const char *own = git_folder(arena, work_tree);
    const char *common = git_pointer(&HOST_VIEW, arena, path_resolve(arena, own, "commondir"));
    return common ? path_resolve(arena, own, common) : own;
}

bool git_read_indexes(const View *view, Arena *arena, const char *folder, GitIndexes *indexes)
{
    StringList names = {0};
    size_t room = GIT_INDEX_BYTES_MAX;
    /* A folder that cannot be listed still gives up a file by its name. */
    if (!view_list(view, arena, folder, &names))
        LIST_ADD(arena, &names, "index");
    FOR_EACH (name, names) {
        Text index;
        if (!equal(*name, "index") && !starts_with(*name, "sharedindex."))
            continue;
        if (view_read(view, arena, view_resolve(view, arena, folder, *name).path, room, &index)) {
            LIST_ADD(arena, indexes, index);
            room -= index.length;
        } else if (errno == EFBIG) {
            return false;
        }
    }
    return true;
}

const char *git_ignore_line(Arena *arena, const char *work_tree, const char *path)
{
    Builder line = {.arena = arena};
    builder_add_char(&line, '/');
    for (const char *at = path_below(path, work_tree); *at; at++) {
        builder_add_string(&line, is_one_of(*at, "*?[\\ ") ? "\\" : "");
        builder_add_char(&line, (char)(is_one_of(*at, "\r\n") ? '?' : *at));
    }
    builder_add_char(&line, '\n');
    return line.bytes;
}
