/* Runs go down the columns, and start with one outside the class. From the fourth on, each length
 * is stored less the one two before it, in signed groups of five bits, lowest first. */
#include "proto/results/rle.h"

#include "proto/images/orientation.h"

enum {
    GROUP_BITS = 5,
    GROUP_MASK = (1 << GROUP_BITS) - 1,
    SIGN_BIT = 1 << (GROUP_BITS - 1),
    MORE_BIT = 1 << GROUP_BITS,
    PLAIN_RUNS = 3,
};

typedef struct {
    uint8_t *text; /* nullptr while only measuring */
    size_t size, run_count, position;
    int64_t lengths[2]; /* of the last run outside the class, and of the last inside */
} encoder;

static void end_run(encoder *state, size_t position)
{
    const int64_t length = (int64_t)(position - state->position);
    int64_t *earlier = &state->lengths[state->run_count % 2];
    int64_t rest = state->run_count++ < PLAIN_RUNS ? length : length - *earlier;
    *earlier = length;
    state->position = position;
    for (bool more = true; more; state->size++) {
        const int group = (int)(rest & GROUP_MASK);
        rest >>= GROUP_BITS;
        more = rest != (group & SIGN_BIT ? -1 : 0);
        if (state->text) {
            state->text[state->size] = '0' + group + (more ? MORE_BIT : 0);
        }
    }
}

static void encode_runs(const uint8_t *columns, size_t count, encoder *encoders, int class_count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && columns[end] == columns[start]) {
            end++;
        }
        if (columns[start] < class_count) {
            end_run(&encoders[columns[start]], start);
            end_run(&encoders[columns[start]], end);
        }
    }
    for (int class_id = 0; class_id < class_count; class_id++) {
        if (encoders[class_id].position < count) {
            end_run(&encoders[class_id], count);
        }
    }
}

seg_status seg_encode_rle(seg_context *context, const seg_labels *labels, int class_count,
                          seg_bytes *counts)
{
    const size_t count = (size_t)labels->width * labels->height;
    uint8_t *columns = seg_allocate(context, count, 1);
    encoder *encoders = seg_allocate_zeroed(context, class_count, sizeof *encoders);
    if (!columns || !encoders) {
        return SEG_NO_MEMORY;
    }
    seg_turn_upright(labels->classes, labels->width, labels->height, 1, SEG_TRANSPOSED, columns);
    encode_runs(columns, count, encoders, class_count);
    for (int class_id = 0; class_id < class_count; class_id++) {
        const size_t size = encoders[class_id].size;
        encoders[class_id] = (encoder){.text = seg_allocate(context, size, 1)};
        counts[class_id] = (seg_bytes){encoders[class_id].text, size};
        if (!counts[class_id].data) {
            return SEG_NO_MEMORY;
        }
    }
    encode_runs(columns, count, encoders, class_count);
    return SEG_OK;
}
