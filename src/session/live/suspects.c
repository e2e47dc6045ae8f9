#include "session/live/suspects.h"

#include "base/channel.h"
#include "base/fd.h"
#include "model/protocol.h"

#include <errno.h>
#include <stdlib.h>

int suspects_add(Suspect **first, pid_t worker, bool is_watched)
{
    int ours = -1;
    int gates = -1;
    if (!channel_pair(&ours, &gates))
        return -1;
    Suspect *suspect = memory_or_exit(malloc(sizeof *suspect));
    *suspect = (Suspect){*first, worker, ours, is_watched};
    *first = suspect;
    return gates;
}

static void end(Suspect *suspect)
{
    suspect->is_alive = suspect->is_changing = false;
    fd_close(&suspect->marks);
}

static void read_marks(Suspect *suspect)
{
    char marks[64];
    ssize_t count = sizeof marks;
    suspect->has_marks = 0;
    while (count == sizeof marks && (count = recv(suspect->marks, marks, sizeof marks, MSG_DONTWAIT)) > 0) {
        if (memchr(marks, CHANGES_BEGIN, (size_t)count)) {
            suspect->is_alive = suspect->is_suspected = true;
            suspect->may_be_cleared = false;
        }
        suspect->is_changing = marks[count - 1] == CHANGES_BEGIN || !suspect->is_watched;
    }
    if (!count || (count < 0 && errno != EAGAIN))
        end(suspect);
}

void suspects_read(Suspect *first)
{
    for (Suspect *suspect = first; suspect; suspect = suspect->next)
        if (suspect->marks >= 0)
            read_marks(suspect);
}

void suspects_watch(Suspect *first, Loop *loop)
{
    for (Suspect *suspect = first; suspect; suspect = suspect->next)
        loop_watch(loop, suspect->marks, POLLIN, &suspect->has_marks);
}

void suspects_end(Suspect *first, pid_t worker)
{
    suspects_read(first);
    for (Suspect *suspect = first; suspect; suspect = suspect->next)
        if (suspect->worker == worker && suspect->is_alive)
            end(suspect);
}

bool suspects_begin_clearing(Suspect *first)
{
    bool has_any = false;
    for (Suspect *suspect = first; suspect; suspect = suspect->next) {
        suspect->may_be_cleared = suspect->is_suspected && !suspect->is_changing;
        has_any = has_any || suspect->may_be_cleared;
    }
    return has_any;
}

void suspects_clear(Suspect **first)
{
    for (Suspect *suspect; (suspect = *first);) {
        suspect->is_suspected = suspect->is_suspected && !suspect->may_be_cleared;
        if (suspect->is_suspected || suspect->marks >= 0) {
            first = &suspect->next;
            continue;
        }
        *first = suspect->next;
        free(suspect);
    }
}

Suspicion suspects_sum(const Suspect *first)
{
    Suspicion sum = {0};
    for (const Suspect *suspect = first; suspect; suspect = suspect->next)
        sum = (Suspicion){sum.is_alive || suspect->is_alive, sum.is_changing || suspect->is_changing,
                          sum.is_suspected || suspect->is_suspected, sum.has_marks || suspect->has_marks};
    return sum;
}
