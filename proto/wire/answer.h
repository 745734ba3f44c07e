/* A body as a list of pieces, so that it is put together once, in the buffer that is sent. */
#ifndef SEG_WIRE_ANSWER_H
#define SEG_WIRE_ANSWER_H

#include "core/base/array.h"

enum { SEG_MAX_PIECES = 48 };

/* Bytes as they are or, if it has data, a row-major array of uint8, uint16 or float32 as "1,2,3".
 */
typedef struct {
    seg_bytes bytes;
    seg_array numbers;
} seg_piece;

typedef struct {
    const char *content_type;
    seg_piece pieces[SEG_MAX_PIECES];
    int count;
    int json_pieces; /* how many come before binary tensors; 0 if there are none of those */
} seg_answer;

/* No less than seg_answer_write needs. */
size_t seg_answer_bound(const seg_answer *answer);

/* Returns the size of the whole, and gives that of the `json_pieces`. */
size_t seg_answer_write(const seg_answer *answer, uint8_t *buffer, size_t *json_size);

#endif
