#include "mcp/sharing.h"

#include "base/fd.h"

#include <assert.h>

/* A worker's packets, of one byte each. The server answers the second with the loan, and the third with a Leaving. */
enum { PACKET_LEND, PACKET_BORROW, PACKET_LEAVE };

static_assert((int)LOAN_COUNT <= MESSAGE_FDS_MAX, "a loan travels in one packet");
static_assert(LOAN_COUNT == 3, "UNSHARED_SANDBOX lists each descriptor");

static bool send_packet(int control, int value, const int *fds, size_t count)
{
    return send_with_fds(control, (Text){&(char){(char)value}, 1}, fds, count);
}

static void close_loan(int *loan)
{
    for (size_t index = 0; index < LOAN_COUNT; index++)
        fd_close(&loan[index]);
}

bool sharing_has_room(const SharedSandbox *shared)
{
    return !shared->users || shared->loan[LOAN_LOCK] >= 0;
}

bool sharing_enter(SharedSandbox *shared, SandboxUse *use)
{
    assert(*use == USE_NONE && sharing_has_room(shared));
    *use = USE_STAYING;
    shared->users++;
    shared->staying++;
    shared->has_overlapped = shared->loan[LOAN_LOCK] >= 0;
    return shared->has_overlapped;
}

static void begin_to_leave(SharedSandbox *shared, SandboxUse *use)
{
    if (*use != USE_STAYING)
        return;
    *use = USE_LEAVING;
    if (!--shared->staying)
        close_loan(shared->loan);
}

void sharing_exit(SharedSandbox *shared, SandboxUse *use)
{
    begin_to_leave(shared, use);
    shared->users -= *use == USE_LEAVING;
    *use = USE_NONE;
}

bool sharing_serve(SharedSandbox *shared, SandboxUse *use, int control)
{
    char packet = 0;
    int loan[LOAN_COUNT];
    if (receive_with_fds(control, &packet, 1, loan, LOAN_COUNT) != 1)
        return false;
    if (packet == PACKET_LEND && *use == USE_STAYING) {
        close_loan(shared->loan);
        memcpy(shared->loan, loan, sizeof loan);
        return true;
    }
    close_loan(loan);
    if (packet == PACKET_LEND)
        return true;
    if (packet == PACKET_BORROW)
        return send_packet(control, 0, shared->loan, shared->loan[LOAN_OVERLAY] < 0 ? 1 : LOAN_COUNT);
    begin_to_leave(shared, use);
    Leaving leaving = shared->staying ? LEAVES_OTHERS : shared->has_overlapped ? LEAVES_LAST : LEAVES_ALONE;
    return send_packet(control, (int)leaving, NULL, 0);
}

/* If the send fails, the server has gone, and this process is being killed. */
static void lend(void *control, const int *loan, size_t count)
{
    (void)send_packet(*(int *)control, PACKET_LEND, loan, count);
}

static Leaving leave(void *control)
{
    char answer = 0;
    bool is_answered = send_packet(*(int *)control, PACKET_LEAVE, NULL, 0) && read_exactly(*(int *)control, &answer, 1);
    return is_answered ? (Leaving)answer : LEAVES_OTHERS;
}

bool sharing_open(Sharing *sharing, int *control, bool borrows)
{
    *sharing = (Sharing){{-1, -1, -1}, control, lend, leave};
    return !borrows || (send_packet(*control, PACKET_BORROW, NULL, 0) &&
                        receive_with_fds(*control, &(char){0}, 1, sharing->loan, LOAN_COUNT) == 1);
}

void sharing_close(Sharing *sharing)
{
    close_loan(sharing->loan);
}
