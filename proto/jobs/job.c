#include "proto/jobs/job.h"

#include <string.h>

const seg_job *const seg_jobs[] = {&seg_segment_job, &seg_refine_job, &seg_cutout_job,
                                   &seg_solve_job, nullptr};

const seg_job *seg_find_job(const char *name)
{
    const seg_job *const *job = seg_jobs;
    while (*job && strcmp((*job)->name, name) != 0) {
        job++;
    }
    return *job;
}

int seg_find_part(const seg_job *job, const char *name)
{
    for (int part = 0; part < SEG_MAX_PARTS && job->parts[part].name; part++) {
        if (strcmp(job->parts[part].name, name) == 0) {
            return part;
        }
    }
    return -1;
}

bool seg_part_is_present(const seg_part *part)
{
    return part->bytes.data || part->array.data;
}

seg_status seg_check_parts(seg_context *context, const seg_job *job, const seg_request *request)
{
    for (int part = 0; part < SEG_MAX_PARTS; part++) {
        if (job->parts[part].required && !seg_part_is_present(&request->parts[part])) {
            return seg_fail(context, SEG_INVALID, "the part '%s' is missing: %s",
                            job->parts[part].name, job->parts[part].help);
        }
    }
    return SEG_OK;
}
