#include "workspace/patch.h"

#include "workspace/entry.h"

typedef struct {
    unsigned mode; /* git's; 0 if it is absent */
    Text content;
} Version;

static const char *quoted(Arena *arena, const char *side, const char *path)
{
    Builder name = {.arena = arena};
    bool is_plain = true;
    builder_format(&name, "\"%s/", side);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool is_special = *at < ' ' || *at > '~' || *at == '"' || *at == '\\';
        builder_format(&name, is_special ? "\\%03o" : "%c", *at);
        is_plain = is_plain && !is_special && *at != ' ';
    }
    builder_add_char(&name, '"');
    return is_plain ? arena_format(arena, "%s/%s", side, path) : name.bytes;
}

static void add_file(Builder *patch, const char *path, Version before, Version after)
{
    const char *old_name = quoted(patch->arena, "a", path);
    const char *new_name = quoted(patch->arena, "b", path);
    bool is_same = before.content.length == after.content.length &&
                   memcmp(before.content.start, after.content.start, after.content.length) == 0;
    if (is_same && before.mode == after.mode)
        return;
    builder_format(patch, "diff --git %s %s\n", old_name, new_name);
    if (!before.mode)
        builder_format(patch, "new file mode %o\n", after.mode);
    else if (!after.mode)
        builder_format(patch, "deleted file mode %o\n", before.mode);
    else if (before.mode != after.mode)
        builder_format(patch, "old mode %o\nnew mode %o\n", before.mode, after.mode);
    if (is_same)
        return;
    builder_format(patch, "--- %s\n+++ %s\n", before.mode ? old_name : "/dev/null",
                   after.mode ? new_name : "/dev/null");
    add_hunks(patch, before.content, after.content);
}

static bool read_version(Arena *arena, int root, const char *path, mode_t mode, Version *version)
{
    *version = (Version){S_ISLNK(mode)    ? S_IFLNK
                         : !S_ISREG(mode) ? 0
                         : mode & S_IXUSR ? S_IFREG | 0755
                                          : S_IFREG | 0644,
                         text_of("")};
    return !version->mode || entry_content(arena, root, path, &version->content);
}

bool patch_add(Builder *patch, const Layer *layer, const FileChange *change, Error *error)
{
    Version absent = {0, text_of("")};
    Version before;
    Version after;
    if (!read_version(patch->arena, layer->workspace, change->path, change->before, &before) ||
        !read_version(patch->arena, layer->upper, change->path, change->after, &after))
        return fail_errno(error, "cannot read %s", change->path);
    if (before.mode && after.mode && (before.mode & S_IFMT) != (after.mode & S_IFMT)) {
        add_file(patch, change->path, before, absent);
        before = absent;
    }
    add_file(patch, change->path, before, after);
    return true;
}
