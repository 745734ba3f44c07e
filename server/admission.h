/* The ledger of requests and memory. A request holds memory for its upload or answer throughout,
 * but needs its working memory only while it runs. So the ledger promises all that is held, plus
 * the largest estimates, as many of them as there are workers: whichever requests then run
 * together, they fit. Any thread may call these. */
#ifndef SEG_SERVER_ADMISSION_H
#define SEG_SERVER_ADMISSION_H

#include <pthread.h>
#include <stddef.h>
#include <sys/queue.h>

/* libmicrohttpd's buffer for each connection. Less makes large uploads slower. */
enum { SEG_CONNECTION_MEMORY = 256 * 1024 };

typedef enum {
    SEG_ADMITTED,
    SEG_QUEUE_FULL,
    SEG_MEMORY_FULL,
    SEG_NEVER_FITS,
} seg_verdict;

/* One request's account. It starts zeroed. */
typedef struct seg_ticket {
    struct seg_ticket *next;
    size_t held, work;
    bool has_place;
    LIST_ENTRY(seg_ticket) arrival;
    double arriving_since; /* of a large upload in flight, or 0 */
} seg_ticket;

typedef struct {
    int places; /* requests that are uploaded and not yet answered */
    int connections;
    size_t promised;
} seg_load;

typedef struct {
    size_t capacity; /* the part of the budget that is for requests and connections */
    int workers, queue;

    pthread_mutex_t mutex;
    seg_ticket *by_work; /* those with working memory, largest first */
    LIST_HEAD(, seg_ticket) arriving;
    size_t held;
    int places, connections;
} seg_admission;

/* A refusal leaves the ticket as it was. */

/* Raises what the ticket holds to `bytes`, for an upload that is starting or growing. */
seg_verdict seg_admit_upload(seg_admission *admission, seg_ticket *ticket, size_t bytes);

seg_verdict seg_admit_to_queue(seg_admission *admission, seg_ticket *ticket);

/* The working memory to ask for. An estimate allows for a very busy photo, so a
 * request whose estimate cannot fit is still tried, within a grant that does not depend on load. */
size_t seg_work_grant(const seg_admission *admission, size_t held, size_t estimate);

/* When its request has been read, and again if it needs more. */
seg_verdict seg_admit_work(seg_admission *admission, seg_ticket *ticket, size_t held, size_t work);

/* Gives back all that the ticket has, even if refused, and holds `bytes` in its stead. */
seg_verdict seg_admit_answer(seg_admission *admission, seg_ticket *ticket, size_t bytes);

void seg_admission_release(seg_admission *admission, seg_ticket *ticket);
void seg_admission_count_connection(seg_admission *admission, int change);
seg_load seg_admission_load(seg_admission *admission);

#endif
