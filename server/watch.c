#include "server/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TICK_MS = 20,
    LINGER_MS = 30000,
    IDLE_GRACE_MS = 1000, /* before a connection can be closed to make room */
    MOST_LINGERING = 512,
    DISCARD_SIZE = SEG_MEBIBYTE,
};

struct seg_client {
    TAILQ_ENTRY(seg_client) link;
    int socket;
    seg_phase phase;
    double since;
    bool closed;
};

typedef struct {
    int socket;
    double since;
} lingerer;

struct seg_watch {
    pthread_t thread;
    int wake; /* an eventfd */
    int max_connections;

    pthread_mutex_t mutex;
    TAILQ_HEAD(, seg_client) clients; /* by when their phases began */
    int client_count;
    lingerer lingering[MOST_LINGERING]; /* others only append */
    int lingering_count;
    bool stopping;

    char discarded[DISCARD_SIZE]; /* never written: see MSG_TRUNC in tcp(7) */
};

static bool has_left(int socket)
{
    return poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, 0) > 0;
}

static void inspect_clients(seg_watch *watch, double now)
{
    bool crowded = watch->client_count >= watch->max_connections;
    for (seg_client *client = TAILQ_FIRST(&watch->clients); client;
         client = TAILQ_NEXT(client, link)) {
        const seg_phase *phase = &client->phase;
        const bool late = now - client->since > phase->milliseconds;
        const bool in_the_way =
            crowded && phase->kind == SEG_CLIENT_IDLE && now - client->since > IDLE_GRACE_MS;
        if (phase->kind == SEG_CLIENT_WAITING) {
            if (late || has_left(client->socket)) {
                phase->interrupt(phase->data, late ? SEG_DEADLINE_PASSED : SEG_CLIENT_LEFT);
            }
        } else if (late || in_the_way) {
            shutdown(client->socket, SHUT_RDWR);
            client->closed = true;
            crowded = false;
        }
    }
}

/* False once the client has finished. */
static bool discard_input(seg_watch *watch, int socket)
{
    const ssize_t size = recv(socket, watch->discarded, DISCARD_SIZE, MSG_DONTWAIT | MSG_TRUNC);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* Waits for input, a wake-up or the next tick, and lets go of the mutex meanwhile. */
static void serve_lingerers(seg_watch *watch)
{
    struct pollfd polled[MOST_LINGERING + 1];
    const int count = watch->lingering_count;
    for (int index = 0; index < count; index++) {
        polled[index] = (struct pollfd){watch->lingering[index].socket, POLLIN, 0};
    }
    polled[count] = (struct pollfd){watch->wake, POLLIN, 0};
    const int timeout = count > 0 || watch->client_count > 0 ? TICK_MS : -1;
    pthread_mutex_unlock(&watch->mutex);

    poll(polled, (nfds_t)count + 1, timeout);
    eventfd_read(watch->wake, &(eventfd_t){0});
    bool finished[MOST_LINGERING] = {0};
    for (int index = 0; index < count; index++) {
        finished[index] = seg_now() - watch->lingering[index].since > LINGER_MS ||
                          (polled[index].revents && !discard_input(watch, polled[index].fd));
    }

    pthread_mutex_lock(&watch->mutex);
    for (int index = count - 1; index >= 0; index--) {
        if (finished[index]) {
            close(polled[index].fd);
            watch->lingering[index] = watch->lingering[--watch->lingering_count];
        }
    }
}

static void *keep_watch(void *argument)
{
    seg_watch *watch = argument;
    pthread_mutex_lock(&watch->mutex);
    for (double inspected = 0; !watch->stopping; serve_lingerers(watch)) {
        if (seg_now() - inspected >= TICK_MS) {
            inspected = seg_now();
            inspect_clients(watch, inspected);
        }
    }
    pthread_mutex_unlock(&watch->mutex);
    return nullptr;
}

static void stop(void *argument)
{
    seg_watch *watch = argument;
    pthread_mutex_lock(&watch->mutex);
    watch->stopping = true;
    pthread_mutex_unlock(&watch->mutex);
    eventfd_write(watch->wake, 1);
    pthread_join(watch->thread, nullptr);
    while (watch->lingering_count > 0) {
        close(watch->lingering[--watch->lingering_count].socket);
    }
    close(watch->wake);
}

seg_status seg_watch_start(seg_context *context, int max_connections, seg_watch **watch)
{
    seg_watch *own = *watch = calloc(1, sizeof *own);
    SEG_TRY(seg_adopt(context, own, free));
    own->max_connections = max_connections;
    pthread_mutex_init(&own->mutex, nullptr);
    TAILQ_INIT(&own->clients);
    own->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (own->wake < 0 || pthread_create(&own->thread, nullptr, keep_watch, own) != 0) {
        return seg_fail(context, SEG_FAILED, "cannot start the thread that keeps deadlines");
    }
    return seg_adopt(context, own, stop);
}

seg_client *seg_watch_add(seg_watch *watch, int socket, seg_phase phase)
{
    seg_client *client = malloc(sizeof *client);
    if (client) {
        *client = (seg_client){.socket = socket, .phase = phase, .since = seg_now()};
        pthread_mutex_lock(&watch->mutex);
        TAILQ_INSERT_TAIL(&watch->clients, client, link);
        if (watch->client_count++ == 0) {
            eventfd_write(watch->wake, 1);
        }
        pthread_mutex_unlock(&watch->mutex);
    }
    return client;
}

void seg_watch_remove(seg_watch *watch, seg_client *client)
{
    pthread_mutex_lock(&watch->mutex);
    TAILQ_REMOVE(&watch->clients, client, link);
    watch->client_count--;
    pthread_mutex_unlock(&watch->mutex);
    free(client);
}

bool seg_watch_enter(seg_watch *watch, seg_client *client, seg_phase phase)
{
    pthread_mutex_lock(&watch->mutex);
    client->phase = phase;
    client->since = seg_now();
    TAILQ_REMOVE(&watch->clients, client, link);
    TAILQ_INSERT_TAIL(&watch->clients, client, link);
    const bool closed = client->closed;
    pthread_mutex_unlock(&watch->mutex);
    return closed;
}

void seg_watch_linger(seg_watch *watch, const seg_client *client)
{
    pthread_mutex_lock(&watch->mutex);
    const int socket =
        watch->lingering_count < MOST_LINGERING ? fcntl(client->socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (socket >= 0) {
        watch->lingering[watch->lingering_count++] = (lingerer){socket, seg_now()};
        eventfd_write(watch->wake, 1);
    }
    pthread_mutex_unlock(&watch->mutex);
}
