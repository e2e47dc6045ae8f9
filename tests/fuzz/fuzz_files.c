/* The messages between the front and the role "files": a job's arguments, and then whatever the role sends back. */
#include "fuzz.h"

#include "base/path.h"
#include "store/files.h"

static Codec reader(Arena *arena, Text bytes)
{
    return (Codec){.is_reading = true, .written = {.arena = arena}, .unread = bytes};
}

/* A path that is accepted names one place, below the folder that it starts from. */
static void check_paths(Arena *arena, Text input)
{
    FileChanges changes = {0};
    StringList paths = {0};
    Codec codec = reader(arena, input);
    code_file_changes(&codec, &changes);
    FOR_EACH (change, changes)
        REQUIRE(codec.is_faulty ||
                equal(path_resolve(arena, "/top", change->path), arena_format(arena, "/top/%s", change->path)));
    codec = reader(arena, input);
    code_paths_within(&codec, &paths, "/top");
    FOR_EACH (path, paths)
        REQUIRE(codec.is_faulty || path_within(path_resolve(arena, "/other", *path), "/top"));
}

void fuzz(Arena *arena, Text input)
{
    const FilesJob *job = FILES_JOBS[take_choice(&input, (size_t)(FILES_JOBS_END - FILES_JOBS))];
    FilesMessage message = {.job = job, .call = arena_alloc(arena, 1, job->size)};
    void *asked = arena_alloc(arena, 1, job->size);
    Codec codec = reader(arena, input);
    code_reach(&codec, &(Reach){0});
    check_paths(arena, input);

    codec = reader(arena, input);
    job->code_arguments(&codec, message.call);
    memcpy(asked, message.call, job->size);
    if (!codec_read(&codec, code_files_message, &message))
        return;
    /* What was accepted can be written, and is then accepted again. */
    Codec again = {.written = {.arena = arena}};
    code_files_message(&again, &message);
    codec = reader(arena, exact_copy(arena, builder_text(&again.written)));
    REQUIRE(codec_read(&codec, code_files_message, &(FilesMessage){.job = job, .call = asked}));
}
