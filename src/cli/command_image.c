#include "audit/record/image.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "session/live/client.h"
#include "store/image/import.h"
#include "store/image/layout.h"
#include "store/image/limits.h"
#include "store/image/skopeo.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const char *state;
    StringList operands; /* after the action */
    double patience;
    bool wants_table;
    ImageStore store;
    ImageImport import;
    ImageReport report;
    Sink out;
    Error error;
} Invocation;

static bool open_store(Invocation *call, bool creates)
{
    return image_store_open(call->arena, call->state, creates, &call->store, &call->error);
}

static bool begin_import(Invocation *call, const char *name)
{
    call->import.store = &call->store;
    call->import.name = name;
    return image_name_is_valid(name, &call->error) && open_store(call, true);
}

static bool print_import(Invocation *call)
{
    uint64_t left_out = call->import.left_out;
    call->report.name = call->import.name;
    call->report.about = &call->import.about;
    if (left_out)
        call->report.warning = arena_format(call->arena, "left out %" PRIu64 " %s", left_out,
                                            left_out == 1 ? "device or socket" : "devices or sockets");
    if (call->import.edited.count) {
        const char *warning = arena_format(
            call->arena,
            "the image has %s, which jailexec provided and root then changed, so your own settings may be in it; "
            "look before you share it, or prepare the sandbox with --caller-settings no",
            list_join(call->arena, call->import.edited, ", "));
        warn_user("warning: %s", warning);
        call->report.warning = left_out ? arena_format(call->arena, "%s; %s", call->report.warning, warning) : warning;
    }
    sink_add(&call->out, image_record(call->arena, &call->report));
    return true;
}

static bool import(Invocation *call)
{
    const char *source = call->operands.count > 1 ? call->operands.items[1] : "-";
    return begin_import(call, call->operands.items[0]) &&
           image_import(&call->import, equal(source, "-") ? NULL : source, &call->error) && print_import(call);
}

static bool pull(Invocation *call)
{
    const char *reference = call->operands.items[0];
    reference += starts_with(reference, SKOPEO_TRANSPORT) ? strlen(SKOPEO_TRANSPORT) : 0;
    return begin_import(call, call->operands.count > 1 ? call->operands.items[1] : reference) &&
           image_pull(&call->import, reference, &call->error) && print_import(call);
}

static bool commit(Invocation *call)
{
    SandboxRequest request = {call->state, call->operands.items[0], .cancellation = -1, .patience = call->patience,
                              .joins_session = true};
    call->report.sandbox = request.name;
    return sandbox_name_is_valid(request.name, &call->error) && begin_import(call, call->operands.items[1]) &&
           image_commit(&call->import, &request, &call->error) && print_import(call);
}

static bool list(Invocation *call)
{
    static const Column columns[] = {{"NAME", "name"},
                                     {"DIGEST", "digest", CELL_DIGEST},
                                     {"LAYERS", "layers"},
                                     {"SIZE", "bytes", CELL_BYTES},
                                     {"CREATED", "created", CELL_TIME},
                                     {"BUSY", "busy"},
                                     {0}};
    Builder records = {.arena = call->arena};
    if (!open_store(call, false))
        return false;
    StringList names = image_names(&call->store);
    FOR_EACH (name, names) {
        ImageAbout about;
        Error problem;
        ImageReport report = {*name, call->report.action};
        if (image_describe(&call->store, *name, &about, &report.is_in_use, &problem))
            report.about = &about;
        else if (problem.code == ERROR_ABSENT)
            continue;
        else
            report.warning = problem.message;
        builder_add(&records, image_record(call->arena, &report));
    }
    sink_add(&call->out, format_records(call->arena, builder_text(&records), call->wants_table ? columns : NULL));
    return true;
}

/* One that cannot be dropped does not keep the others. The last failure is the command's. */
static bool drop(Invocation *call)
{
    bool has_failed = false;
    if (!open_store(call, false))
        return false;
    FOR_EACH (name, call->operands) {
        Error problem;
        if (image_name_is_valid(*name, &problem) && image_drop(&call->store, *name, &problem)) {
            sink_add(&call->out, image_record(call->arena, &(ImageReport){*name, call->report.action}));
            continue;
        }
        if (has_failed)
            warn_user("%s", call->error.message);
        call->error = problem;
        has_failed = true;
    }
    return !has_failed;
}

static bool read_settings(Invocation *call, const Options *options)
{
    FOR_EACH (flag, options->run.sources.flags) {
        if (flag->field == field_of_flag("timeout") && !parse_duration(flag->value, &call->patience))
            return fail(&call->error, "--timeout: '%.100s' is not a time, such as 30s", flag->value);
        if (flag->field == field_of_flag("disk") && !parse_size(flag->value, &call->import.bytes_max))
            return fail(&call->error, "--disk: '%.100s' is not a size, such as 100g", flag->value);
    }
    return true;
}

static bool dispatch(Invocation *call, const Options *options, StringList words)
{
    static const struct {
        const char *name;
        bool (*run)(Invocation *call);
        size_t least, most; /* words */
    } actions[] = {{"import", import, 2, 3},
                   {"pull", pull, 2, 3},
                   {"commit", commit, 3, 3},
                   {"list", list, 1, 1},
                   {"drop", drop, 2, SIZE_MAX}};
    if (!call->state)
        return fail(&call->error, "there is no state folder; set HOME, or name one with --state");
    for (size_t index = 0; words.count && index < COUNT_OF(actions); index++) {
        if (!equal(words.items[0], actions[index].name) || words.count < actions[index].least ||
            words.count > actions[index].most)
            continue;
        call->report.action = actions[index].name;
        call->operands = list_from(words, 1);
        return has_no_foreign_option(options, actions[index].run == list ? "--format" : "", &call->error) &&
               choose_format(options, &call->wants_table, &call->error) && read_settings(call, options) &&
               actions[index].run(call);
    }
    return fail(&call->error, "write 'jailexec image' and then: import NAME [SOURCE]; pull REFERENCE [NAME]; commit "
                              "SANDBOX NAME; list; or drop NAME...");
}

int command_image(Arena *arena, Options *options)
{
    Invocation call = {arena,
                       state_folder(arena, options->run.state),
                       .patience = INFINITY,
                       .store.folder = -1,
                       .import.bytes_max = IMAGE_BYTES_DEFAULT,
                       .out = {.fd = STDOUT_FILENO}};
    StringList words = list_from(options->operands, 0);
    list_extend(arena, &words, options->after_separator);
    bool succeeded = dispatch(&call, options, words);
    image_store_close(&call.store);
    return finish_command(&call.out, succeeded, &call.error);
}
