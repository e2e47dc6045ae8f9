/* A jail as plain data. */
#pragma once

#include "model/image.h"
#include "policy/policy.h"

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

typedef enum {
    MOUNT_SYSTEM,  /* the host's `source`, which anyone may read */
    MOUNT_HOST,    /* the host's `source`, as the caller sees it */
    MOUNT_OVERLAY, /* the same, copy-on-write */
    MOUNT_COPY,    /* the same, as the private copy that is the scratch space's layer */
    MOUNT_SCRATCH, /* the folder `source` of the scratch space */
    MOUNT_DEVICE,  /* the host's device `source` */
    MOUNT_PROC,
    MOUNT_TERMINALS,
    MOUNT_FILE,   /* holds `content` */
    MOUNT_LINK,   /* leads to `source` */
    MOUNT_MASK,   /* makes what is there unreadable; passed over if nothing is */
    MOUNT_PIN,    /* makes what is there impossible to rename or delete, and read-only unless `writable` */
    MOUNT_SOCKET, /* marks the place of a lent socket, and leads nowhere by itself */
} MountKind;

typedef struct {
    MountKind kind;
    const char *target;
    const char *source;
    Text content;
    mode_t mode;  /* of a file, or of an overlay's top; the type of a system path */
    dev_t device; /* with the inode, tells whether a frame's source has been replaced */
    ino_t inode;
    bool writable;
    bool executable;
    bool as_owner;       /* for a root caller: the payload has the rights of the source's owner */
    bool is_run_by_host; /* a pin that --include-hooks would lift */
    bool is_secret;      /* a mask that --ro or --rw would lift */
    bool inside_host;    /* the target lies in a host folder, where no mount point may be made */
    bool is_per_run;     /* a file that covers what an earlier run as root has made of it */
    bool inside_image;   /* a mask over a part of the image */
} Mount;

typedef LIST_OF(Mount) MountList;

/* The mount that decides what lies at `path`, or NULL. */
const Mount *mount_around(MountList mounts, const char *path, bool counts_itself);
Mount system_mount(const char *target, const char *source, const struct stat *status);
bool mount_shows_host(const Mount *mount);
/* Whether a mount is at `folder` or below it. */
bool holds_mount(MountList mounts, const char *folder);

/* A Unix socket of the host that the payload may connect to. */
typedef struct {
    const char *name; /* absolute, with links left as they are */
    const char *path; /* the real one */
    dev_t device;
    ino_t inode;
    bool is_pinned; /* to that inode, as a payload could put another socket at its path */
} LentSocket;

typedef LIST_OF(LentSocket) LentSockets;

/* The scratch space's folders for the copy-on-write layer. */
#define SCRATCH_LAYER "layer"
#define SCRATCH_LAYER_WORK "work"
#define SCRATCH_CHANGES "changes" /* of a sandbox's earlier runs */

#define JAIL_FOLDER "/jailexec" /* holds our own files in the jail; see plan/layout.h */
#define GIT_SETTINGS "/etc/gitconfig"
#define SCRATCH_GIT_SETTINGS "gitconfig"
#define SCRATCH_HOME "home"
#define SCRATCH_SEEDS "seeds" /* lists those of the last run: each path, followed by a NUL */
/* The files of the caller's settings. Without namespaces they lie in the scratch space. */
#define SETTINGS_FOLDER JAIL_FOLDER "/settings"
#define SCRATCH_SETTINGS "settings"
/* It begins the names of the trust stores among them. */
#define CERTIFICATES_PREFIX "ca-"

/* A file or a link that the jail's home has when the payload starts. The payload may change it. */
typedef struct {
    const char *path; /* from the home */
    const char *link; /* where it leads; NULL for a file */
    Text content;
} Seed;

typedef LIST_OF(Seed) Seeds;

/* Without namespaces, it stands in for the folders of settings that are not shown. */
#define SCRATCH_EMPTY "empty"

/* Where the relay's two sockets are bound. The payload could not bind these ports, so they are in nobody's way. */
#define RELAY_ADDRESS "127.0.0.53"
enum { STUB_PORT = 53, RELAY_PORT = 54 };

typedef struct {
    uid_t uid;
    gid_t gid;
    bool is_root;     /* the caller is, so the ids above are borrowed */
    bool has_all_ids; /* we are not in a container that maps only some */
} HostIdentity;

/* The limit on open files that a payload starts with. */
enum { USUAL_DESCRIPTORS = 4096 };

/* How many commands and jobs a session has at once. */
enum { COMMANDS_MAX = 128 };

/* Which changes to files wait for the gate. An overlay needs its help with links and renames. */
typedef enum { WATCH_ALL_FILES, WATCH_MOVES, WATCH_NO_FILES } Watching;

typedef struct {
    Isolation isolation; /* never "auto" */
    MountList mounts;    /* a folder comes before what lies in it */
    const char *folder;  /* the workspace */
    const char *start;
    const char *home; /* these two stay in the front */
    const char *git_settings;
    SystemImage image;     /* it lies under the mounts; only its root leaves the front */
    bool is_root;          /* the payload is user 0, and may change the image */
    bool has_system_layer; /* the scratch space holds the changes to the image */
    Seeds seeds;
    StringList variables;       /* of the caller's settings; they stay in the front */
    StringList stand_ins;       /* NAME=STAND-IN for each credential; the same */
    const char *scratch_folder; /* on disk; NULL keeps the scratch space in memory */
    uint64_t scratch_bytes;     /* in a frame, 0 leaves the scratch space for later */
    NetworkMode network;
    LentSockets lent_sockets;
    bool is_session; /* it runs many commands at once; see jail/spawner.h */
    bool has_relay;
    bool has_terminal; /* which the payload gets in place of pipes */
    Watching watching;
    bool has_extra_calls;
    bool has_earlier_changes; /* which lie between the overlay's layer and the workspace */
    bool has_history;         /* of a repository outside the workspace; this stays in the front */
    bool lends_overlay;
    bool borrows_overlay;
    bool is_frame; /* what can be built before the request; a plan of the rest follows */

    unsigned user;

    unsigned cores;
    unsigned tasks;
    uint64_t descriptors; /* as far as a process may raise its limit */
    double cpu_seconds;
} JailPlan;

/* Without namespaces nothing is mounted, and the scratch folders and the private copy are used where they lie. */
const char *plan_real_path(Arena *arena, const JailPlan *plan, const char *path);
/* Turns a real path into the plan's, and returns the mount that decides there; or NULL. Root's image counts as scratch.
 */
const Mount *plan_locate(Arena *arena, const JailPlan *plan, const char **path);
