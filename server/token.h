/* The bearer token. Only its digest is kept, so comparing takes the same time for any guess. */
#ifndef SEG_SERVER_TOKEN_H
#define SEG_SERVER_TOKEN_H

#include <stdint.h>

#include "core/base/context.h"

enum { SEG_DIGEST_SIZE = 32 };

typedef struct {
    bool required;
    uint8_t digest[SEG_DIGEST_SIZE];
} seg_token;

/* From the file at `path` or, if that is nullptr, from SEGD_TOKEN if it is set. An empty token is
 * an error, lest a missing secret leave the daemon open. */
seg_status seg_read_token(seg_context *context, const char *path, seg_token *token);

/* `authorization` is that header's value, or nullptr. */
bool seg_token_accepts(const seg_token *token, const char *authorization);

#endif
