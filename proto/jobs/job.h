/* A job turns named parts and options into an answer. REST, Open Inference and `seg` all call
 * these entry points, so they cannot disagree. */
#ifndef SEG_JOBS_JOB_H
#define SEG_JOBS_JOB_H

#include "core/base/array.h"
#include "core/base/options.h"
#include "proto/classes.h"

enum { SEG_MAX_PARTS = 4 };

typedef struct seg_model seg_model;

/* A file's bytes or, from a protocol that carries tensors, an array. Absent when it has neither. */
typedef struct {
    seg_bytes bytes;
    seg_array array;
} seg_part;

typedef struct {
    size_t max_pixels; /* checked against a header before anything is allocated */
} seg_limits;

/* The caller's memory for a bulky body, which then need not be copied out of the arena. `take` is
 * as seg_allocate, and a run calls it once at most. */
typedef struct {
    void *(*take)(seg_context *context, void *owner, size_t bytes);
    void *owner;
} seg_body_room;

typedef struct {
    seg_part parts[SEG_MAX_PARTS]; /* in the order of the job's `parts` */
    seg_options options;           /* of the job's table; the job adds the values it computes */
    const seg_model *model;        /* for a job that needs one */
    seg_classes classes;           /* of a mask, where the caller knows them */
    seg_limits limits;
    seg_body_room room; /* optional */
} seg_request;

/* It lives in the context's arena, or the request's room; the timings are in the context. */
typedef struct {
    const char *content_type;
    seg_bytes body;
    seg_array labels; /* whatever the format */
    seg_bytes mask;   /* the PNG that a JSON answer holds, if it has one */
} seg_response;

typedef struct {
    const char *name;
    const char *help;
    bool required;
} seg_part_declaration;

typedef struct {
    const char *name; /* of the route, /v1/NAME, and of the command, seg NAME */
    const char *summary;
    seg_part_declaration parts[SEG_MAX_PARTS]; /* a raw body is the first */
    const seg_option *const *options;          /* among them a choice named "format" */
    bool needs_model; /* the caller resolves the option `model` into request->model */

    /* A bound on the memory that `run` will need. It reads only headers, so it is quick. */
    seg_status (*estimate)(seg_context *context, const seg_request *request, size_t *bytes);

    /* Required parts are there: callers check with seg_check_parts. */
    seg_status (*run)(seg_context *context, seg_request *request, seg_response *response);
} seg_job;

extern const seg_job seg_segment_job, seg_refine_job, seg_cutout_job, seg_solve_job;

/* All of them, nullptr-ended. */
extern const seg_job *const seg_jobs[];

/* nullptr when there is none. */
const seg_job *seg_find_job(const char *name);

/* The index of the job's part of this name, or -1. */
int seg_find_part(const seg_job *job, const char *name);

bool seg_part_is_present(const seg_part *part);

/* Fails, naming it, if a required part is absent. */
seg_status seg_check_parts(seg_context *context, const seg_job *job, const seg_request *request);

#endif
