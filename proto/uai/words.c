#include "proto/uai/words.h"

#include <math.h>

#include "proto/wire/decimal.h"
#include "proto/wire/span.h"

seg_words_reader seg_start_words(seg_context *context, seg_bytes text)
{
    return (seg_words_reader){context, text.data + seg_byte_order_mark(text.data, text.size),
                              text.data + text.size, .line = 1};
}

static inline bool at_comment(const uint8_t *next, const uint8_t *end)
{
    return *next == '#' || (*next == '/' && next + 1 < end && next[1] == '/');
}

static inline bool at_gap(const uint8_t *next, const uint8_t *end)
{
    return *next < '0' && (seg_is_space(*next) || at_comment(next, end));
}

bool seg_next_word(seg_words_reader *reader)
{
    const uint8_t *next = reader->next, *end = reader->end;
    for (bool in_comment = false; next < end && (in_comment || at_gap(next, end)); next++) {
        in_comment = in_comment ? *next != '\n' && *next != '\r' : at_comment(next, end);
        reader->line += *next == '\n';
    }
    size_t length = 0;
    for (; next < end && !at_gap(next, end); next++) {
        const bool fits = length + 1 < SEG_WORD_SIZE;
        length += fits;
        reader->word[length - 1] = fits && *next > ' ' && *next <= '~' ? (char)*next : '?';
    }
    reader->word[length] = '\0';
    reader->next = next;
    return length > 0;
}

void seg_reject_word(seg_words_reader *reader, const char *wanted)
{
    if (reader->word[0]) {
        seg_set_error(reader->context, "model: line %zu has '%.32s' in place of %s", reader->line,
                      reader->word, wanted);
    } else {
        seg_set_error(reader->context, "model: the file ends at line %zu, before %s", reader->line,
                      wanted);
    }
}

seg_status seg_read_count(seg_words_reader *reader, const char *wanted, size_t least, size_t most,
                          size_t *count)
{
    const bool found = seg_next_word(reader);
    const char *digit = reader->word;
    for (*count = 0; *digit >= '0' && *digit <= '9' && *count <= most; digit++) {
        *count = *count * 10 + (*digit - '0');
    }
    if (found && !*digit && *count >= least && *count <= most) {
        return SEG_OK;
    }
    seg_reject_word(reader, wanted);
    seg_context *context = reader->context;
    return least == most
               ? seg_fail(context, SEG_INVALID, "%s (%zu)", context->error, most)
               : seg_fail(context, SEG_INVALID, "%s (%zu to %zu)", context->error, least, most);
}

seg_status seg_read_amount(seg_words_reader *reader, const char *wanted, double *amount)
{
    const bool found = seg_next_word(reader);
    const char *end = NULL;
    *amount = seg_parse_decimal(reader->word, &end);
    if (found && !*end && isfinite(*amount) && *amount >= 0) {
        return SEG_OK;
    }
    seg_reject_word(reader, wanted);
    return SEG_INVALID;
}
