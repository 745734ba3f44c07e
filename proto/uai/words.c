#include "proto/uai/words.h"

#include <math.h>

#include "proto/wire/decimal.h"
#include "proto/wire/span.h"

seg_words_reader seg_start_words(seg_context *context, seg_bytes text)
{
    const uint8_t *start = text.data + seg_byte_order_mark(text.data, text.size);
    const uint8_t *end = text.data + text.size, *last_word = end;
    while (last_word > start && !seg_is_space(last_word[-1])) {
        last_word--;
    }
    return (seg_words_reader){context, start, last_word, end, .line = 1};
}

static inline bool at_comment(const uint8_t *next, const uint8_t *end)
{
    return *next == '#' || (*next == '/' && next + 1 < end && next[1] == '/');
}

static inline bool at_gap(const uint8_t *next, const uint8_t *end)
{
    return *next < '0' && (seg_is_space(*next) || at_comment(next, end));
}

static inline const uint8_t *skip_gap(seg_words_reader *reader)
{
    const uint8_t *next = reader->next, *end = reader->end;
    for (bool in_comment = false; next < end && (in_comment || at_gap(next, end)); next++) {
        in_comment = in_comment ? *next != '\n' && *next != '\r' : at_comment(next, end);
        reader->line += *next == '\n';
    }
    return reader->next = next;
}

/* Moves on if the word at hand ends at `stop`. */
static inline bool accept_until(seg_words_reader *reader, const uint8_t *stop)
{
    const bool whole = stop > reader->next && (stop == reader->end || at_gap(stop, reader->end));
    reader->next = whole ? stop : reader->next;
    return whole;
}

bool seg_next_word(seg_words_reader *reader)
{
    const uint8_t *next = skip_gap(reader), *end = reader->end;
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
    const uint8_t *digit = skip_gap(reader);
    size_t number = 0;
    for (; digit < reader->end && *digit >= '0' && *digit <= '9' && number <= most; digit++) {
        number = number * 10 + (*digit - '0');
    }
    *count = number;
    if (number >= least && number <= most && accept_until(reader, digit)) {
        return SEG_OK;
    }
    seg_next_word(reader);
    seg_reject_word(reader, wanted);
    seg_context *context = reader->context;
    return least == most
               ? seg_fail(context, SEG_INVALID, "%s (%zu)", context->error, most)
               : seg_fail(context, SEG_INVALID, "%s (%zu to %zu)", context->error, least, most);
}

static bool is_amount(double number)
{
    return isfinite(number) && number >= 0;
}

/* A word is parsed where it lies if a space follows, which stops the parser; otherwise as a copy.
 */
seg_status seg_read_amount(seg_words_reader *reader, const char *wanted, double *amount)
{
    const char *end = nullptr;
    if (skip_gap(reader) < reader->last_word) {
        *amount = seg_parse_decimal((const char *)reader->next, &end);
        if (is_amount(*amount) && accept_until(reader, (const uint8_t *)end)) {
            return SEG_OK;
        }
    }
    const bool found = seg_next_word(reader);
    *amount = seg_parse_decimal(reader->word, &end);
    if (found && !*end && is_amount(*amount)) {
        return SEG_OK;
    }
    seg_reject_word(reader, wanted);
    return SEG_INVALID;
}
