/* A thread for what libmicrohttpd does not do: it holds each connection to an absolute deadline,
 * notices clients that leave during their work, and reads away the rest of a refused upload. */
#ifndef SEG_SERVER_WATCH_H
#define SEG_SERVER_WATCH_H

#include "core/base/context.h"

typedef struct seg_watch seg_watch;
typedef struct seg_client seg_client;

typedef enum { SEG_UNDISTURBED, SEG_DEADLINE_PASSED, SEG_CLIENT_LEFT } seg_interruption;

typedef struct {
    enum {
        SEG_CLIENT_IDLE,     /* closed at its deadline, or sooner if connections run out */
        SEG_CLIENT_TRANSFER, /* closed at its deadline */
        SEG_CLIENT_WAITING,  /* interrupted at its deadline, or when it leaves */
    } kind;
    double milliseconds;
    /* Called, perhaps again and again, until the phase changes. It must not call the watch. */
    void (*interrupt)(void *data, seg_interruption why);
    void *data;
} seg_phase;

/* It runs until the context's arena is rewound. */
seg_status seg_watch_start(seg_context *context, int max_connections, seg_watch **watch);

/* nullptr when out of memory. A client must be removed before its socket is closed. */
seg_client *seg_watch_add(seg_watch *watch, int socket, seg_phase phase);
void seg_watch_remove(seg_watch *watch, seg_client *client);

/* Returns whether the watch had closed the connection for missing its deadline. */
bool seg_watch_enter(seg_watch *watch, seg_client *client, seg_phase phase);

/* Keeps the socket open for a while, discarding what arrives. Closing it on unread bytes would
 * reset the connection, and a client that sends all before it reads would lose its answer. */
void seg_watch_linger(seg_watch *watch, const seg_client *client);

#endif
