#include "session/live/outlet.h"

#include "base/fd.h"
#include "session/relaying.h"

#include <errno.h>

#define RELAY_PATIENCE 10

void outlet_watch(Outlet *outlet, Loop *loop)
{
    loop_watch(loop, outlet->gate, POLLIN, &outlet->has_request);
    loop_watch(loop, outlet->relay.socket, POLLIN, &outlet->has_report);
}

static void connect_relay(Outlet *outlet, const Link *link, Outcome *outcome)
{
    SCOPED_FD gate = fd_take(&outlet->gate);
    SCOPED_FD relays = -1;
    outlet->relay = (Channel){-1, REPORT_BYTES_MAX, RELAY_PATIENCE};
    if (channel_pair(&outlet->relay.socket, &relays))
        link_tell(link, (News){NEWS_NETWORK, {relays, gate}});
    else
        outcome_decide(outcome, REASON_HOST, "cannot make the relay's socket: %m");
}

static void lose(Outlet *outlet, Outcome *outcome)
{
    outcome_lose(outcome, "relay");
    fd_close(&outlet->relay.socket);
}

/* Returns whether more is to come before the traffic. */
static bool receive_report(Outlet *outlet, Reports *reports, bool awaits_traffic)
{
    SCOPED_ARENA arena = {0};
    Report report = {0};
    bool is_received = channel_receive(&outlet->relay, &arena, code_report, &report);
    if (is_received && reports_take_common(reports, &report))
        return true;
    errno = is_received ? EBADMSG : errno;
    if (is_received && awaits_traffic && report.kind == REPORT_TRAFFIC)
        take_traffic(reports->outcome, &report.traffic);
    else
        lose(outlet, reports->outcome);
    return false;
}

void outlet_serve(Outlet *outlet, const Link *link, Reports *reports)
{
    if (outlet->has_request & POLLHUP)
        fd_close(&outlet->gate);
    else if (outlet->has_request)
        connect_relay(outlet, link, reports->outcome);
    if (outlet->has_report)
        (void)receive_report(outlet, reports, false);
}

void outlet_settle(Outlet *outlet, Reports *reports)
{
    double deadline = monotonic_now() + RELAY_PATIENCE;
    if (outlet->relay.socket < 0)
        return;
    for (bool goes_on = channel_send(&outlet->relay, code_order, &(Order){ORDER_FINISH}); goes_on;) {
        if (!receive_report(outlet, reports, true))
            return;
        errno = ETIMEDOUT;
        goes_on = monotonic_now() < deadline;
    }
    lose(outlet, reports->outcome);
}

void outlet_close(Outlet *outlet)
{
    fd_close(&outlet->gate);
    fd_close(&outlet->relay.socket);
}
