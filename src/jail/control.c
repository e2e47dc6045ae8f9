#include "jail/control.h"

static void code_mount(Codec *codec, Mount *mount)
{
    CODE_ENUM(codec, mount->kind, MOUNT_SOCKET);
    code_string(codec, &mount->target);
    code_optional_string(codec, &mount->source);
    code_text(codec, &mount->content);
    CODE_INTEGER(codec, mount->mode);
    code_bool(codec, &mount->writable);
    code_bool(codec, &mount->executable);
    code_bool(codec, &mount->as_owner);
    code_bool(codec, &mount->is_run_by_host);
    code_bool(codec, &mount->is_secret);
    code_bool(codec, &mount->inside_host);
    code_bool(codec, &mount->is_per_run);
    code_bool(codec, &mount->inside_image);
}

static void code_seed(Codec *codec, Seed *seed)
{
    code_string(codec, &seed->path);
    code_optional_string(codec, &seed->link);
    code_text(codec, &seed->content);
}

/* The rest stays in the front. */
static void code_lent_socket(Codec *codec, LentSocket *lent)
{
    code_string(codec, &lent->name);
    code_string(codec, &lent->path);
}

static void code_plan(Codec *codec, JailPlan *plan)
{
    CODE_ENUM(codec, plan->isolation, ISOLATION_NONE);
    CODE_LIST(codec, plan->mounts, code_mount);
    code_optional_string(codec, &plan->folder);
    code_optional_string(codec, &plan->start);
    code_optional_string(codec, &plan->image.root);
    code_bool(codec, &plan->is_root);
    code_bool(codec, &plan->has_system_layer);
    CODE_LIST(codec, plan->seeds, code_seed);
    code_optional_string(codec, &plan->scratch_folder);
    CODE_INTEGER(codec, plan->scratch_bytes);
    CODE_ENUM(codec, plan->network, NETWORK_PUBLIC);
    CODE_LIST(codec, plan->lent_sockets, code_lent_socket);
    code_bool(codec, &plan->is_session);
    code_bool(codec, &plan->has_relay);
    code_bool(codec, &plan->has_terminal);
    CODE_ENUM(codec, plan->watching, WATCH_NO_FILES);
    code_bool(codec, &plan->has_extra_calls);
    code_bool(codec, &plan->has_earlier_changes);
    code_bool(codec, &plan->lends_overlay);
    code_bool(codec, &plan->borrows_overlay);
    code_bool(codec, &plan->is_frame);
    CODE_INTEGER(codec, plan->cores);
    CODE_INTEGER(codec, plan->tasks);
    CODE_INTEGER(codec, plan->descriptors);
    code_amount(codec, &plan->cpu_seconds);
}

static void code_command(Codec *codec, Command *command)
{
    code_strings(codec, &command->argv);
    code_require(codec, command->argv.count);
    code_strings(codec, &command->environment);
    for (size_t stream = 0; stream < COUNT_OF(command->streams); stream++)
        code_fd(codec, &command->streams[stream]);
    code_amount(codec, &command->timeout);
    CODE_ENUM(codec, command->operation, FILE_LIST);
    code_optional_string(codec, &command->folder);
    code_bool(codec, &command->has_terminal);
    code_bool(codec, &command->has_umask);
    CODE_INTEGER(codec, command->umask);
    code_bool(codec, &command->has_driver);
    if (command->has_driver)
        code_fd(codec, &command->driver);
}

void code_jail_order(Codec *codec, void *value)
{
    JailOrder *order = value;
    CODE_ENUM(codec, order->kind, JAIL_KILL);
    if (order->kind == JAIL_OPEN || order->kind == JAIL_PLAN || order->kind == JAIL_MOUNT ||
        order->kind == JAIL_SOCKETS || order->kind == JAIL_ADMIT)
        code_fd(codec, &order->fd);
    if (order->kind == JAIL_OPEN) {
        CODE_INTEGER(codec, order->host.uid);
        CODE_INTEGER(codec, order->host.gid);
        code_bool(codec, &order->host.is_root);
    } else if (order->kind == JAIL_USER) {
        CODE_INTEGER(codec, order->user);
    } else if (order->kind == JAIL_PLAN) {
        code_plan(codec, &order->plan);
    } else if (order->kind == JAIL_RUN) {
        code_command(codec, &order->command);
    } else if (order->kind == JAIL_ADMIT) {
        CODE_ENUM(codec, order->watching, WATCH_NO_FILES);
    } else if (order->kind == JAIL_SIGNAL || order->kind == JAIL_KILL) {
        CODE_INTEGER(codec, order->number);
    }
}

void code_jail_event(Codec *codec, void *value)
{
    JailEvent *event = value;
    CODE_ENUM(codec, event->kind, JAIL_EMPTY);
    CODE_INTEGER(codec, event->number);
    for (size_t handle = 0; event->kind == JAIL_READY && handle < HANDLE_COUNT; handle++)
        code_fd(codec, &event->handles[handle]);
    code_bool(codec, &event->others_remain);
    code_amount(codec, &event->cpu_seconds);
    CODE_INTEGER(codec, event->largest_process_bytes);
    CODE_INTEGER(codec, event->written_bytes);
    code_error(codec, &event->error);
}

void code_socket_order(Codec *codec, void *value)
{
    SocketOrder *order = value;
    code_bool(codec, &order->is_v6);
    code_fd(codec, &order->socket);
}
