/* A request's part as the array that a job wants, whether it came as an image file (PNG, JPEG,
 * WebP or TIFF, told by content), as .npy or as a tensor. Results are upright, and may point into
 * the part. Each error starts with `name`: the part's, or a file's path. */
#ifndef SEG_PROTO_PARTS_H
#define SEG_PROTO_PARTS_H

#include "proto/classes.h"
#include "proto/jobs/job.h"

/* The source of seg_limits.max_pixels, for both programs. */
extern const seg_option seg_option_max_pixels;

typedef struct {
    seg_array array; /* the type and shape that seg_part_array would give, without data */
    size_t pixels;   /* of an image file, all pages counted; a bound on those of any other array */
    size_t memory;   /* a bound on the bytes that any function below needs for it */
} seg_part_header;

/* Reads only the header, and checks the limits. */
seg_status seg_part_probe(seg_context *context, const char *name, const seg_part *part,
                          const seg_limits *limits, seg_part_header *header);

/* An array as it is. An image file is height x width x bands without alpha, with a palette's
 * colours (one band if all are grey) and with 1, 2 or 4 bits stretched to 8. A TIFF of several
 * pages is pages x height x width x bands. */
seg_status seg_part_array(seg_context *context, const char *name, const seg_part *part,
                          const seg_limits *limits, seg_array *array);

/* The same, but a PNG of one colour is read by its alpha. */
seg_status seg_part_scores(seg_context *context, const char *name, const seg_part *part,
                           const seg_limits *limits, seg_array *array);

/* An array may be height x width, with up to 13 bands last or first, and with a leading 1. Types
 * other than uint8 and uint16 become float32, and must be finite. */
seg_status seg_part_image(seg_context *context, const char *name, const seg_part *part,
                          const seg_limits *limits, seg_image *image);

/* The size, bands and type that seg_part_image would give for this header, without pixels. */
seg_status seg_header_image(seg_context *context, const char *name, const seg_part_header *header,
                            seg_image *image);

/* The exact values of a label image, for core/base/label_values.h: height x width, or pages x
 * height x width; an array is left as it is. Colours become class numbers through `classes`, if
 * those are `colored`; otherwise `classes`, zeroed by the caller, gets the colours found. */
seg_status seg_part_label_values(seg_context *context, const char *name, const seg_part *part,
                                 const seg_limits *limits, seg_classes *classes, seg_array *values);

#endif
