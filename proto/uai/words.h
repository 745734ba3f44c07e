/* Reads a text as words between white space and comments, which run from # or // to the end of
 * their line. An error names the line, what was found there, and the `wanted` thing. */
#ifndef SEG_UAI_WORDS_H
#define SEG_UAI_WORDS_H

#include "core/base/array.h"
#include "core/base/context.h"

enum { SEG_WORD_SIZE = 400 }; /* enough for any double in fixed notation */

typedef struct {
    seg_context *context;
    const uint8_t *next, *last_word, *end; /* no space follows `last_word` */
    size_t line;
    char word[SEG_WORD_SIZE]; /* from seg_next_word, with '?' for what is not ASCII */
} seg_words_reader;

seg_words_reader seg_start_words(seg_context *context, seg_bytes text);

/* False at the end of the text. */
bool seg_next_word(seg_words_reader *reader);

/* Sets the error for the last word. */
void seg_reject_word(seg_words_reader *reader, const char *wanted);

/* From `least` to `most`. */
seg_status seg_read_count(seg_words_reader *reader, const char *wanted, size_t least, size_t most,
                          size_t *count);

/* Finite and not negative. */
seg_status seg_read_amount(seg_words_reader *reader, const char *wanted, double *amount);

#endif
