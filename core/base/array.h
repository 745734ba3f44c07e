/* The views in which arrays travel. None of them owns its memory. */
#ifndef SEG_BASE_ARRAY_H
#define SEG_BASE_ARRAY_H

#include <stddef.h>
#include <stdint.h>

enum {
    SEG_MAX_RANK = 5,
    SEG_MAX_BANDS = 13,  /* with a volume's axes, the most features of a CRF's kernel */
    SEG_USUAL_BANDS = 8, /* a longer axis is taken for a side, where it could be either */
    SEG_MAX_CLASSES = 255,
    SEG_UNLABELLED = 255,
    SEG_SHAPE_TEXT_SIZE = 128,
};

/* Elements are always aligned and in the machine's byte order. Booleans are SEG_UINT8. */
typedef enum {
    SEG_UINT8,
    SEG_UINT16,
    SEG_UINT32,
    SEG_UINT64,
    SEG_INT8,
    SEG_INT16,
    SEG_INT32,
    SEG_INT64,
    SEG_FLOAT16,
    SEG_FLOAT32,
    SEG_FLOAT64,
    SEG_TYPE_COUNT,
} seg_type;

typedef struct {
    const uint8_t *data;
    size_t size;
} seg_bytes;

/* An array as a user hands it over: any shape and order, its meaning not yet settled. */
typedef struct {
    const void *data;
    seg_type type;
    int rank;
    size_t shape[SEG_MAX_RANK];
    ptrdiff_t strides[SEG_MAX_RANK]; /* in elements */
} seg_array;

/* Upright, row-major, bands interleaved, no padding and no alpha. */
typedef struct {
    const void *pixels;
    seg_type type; /* SEG_UINT8, SEG_UINT16 or SEG_FLOAT32 */
    int width, height, bands;
} seg_image;

/* A class for each pixel, or SEG_UNLABELLED. Row-major. */
typedef struct {
    uint8_t *classes;
    int width, height;
} seg_labels;

/* Floats on a grid, such as logits or marginals. Row-major, channels interleaved. */
typedef struct {
    float *values;
    int width, height, channels;
} seg_field;

typedef struct {
    const char *name;
    uint8_t color[3];
} seg_class;

size_t seg_type_size(seg_type type);
const char *seg_type_name(seg_type type); /* as NumPy has it */

/* A row-major view of `data`. */
seg_array seg_array_of(const void *data, seg_type type, int rank, const size_t *shape);
seg_array seg_image_as_array(const seg_image *image); /* height x width x bands */
size_t seg_array_count(const seg_array *array);

/* The element `offset` elements from `data`. For checks and set-up, not for inner loops. */
double seg_element(const void *data, seg_type type, ptrdiff_t offset);

/* Writes the shape, such as "360x480x3", for a message. Returns `text`. */
const char *seg_shape_text(const seg_array *array, char text[SEG_SHAPE_TEXT_SIZE]);

#endif
