/*
 * A source of an image, from its bytes to its tree, in a temporary folder. The first byte says how the rest is taken.
 * As a tar's checksums would stop nearly every change, most choices write the tar here, from lines of text.
 */
#include "fuzz.h"

#include "base/fd.h"
#include "base/tree.h"
#include "store/image/assemble.h"
#include "store/image/digest.h"
#include "store/image/layout.h"
#include "store/image/unpack.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BYTES_MAX = 1 << 20, BLOCK = 512, FIELD_MAX = 100, SUM_AT = 148, SUM_BYTES = 8 };
enum { AS_IT_IS, ONE_TAR, TWO_LAYERS, DOCUMENTS, FORM_COUNT };

static void add_member(Builder *tar, char type, const char *name, const char *target, Text content)
{
    static const char zeros[BLOCK];
    char header[BLOCK] = "";
    unsigned sum = 0;
    (void)snprintf(header, FIELD_MAX, "%s", name);
    (void)snprintf(header + FIELD_MAX, BLOCK - FIELD_MAX, "%07o %07o %07o %011zo %011o %*s%c%.99s",
                   strlen(name) % 3 ? 06755U : 0U, 0U, 0U, content.length, 0U, SUM_BYTES, "", type, target);
    for (size_t index = 0; index < BLOCK; index++)
        sum += (unsigned char)header[index];
    (void)snprintf(header + SUM_AT, SUM_BYTES, "%06o", sum);
    builder_add(tar, (Text){header, BLOCK});
    builder_add(tar, content);
    builder_add(tar, (Text){zeros, -content.length % BLOCK});
}

/* Each line up to an empty one has a tar's letter for the type, a name, a space, and the target or the content. */
static Text take_tar(Arena *arena, Text *input)
{
    Builder tar = {.arena = arena};
    for (Text line; input->length && (line = text_take_line(input)).length;) {
        const char *name = text_copy(arena, text_after(line, 1));
        const char *rest = strchr(name, ' ') ? strchr(name, ' ') + 1 : "";
        bool is_link = is_one_of(*line.start, "12");
        add_member(&tar, *line.start, arena_copy(arena, name, strcspn(name, " ")), is_link ? rest : "",
                   text_of(is_link ? "" : rest));
    }
    return builder_text(&tar);
}

static void add_file(Builder *tar, const char *name, Text content)
{
    add_member(tar, '0', name, "", content);
}

static Text take_two_layers(Arena *arena, Text *input)
{
    Builder tar = {.arena = arena};
    Text lower = take_tar(arena, input);
    Text upper = take_tar(arena, input);
    add_file(&tar, "lower", lower);
    add_file(&tar, "upper", upper);
    add_file(&tar, "config",
             text_of(arena_format(arena, "{\"rootfs\": {\"diff_ids\": [\"%s\", \"%s\"]}}", digest_of_text(arena, lower),
                                  digest_of_text(arena, upper))));
    add_file(&tar, "manifest.json", text_of("[{\"Config\": \"config\", \"Layers\": [\"lower\", \"upper\"]}]"));
    return builder_text(&tar);
}

/* Each line is a blob, in which '@' stands for the digest of the one before. The last is the index. */
static Text take_documents(Arena *arena, Text *input)
{
    Builder tar = {.arena = arena};
    const char *digest = "";
    add_file(&tar, "oci-layout", text_of(""));
    while (input->length) {
        Text blob = text_of(list_join(arena, list_split(arena, text_copy(arena, text_take_line(input)), "@"), digest));
        digest = digest_of_text(arena, blob);
        add_file(&tar, input->length ? arena_format(arena, "blobs/sha256/%s", digest_digits(digest)) : "index.json",
                 blob);
    }
    return builder_text(&tar);
}

static TreeStep check_entry(const TreeEntry *entry, void *context)
{
    mode_t mode = entry->status.st_mode;
    (void)context;
    REQUIRE((S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode)) && !(mode & (S_ISUID | S_ISGID)));
    return TREE_ENTER;
}

void fuzz(Arena *arena, Text input)
{
    static Text (*const writers[FORM_COUNT])(Arena *, Text *) = {
        [ONE_TAR] = take_tar, [TWO_LAYERS] = take_two_layers, [DOCUMENTS] = take_documents};
    size_t form = take_choice(&input, FORM_COUNT);
    const char *path = mkdtemp(arena_string(arena, "/tmp/jailexec-fuzz-XXXXXX"));
    REQUIRE(path);
    SCOPED_FD top = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SCOPED_FD source = memfd_create("source", MFD_CLOEXEC);
    REQUIRE(mkdirat(top, STORE_LAYERS, 0700) == 0 && mkdirat(top, "new", 0700) == 0 &&
            mkdirat(top, "image", 0700) == 0);
    REQUIRE(write_all(source, form == AS_IT_IS ? input : writers[form](arena, &input)) &&
            lseek(source, 0, SEEK_SET) == 0);

    Unpacking unpacking = {SOURCE_STREAM, source, "", arena_format(arena, "%s/new", path), .bytes_max = BYTES_MAX};
    Error error;
    if (unpack_source(arena, &unpacking, &error) &&
        assemble_layers(arena, &(Assembly){path, "new", "image", unpacking.about.layers, BYTES_MAX}, &error)) {
        ImageAbout stored;
        REQUIRE(about_write(top, &unpacking.about) && about_read(arena, top, &stored));
        REQUIRE(stored.environment.count == unpacking.about.environment.count && unlinkat(top, "about", 0) == 0);
    }
    REQUIRE(tree_walk(top, check_entry, NULL));
    REQUIRE(folder_names(arena, path).count == 3 &&
            folder_names(arena, arena_format(arena, "%s/image", path)).count <= 1);
    REQUIRE(tree_empty(top) && rmdir(path) == 0);
}
