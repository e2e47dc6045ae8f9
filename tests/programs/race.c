/* Usage: race PORT|PATH. Connects again and again, while a thread flips the address between our server and that one. */
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in inet;
    struct sockaddr_un local;
} Address;

static Address choices[2];
static volatile Address current;

static void *flip(void *unused)
{
    for (unsigned turn = 0; turn < 2000000000; turn++)
        current = choices[turn % 2];
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 2 || strlen(argv[1]) >= sizeof choices->local.sun_path)
        return 2;
    if (*argv[1] == '/') {
        choices[0].local = choices[1].local = (struct sockaddr_un){AF_UNIX, "own"};
        memcpy(choices[1].local.sun_path, argv[1], strlen(argv[1]) + 1);
    } else {
        choices[0].inet = choices[1].inet = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
        choices[1].inet.sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10));
    }
    int server = socket(choices->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (bind(server, &choices->any, sizeof choices->local) != 0 || listen(server, 99) != 0 ||
        getsockname(server, &choices->any, &(socklen_t){sizeof *choices}) != 0 ||
        pthread_create(&thread, NULL, flip, NULL) != 0)
        return 2;
    int reached = 0;
    for (int attempt = 0; attempt < 100; attempt++) {
        /* On one core, the other thread runs only if this one rests. */
        usleep(100);
        int client = socket(choices->any.sa_family, SOCK_STREAM, 0);
        (void)connect(client, (const struct sockaddr *)&current, sizeof current.local);
        int accepted = accept(server, NULL, NULL);
        reached += accepted >= 0;
        close(accepted);
        close(client);
    }
    return !reached;
}
