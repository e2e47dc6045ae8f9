#include "store/files.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/relocation.h"
#include "base/units.h"
#include "store/git/index.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The largest message lists a sandbox's changes. */
#define MESSAGE_BYTES_MAX (512 * MIB)
#define SETTINGS_BYTES_MAX MIB
enum { NOBODY = 65534 };

/* All that the role learns of the caller's environment: where git's own settings are. */
static const char *const VARIABLES[] = {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"};
static_assert(COUNT_OF(VARIABLES) == COUNT_OF((FilesSetup){0}.values), "a value for each");

void code_nothing(Codec *codec, void *call)
{
    (void)codec;
    (void)call;
}

/* Whether the path has only names between its slashes, and no "." or "..". */
static bool is_plain_path(const char *path)
{
    for (size_t length = 0;; path += length + 1) {
        length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") >= length)
            return false;
        if (!path[length])
            return true;
    }
}

static void code_file_change(Codec *codec, FileChange *change)
{
    code_string(codec, &change->path);
    code_require(codec, !codec->is_reading || is_plain_path(change->path));
    CODE_INTEGER(codec, change->before);
    CODE_INTEGER(codec, change->after);
}

void code_file_changes(Codec *codec, FileChanges *changes)
{
    CODE_LIST(codec, *changes, code_file_change);
}

void code_paths_within(Codec *codec, StringList *paths, const char *folder)
{
    code_strings(codec, paths);
    FOR_EACH (path, *paths)
        code_require(codec,
                     !codec->is_reading || (**path == '/' && is_plain_path(*path + 1) && path_within(*path, folder)));
}

void code_files_setup(Codec *codec, void *value)
{
    FilesSetup *setup = value;
    code_reach(codec, &setup->start.reach);
    code_bool(codec, &setup->start.is_orphan);
    code_bool(codec, &setup->start.unpacks);
    for (size_t index = 0; index < COUNT_OF(VARIABLES); index++)
        code_optional_string(codec, &setup->values[index]);
}

void code_files_order(Codec *codec, void *value)
{
    FilesOrder *order = value;
    CODE_INTEGER(codec, order->job);
    code_require(codec, order->job < (size_t)(FILES_JOBS_END - FILES_JOBS));
    if (codec->is_faulty)
        return;
    if (codec->is_reading)
        order->call = arena_alloc(codec->written.arena, 1, FILES_JOBS[order->job]->size);
    FILES_JOBS[order->job]->code_arguments(codec, order->call);
}

void code_descriptor(Codec *codec, void *fd)
{
    code_fd(codec, fd);
}

static void code_answer(Codec *codec, void *answer)
{
    code_bool(codec, answer);
}

void code_files_message(Codec *codec, void *value)
{
    FilesMessage *message = value;
    CODE_ENUM(codec, message->kind, FILES_WANTS_LEASE);
    if (message->kind == FILES_WANTS_LEASE)
        code_fd(codec, &message->file);
    else if (message->kind != FILES_DONE)
        code_text(codec, &message->text);
    if (message->kind != FILES_DONE)
        return;
    code_bool(codec, &message->has_succeeded);
    if (!message->has_succeeded)
        code_error(codec, &message->error);
    if (message->job)
        message->job->code_results(codec, message->call);
}

/* In the role. */

static const Channel *front;
static void (*finish_alone)(Arena *arena);

static bool send_to_front(FilesMessage message)
{
    return front && channel_send(front, code_files_message, &message);
}

/* A failure is ignored, because a cleaner must go on after the front has died. */
static void forward_warning(const char *line)
{
    (void)send_to_front((FilesMessage){FILES_WARNING, text_of(line)});
}

bool files_print(Text bytes)
{
    return send_to_front((FilesMessage){FILES_OUTPUT, bytes});
}

int files_open_gits(const char *path)
{
    SCOPED_ARENA arena = {0};
    int file = -1;
    bool is_answered = send_to_front((FilesMessage){FILES_WANTS_FILE, text_of(path)}) &&
                       channel_receive(front, &arena, code_descriptor, &file);
    errno = EACCES;
    return is_answered ? file : -1;
}

/*
 * The kernel gives a read lease only on a file that nobody has open for writing. Only the file's owner or the host's
 * root may ask for a lease, so on EACCES the front asks. If someone opens the file meanwhile we get SIGIO, which is
 * blocked.
 */
bool files_has_writer(int file)
{
    SCOPED_ARENA arena = {0};
    bool has_writer = false;
    if (fcntl(file, F_SETLEASE, F_RDLCK) == 0)
        return false;
    return errno == EAGAIN || (errno == EACCES && send_to_front((FilesMessage){FILES_WANTS_LEASE, .file = file}) &&
                               channel_receive(front, &arena, code_answer, &has_writer) && has_writer);
}

void files_on_front_gone(void (*finish)(Arena *arena))
{
    finish_alone = finish;
}

/*
 * A cleaner must survive an agent's client, which ends a command by killing its process group, or all its descendants.
 */
static bool leave_the_front(bool becomes_orphan)
{
    pid_t child = setpgid(0, 0) != 0 ? -1 : becomes_orphan ? fork() : 0;
    if (child > 0)
        _exit(EXIT_SUCCESS);
    return child == 0;
}

static bool prepare(const FilesSetup *setup, RoleFilter filter)
{
    for (size_t index = 0; index < COUNT_OF(VARIABLES); index++)
        if (setup->values[index] && setenv(VARIABLES[index], setup->values[index], true) != 0)
            return false;
    return (!setup->start.unpacks || relocate_openssl()) &&
           (filter != FILTER_CLEANER || leave_the_front(setup->start.is_orphan));
}

static bool serve_order(Arena *lasting)
{
    SCOPED_ARENA passing = {0};
    FilesOrder order = {0};
    if (!channel_receive(front, &passing, code_files_order, &order))
        return false;
    FilesMessage done = {FILES_DONE, .job = FILES_JOBS[order.job], .call = order.call};
    if (!done.job->is_repeated)
        arena_adopt(lasting, &passing);
    done.has_succeeded = done.job->run(done.job->is_repeated ? &passing : lasting, order.call, &done.error);
    return channel_send(front, code_files_message, &done);
}

static int serve(const Channel *channel, RoleFilter filter)
{
    static Arena arena;
    FilesSetup setup = {0};
    FilesMessage ready = {FILES_DONE};
    front = channel;
    redirect_warnings(forward_warning);
    if (!channel_receive(front, &arena, code_files_setup, &setup))
        return EXIT_FAILURE;
    ready.has_succeeded = (prepare(&setup, filter) || fail_errno(&ready.error, "cannot prepare the work on files")) &&
                          reach_enter(&arena, &setup.start.reach, &ready.error) &&
                          role_enter_filter(front, setup.start.unpacks ? FILTER_UNPACKER : filter, &ready.error);
    if (!channel_send(front, code_files_message, &ready) || !ready.has_succeeded)
        return EXIT_FAILURE;
    while (serve_order(&arena))
        continue;
    if (finish_alone)
        finish_alone(&arena);
    return EXIT_SUCCESS;
}

static int serve_files(const Channel *channel)
{
    return serve(channel, FILTER_FILES);
}

static int serve_as_cleaner(const Channel *channel)
{
    return serve(channel, FILTER_CLEANER);
}

const Role FILES_ROLE = {"jailexec-files", serve_files, MESSAGE_BYTES_MAX};
const Role CLEANER_ROLE = {"jailexec-clean", serve_as_cleaner, MESSAGE_BYTES_MAX};

/* In the front. */

/* An included settings file can have any name. If it has none of these sections, the guards do not need to read it. */
static bool could_be_git_settings(int file)
{
    static const char *const marks[] = {"[include", "[core",      "[remote",     "[branch",
                                        "[url",     "[submodule", "[extensions", "gitdir: "};
    SCOPED_ARENA arena = {0};
    Text content;
    if (!read_all(&arena, file, SETTINGS_BYTES_MAX, &content) || lseek(file, 0, SEEK_SET) != 0)
        return false;
    for (size_t index = 0; index < COUNT_OF(marks); index++)
        if (strcasestr(content.start, marks[index]))
            return true;
    return false;
}

/* The role gets a copy in memory, as the file's own descriptor would allow fchmod. */
static int copy_if_gits(const char *path)
{
    struct stat status;
    SCOPED_FD entry = open_deep(AT_FDCWD, path, O_PATH);
    if (entry < 0 || fstat(entry, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        (uint64_t)status.st_size > GIT_INDEX_BYTES_MAX)
        return -1;
    SCOPED_FD file = open(fd_path(entry).path, O_RDONLY | O_CLOEXEC);
    bool is_gits = is_word_in(path_name(path), ".git .gitignore HEAD commondir gitdir exclude index") ||
                   starts_with(path_name(path), "sharedindex.") || could_be_git_settings(file);
    SCOPED_FD copy = is_gits ? memfd_create("git", MFD_CLOEXEC) : -1;
    return copy >= 0 && sendfile(copy, file, NULL, (size_t)status.st_size) >= 0 && lseek(copy, 0, SEEK_SET) == 0
               ? fd_take(&copy)
               : -1;
}

static bool take_request(const Files *files, const FilesMessage *message)
{
    if (message->kind == FILES_WARNING) {
        warn_user("%s", message->text.start);
        return true;
    }
    errno = EBADMSG;
    if (message->kind == FILES_OUTPUT)
        return files->print && files->print(files->context, message->text);
    if (message->kind == FILES_WANTS_LEASE) {
        /* Unlike SIGIO, this signal does nothing if someone opens the file while we hold the lease. */
        SCOPED_FD leased = message->file;
        bool has_writer =
            fcntl(leased, F_SETSIG, SIGURG) == 0 && fcntl(leased, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
        return channel_send(&files->process.channel, code_answer, &has_writer);
    }
    SCOPED_FD file = files->may_read_git ? copy_if_gits(message->text.start) : -1;
    return channel_send(&files->process.channel, code_descriptor, &file);
}

static bool lose(Files *files, Error *error)
{
    (void)role_lost("process that works on files", error);
    files_stop(files);
    return false;
}

/* A job has no time limit, because it depends on the files. The channel's timeout starts when a message begins. */
static bool await_results(Files *files, const FilesJob *job, Arena *arena, void *call, Error *error)
{
    const Channel *channel = &files->process.channel;
    for (;;) {
        Arena received = {0};
        FilesMessage message = {.job = job};
        if (job)
            message.call = memcpy(arena_alloc(&received, 1, job->size), call, job->size);
        bool is_whole =
            channel_has_message(channel, INFINITY) && channel_receive(channel, &received, code_files_message, &message);
        if (is_whole && message.kind == FILES_DONE) {
            if (job)
                memcpy(call, message.call, job->size);
            if (!message.has_succeeded)
                *error = message.error;
            arena_adopt(arena, &received);
            return message.has_succeeded;
        }
        is_whole = is_whole && take_request(files, &message);
        int cause = errno;
        arena_free(&received);
        errno = cause;
        if (!is_whole)
            return lose(files, error);
    }
}

static bool lacks_namespaces;
static RoleProcess ahead;
static pid_t aheads_parent; /* a worker that we fork does not inherit the process */

static bool is_ahead(void)
{
    return ahead.id && aheads_parent == getpid();
}

/* If this fails, files_start tries again and says why. */
void files_start_ahead(void)
{
    if (is_ahead() || lacks_namespaces)
        return;
    ahead = (RoleProcess){0};
    aheads_parent = getpid();
    (void)role_start(&FILES_ROLE, CLONE_NEWUSER, &ahead);
}

void files_stop_ahead(void)
{
    if (is_ahead())
        (void)role_stop(&ahead);
}

static bool start_process(const FilesStart *start, RoleProcess *process)
{
    /* A process that was started ahead sends nothing unasked, so a readable channel means that it has died. */
    if (is_ahead() && channel_has_message(&ahead.channel, 0))
        files_stop_ahead();
    if (!is_ahead() || start->is_cleaner || !start->reach.has_namespaces)
        return role_start(start->is_cleaner ? &CLEANER_ROLE : &FILES_ROLE,
                          start->reach.has_namespaces ? CLONE_NEWUSER : 0, process);
    *process = ahead;
    ahead = (RoleProcess){0};
    return true;
}

static bool start_once(Files *files, const FilesSetup *setup, Error *error)
{
    SCOPED_ARENA arena = {0};
    const Reach *reach = &setup->start.reach;
    files->is_running = start_process(&setup->start, &files->process);
    if (!files->is_running || (reach->has_namespaces && !reach_map_ids(reach, files->process.id))) {
        bool is_denied = reach->has_namespaces && errno != EAGAIN && errno != ENOMEM && errno != EMFILE;
        return fail_as(error, is_denied ? ERROR_NO_NAMESPACES : ERROR_OTHER,
                       "cannot start the process that works on files: %m");
    }
    if (!channel_send(&files->process.channel, code_files_setup, setup))
        return lose(files, error);
    if (!await_results(files, NULL, &arena, NULL, error))
        return false;
    if (setup->start.is_orphan && await_child(files->process.id) >= 0)
        files->process.id = 0;
    return true;
}

bool files_start(Files *files, FilesStart start, Error *error)
{
    FilesSetup setup = {start};
    assert(!files->is_running && (start.is_cleaner || !start.is_orphan));
    for (size_t index = 0; index < COUNT_OF(VARIABLES); index++)
        setup.values[index] = start.reach.sees_names ? getenv(VARIABLES[index]) : NULL;
    reach_choose_user(&setup.start.reach, start.workspace);
    files->may_read_git = start.reach.sees_names;
    /*
     * No user namespace is used in two cases. Root that cannot map every id would lose its rights on other users'
     * files. The user nobody would take other users' files for its own, because every unmapped id shows as nobody.
     */
    setup.start.reach.has_namespaces =
        !lacks_namespaces && (setup.start.reach.user || (geteuid() != 0 && geteuid() != NOBODY && getegid() != NOBODY &&
                                                         !start.keeps_all_groups));
    bool was_ahead = is_ahead();
    if (start_once(files, &setup, error))
        return true;
    files_stop(files);
    /* A process that was started ahead may have been killed too recently to look dead, so try a new one. */
    if (was_ahead && !is_ahead())
        return files_start(files, start, error);
    if (!setup.start.reach.has_namespaces || error->code != ERROR_NO_NAMESPACES)
        return false;
    lacks_namespaces = true;
    return files_start(files, start, error);
}

bool files_call(Files *files, const FilesJob *job, Arena *arena, void *call, Error *error)
{
    FilesOrder order = {0, call};
    while (FILES_JOBS[order.job] != job)
        order.job++;
    errno = EPIPE;
    return files->is_running && channel_send(&files->process.channel, code_files_order, &order)
               ? await_results(files, job, arena, call, error)
               : lose(files, error);
}

/* If the shutdown fails, files_stop still ends the process. */
void files_dismiss(const Files *files)
{
    if (files->is_running)
        (void)shutdown(files->process.channel.socket, SHUT_RDWR);
}

void files_stop(Files *files)
{
    if (!files->is_running)
        return;
    (void)role_stop(&files->process);
    fd_close(&files->process.channel.socket);
    files->is_running = false;
}
