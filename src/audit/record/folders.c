#include "audit/record/folders.h"

#include <stdlib.h>

enum { GROUPS_MAX = 40, LOOSE_FILES_MAX = 10 };

/* A range of the sorted paths. They share their first `prefix` bytes. */
typedef struct {
    const ChangedPath *first;
    size_t count;
    size_t prefix;
    enum { GROUP_FOLDER, GROUP_CLOSED_FOLDER, GROUP_LOOSE_FILES, GROUP_FILE } kind;
} Group;

typedef LIST_OF(Group) GroupList;

/* In each folder the files come first, so that they are one range. */
static int compare_paths(const void *one, const void *other)
{
    const char *left = ((const ChangedPath *)one)->path;
    const char *right = ((const ChangedPath *)other)->path;
    size_t same = 0;
    while (left[same] && left[same] == right[same])
        same++;
    int depth = (strchr(left + same, '/') != NULL) - (strchr(right + same, '/') != NULL);
    return depth ? depth : strcmp(left + same, right + same);
}

/* It stops early, once they are too many. */
static GroupList parts_of(Arena *arena, Group folder)
{
    GroupList parts = {0};
    const ChangedPath *at = folder.first;
    const ChangedPath *end = at + folder.count;
    while (at < end && !strchr(at->path + folder.prefix, '/'))
        at++;
    if (at - folder.first > LOOSE_FILES_MAX)
        LIST_ADD(arena, &parts, (Group){folder.first, (size_t)(at - folder.first), folder.prefix, GROUP_LOOSE_FILES});
    else
        for (const ChangedPath *file = folder.first; file < at; file++)
            LIST_ADD(arena, &parts, (Group){file, 1, strlen(file->path), GROUP_FILE});
    while (at < end && parts.count <= GROUPS_MAX) {
        Group part = {at, 0, folder.prefix + strcspn(at->path + folder.prefix, "/") + 1, GROUP_FOLDER};
        for (; at < end && strncmp(at->path, part.first->path, part.prefix) == 0; at++)
            part.count++;
        LIST_ADD(arena, &parts, part);
    }
    return parts;
}

/* Below the top level, many changes of one kind are most often a package or a build, and their count says all. */
static bool is_worth_opening(const Group *folder)
{
    if (folder->count <= LOOSE_FILES_MAX || folder->prefix <= strcspn(folder->first->path, "/") + 1)
        return true;
    for (size_t index = 1; index < folder->count; index++)
        if (!equal(folder->first[index].change, folder->first->change))
            return true;
    return false;
}

static Group *smallest_folder(GroupList groups)
{
    Group *smallest = NULL;
    FOR_EACH (group, groups)
        if (group->kind == GROUP_FOLDER && (!smallest || group->count < smallest->count))
            smallest = group;
    return smallest;
}

static int compare_groups(const void *one, const void *other)
{
    return ((const Group *)one)->first < ((const Group *)other)->first ? -1 : one != other;
}

static json_t *describe_group(Arena *arena, const Group *group)
{
    json_t *entry = json_object();
    const char *path = group->prefix ? arena_copy(arena, group->first->path, group->prefix) : "./";
    put_string(entry, "path", arena_format(arena, "%s%s", path, group->kind == GROUP_LOOSE_FILES ? "*" : ""));
    for (const ChangedPath *each = group->first; each < group->first + group->count; each++)
        put_count(entry, each->change, (size_t)json_integer_value(json_object_get(entry, each->change)) + 1);
    return entry;
}

json_t *count_by_folder(ChangedPaths paths)
{
    SCOPED_ARENA arena = {0};
    GroupList groups = {0};
    json_t *entries = json_array();
    if (!paths.count)
        return entries;
    qsort(paths.items, paths.count, sizeof *paths.items, compare_paths);
    LIST_ADD(&arena, &groups, (Group){paths.items, paths.count, 0, GROUP_FOLDER});
    for (Group *folder; (folder = smallest_folder(groups));) {
        GroupList parts = parts_of(&arena, *folder);
        folder->kind = GROUP_CLOSED_FOLDER;
        if (!is_worth_opening(folder) || groups.count - 1 + parts.count > GROUPS_MAX)
            continue;
        *folder = groups.items[--groups.count];
        FOR_EACH (part, parts)
            LIST_ADD(&arena, &groups, *part);
    }
    qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    FOR_EACH (group, groups)
        append(entries, describe_group(&arena, group));
    return entries;
}
