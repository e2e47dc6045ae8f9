#include "relay/session.h"

#include "base/fd.h"
#include "base/units.h"
#include "relay/request.h"

#include <stdlib.h>

/* A worker that takes longer loses the network. */
#define WORKER_PATIENCE 1

typedef struct Admitted {
    struct Admitted *next;
    RelayAccount account;
    Channel worker; /* -1 once the command has gone */
    Channel gate;
    short has_order;
    short has_request;
} Admitted;

static void dismiss(Admitted *command)
{
    fd_close(&command->worker.socket);
    fd_close(&command->gate.socket);
}

static void send_report(Admitted *command, const Report *report)
{
    if (command->worker.socket >= 0 && !channel_send(&command->worker, code_report, report))
        dismiss(command);
}

static void report_refusal(void *command, const char *target, const char *message)
{
    send_report(command,
                &(Report){REPORT_VIOLATION, .violation = {VIOLATION_NETWORK, target, message, .is_retried = true}});
}

static void report_excess(void *command, const char *message)
{
    send_report(command, &(Report){REPORT_LIMIT, .reason = REASON_BEHAVIOUR, .text = message});
}

static void obey_server(Relay *relay, Reporter *server, Admitted **commands)
{
    SCOPED_ARENA arena = {0};
    Order order = next_order(server, &arena);
    if (order.kind == ORDER_PUBLISH)
        relay_publish(relay, order.listener, order.port);
    if (order.kind != ORDER_ADMIT)
        return;
    Admitted *command = memory_or_exit(malloc(sizeof *command));
    *command = (Admitted){*commands,
                          {{command, report_refusal, report_excess}},
                          {order.channel, KIB, WORKER_PATIENCE},
                          {order.gates_channel, RELAY_REQUEST_BYTES_MAX, WORKER_PATIENCE}};
    *commands = command;
}

/* A worker's only order is to finish one record's traffic. Its command may go on, as a job or with the next cell. */
static void obey_worker(Relay *relay, Admitted *command)
{
    SCOPED_ARENA arena = {0};
    Order order = {0};
    if (!channel_receive(&command->worker, &arena, code_order, &order) || order.kind != ORDER_FINISH) {
        dismiss(command);
        return;
    }
    relay_settle(relay, &command->account);
    send_report(command, &(Report){REPORT_TRAFFIC, .traffic = command->account.traffic});
    relay_renew(relay, &command->account);
}

static void serve_commands(Relay *relay, Admitted **commands)
{
    for (Admitted **place = commands; *place;) {
        Admitted *command = *place;
        if (command->has_request && !answer_gate(relay, &command->account, &command->gate))
            fd_close(&command->gate.socket);
        if (command->has_order)
            obey_worker(relay, command);
        if (command->worker.socket >= 0 || !relay_release(relay, &command->account)) {
            place = &command->next;
            continue;
        }
        *place = command->next;
        arena_free(&command->account.arena);
        free(command);
    }
}

/* A name that no command has announced, as from musl's resolver, is refused all the same. */
static void ignore_refusal(void *server, const char *target, const char *message)
{
    (void)server, (void)target, (void)message;
}

static void end_session(void *server, const char *message)
{
    report(server, (Report){REPORT_LIMIT, .reason = REASON_BEHAVIOUR, .text = message});
}

int relay_serve_session(Relay *relay, Reporter *server, RelayAccount *unclaimed)
{
    SCOPED_LOOP loop = NEW_LOOP;
    Admitted *commands = NULL;
    unclaimed->hooks = (RelayHooks){server, ignore_refusal, end_session};
    for (;;) {
        short has_order = 0;
        loop_watch(&loop, server->channel.socket, POLLIN, &has_order);
        for (Admitted *command = commands; command; command = command->next) {
            loop_watch(&loop, command->worker.socket, POLLIN, &command->has_order);
            loop_watch(&loop, command->gate.socket, POLLIN, &command->has_request);
        }
        relay_watch(relay, &loop);
        if (!loop_wait(&loop))
            return EXIT_JAILEXEC_FAILED;
        (void)relay_serve(relay);
        serve_commands(relay, &commands);
        if (has_order)
            obey_server(relay, server, &commands);
    }
}
