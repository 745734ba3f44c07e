#include "core/net/onednn.h"

#include <pthread.h>

#include "core/base/numbers.h"
#include "core/net/late_onednn.h"
#include "core/simd/dispatch.h"

#if DNNL_VERSION_MAJOR >= 3
#define LAYOUT(described) (described)
#else
#define LAYOUT(described) (&(described))
#define const_dnnl_memory_desc_t const dnnl_memory_desc_t *
#endif

struct seg_convolution {
    seg_direction direction;
    dnnl_engine_t engine;
    dnnl_memory_desc_t input, output, any_weights, plain_weights;
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t chosen;
    dnnl_primitive_t primitive;
};

enum { RANK = 4, MAX_ARGUMENTS = 4 };

static const int arguments_of[SEG_DIRECTION_COUNT][MAX_ARGUMENTS] = {
    {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD},
    {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_SRC, DNNL_ARG_SCRATCHPAD},
    {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_SCRATCHPAD},
};

/* oneDNN's cache hands a new primitive from thread to thread by means that ThreadSanitizer cannot
 * see. Creating them in turn makes that order plain, and a cached one takes microseconds. */
static pthread_mutex_t creation = PTHREAD_MUTEX_INITIALIZER;

#define DNNL_TRY(call)                                                                             \
    do {                                                                                           \
        const dnnl_status_t tried = (call);                                                        \
        if (tried != dnnl_success) {                                                               \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

bool seg_narrow_is_native(void)
{
    const unsigned needed = dnnl_cpu_isa_avx512_core_bf16;
    return seg_current_isa() == SEG_AVX512 && (dnnl_get_effective_cpu_isa() & needed) == needed;
}

static dnnl_status_t describe_arrays(seg_convolution *self, const seg_convolution_shape *shape)
{
    const dnnl_data_type_t type = shape->narrow ? dnnl_bf16 : dnnl_f32;
    const dnnl_data_type_t weight_type = self->direction == SEG_TOWARDS_WEIGHTS ? dnnl_f32 : type;
    const dnnl_dims_t input = {shape->batch, shape->inputs, shape->height, shape->width};
    const dnnl_dims_t output = {shape->batch, shape->outputs, shape->height / shape->stride,
                                shape->width / shape->stride};
    const dnnl_dims_t weights = {shape->outputs, shape->inputs, shape->kernel, shape->kernel};
    DNNL_TRY(dnnl_memory_desc_create_with_tag(&self->input, RANK, input, type, dnnl_nhwc));
    DNNL_TRY(dnnl_memory_desc_create_with_tag(&self->output, RANK, output, type, dnnl_nhwc));
    DNNL_TRY(dnnl_memory_desc_create_with_tag(&self->any_weights, RANK, weights, weight_type,
                                              dnnl_format_tag_any));
    return dnnl_memory_desc_create_with_tag(&self->plain_weights, RANK, weights, dnnl_f32,
                                            dnnl_hwio);
}

/* Version 2 describes the operation in a step of its own. Backward passes go without the optional
 * hint of their forward pass, which no processor implementation reads. */
static dnnl_status_t choose_implementation(seg_convolution *self,
                                           const seg_convolution_shape *shape)
{
    const int padding = (shape->kernel - 1) * shape->dilation + 1 - shape->stride;
    const dnnl_dims_t strides = {shape->stride, shape->stride};
    const dnnl_dims_t gaps = {shape->dilation - 1, shape->dilation - 1};
    const dnnl_dims_t before = {padding - padding / 2, padding - padding / 2};
    const dnnl_dims_t after = {padding / 2, padding / 2};
#define OPERANDS dnnl_convolution_direct, LAYOUT(self->input), LAYOUT(self->any_weights)
#define GEOMETRY LAYOUT(self->output), strides, gaps, before, after
#if DNNL_VERSION_MAJOR >= 3
    if (self->direction == SEG_FORWARD) {
        return dnnl_convolution_forward_primitive_desc_create(&self->chosen, self->engine,
                                                              dnnl_forward_inference, OPERANDS,
                                                              nullptr, GEOMETRY, self->attributes);
    }
    if (self->direction == SEG_TOWARDS_INPUT) {
        return dnnl_convolution_backward_data_primitive_desc_create(
            &self->chosen, self->engine, OPERANDS, GEOMETRY, nullptr, self->attributes);
    }
    return dnnl_convolution_backward_weights_primitive_desc_create(
        &self->chosen, self->engine, OPERANDS, nullptr, GEOMETRY, nullptr, self->attributes);
#else
    dnnl_convolution_desc_t operation;
    if (self->direction == SEG_FORWARD) {
        DNNL_TRY(dnnl_dilated_convolution_forward_desc_init(&operation, dnnl_forward_inference,
                                                            OPERANDS, nullptr, GEOMETRY));
    } else if (self->direction == SEG_TOWARDS_INPUT) {
        DNNL_TRY(dnnl_dilated_convolution_backward_data_desc_init(&operation, OPERANDS, GEOMETRY));
    } else {
        DNNL_TRY(dnnl_dilated_convolution_backward_weights_desc_init(&operation, OPERANDS, nullptr,
                                                                     GEOMETRY));
    }
    return dnnl_primitive_desc_create(&self->chosen, &operation, self->attributes, self->engine,
                                      nullptr);
#endif
}

static dnnl_status_t build(seg_convolution *self, const seg_convolution_shape *shape)
{
    omp_set_num_threads(1);
    dnnl_set_jit_profiling_flags(DNNL_JIT_PROFILE_NONE); /* or it searches the disk for VTune */
    DNNL_TRY(dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    DNNL_TRY(dnnl_primitive_attr_create(&self->attributes));
    DNNL_TRY(dnnl_primitive_attr_set_scratchpad_mode(self->attributes, dnnl_scratchpad_mode_user));
    DNNL_TRY(describe_arrays(self, shape));
    DNNL_TRY(choose_implementation(self, shape));
    return dnnl_primitive_create(&self->primitive, self->chosen);
}

static void release(void *object)
{
    seg_convolution *self = object;
    dnnl_primitive_destroy(self->primitive);
    dnnl_primitive_desc_destroy(self->chosen);
    dnnl_primitive_attr_destroy(self->attributes);
    dnnl_memory_desc_destroy(self->input);
    dnnl_memory_desc_destroy(self->output);
    dnnl_memory_desc_destroy(self->any_weights);
    dnnl_memory_desc_destroy(self->plain_weights);
    if (self->engine) {
        dnnl_engine_destroy(self->engine);
    }
}

seg_status seg_convolution_create(seg_context *context, const seg_convolution_shape *shape,
                                  seg_direction direction, const seg_convolution **convolution)
{
    seg_convolution *self = seg_allocate_zeroed(context, 1, sizeof *self);
    if (!self) {
        return SEG_NO_MEMORY;
    }
    SEG_TRY(seg_adopt(context, self, release));
    self->direction = direction;
    pthread_mutex_lock(&creation);
    const dnnl_status_t status = build(self, shape);
    pthread_mutex_unlock(&creation);
    if (status != dnnl_success) {
        return seg_fail(context, status == dnnl_out_of_memory ? SEG_NO_MEMORY : SEG_FAILED,
                        "oneDNN could not make a convolution: %s", dnnl_status2str(status));
    }
    *convolution = self;
    return SEG_OK;
}

static const_dnnl_memory_desc_t layout_of(const_dnnl_primitive_desc_t chosen, int argument)
{
    return dnnl_primitive_desc_query_md(chosen, dnnl_query_exec_arg_md, argument);
}

static const_dnnl_memory_desc_t packed_layout(const seg_convolution *self)
{
    return layout_of(self->chosen, self->direction == SEG_TOWARDS_WEIGHTS ? DNNL_ARG_DIFF_WEIGHTS
                                                                          : DNNL_ARG_WEIGHTS);
}

size_t seg_convolution_scratch_bytes(const seg_convolution *convolution)
{
    return dnnl_memory_desc_get_size(layout_of(convolution->chosen, DNNL_ARG_SCRATCHPAD));
}

size_t seg_convolution_packed_bytes(const seg_convolution *convolution)
{
    return dnnl_memory_desc_get_size(packed_layout(convolution));
}

bool seg_convolutions_pack_alike(const seg_convolution *one, const seg_convolution *other)
{
    return dnnl_memory_desc_equal(packed_layout(one), packed_layout(other));
}

static bool execute(dnnl_engine_t engine, dnnl_primitive_t primitive, int count, const int *names,
                    const void *const *arrays)
{
    const_dnnl_primitive_desc_t chosen = nullptr;
    dnnl_stream_t stream = nullptr;
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS] = {0};
    bool fine = dnnl_primitive_get_primitive_desc(primitive, &chosen) == dnnl_success &&
                dnnl_stream_create(&stream, engine, dnnl_stream_default_flags) == dnnl_success;
    for (int index = 0; fine && index < count; index++) {
        arguments[index].arg = names[index];
        fine = dnnl_memory_create(&arguments[index].memory, layout_of(chosen, names[index]), engine,
                                  (void *)arrays[index]) == dnnl_success;
    }
    fine = fine && dnnl_primitive_execute(primitive, stream, count, arguments) == dnnl_success &&
           dnnl_stream_wait(stream) == dnnl_success;
    for (int index = 0; index < count; index++) {
        dnnl_memory_destroy(arguments[index].memory);
    }
    dnnl_stream_destroy(stream);
    return fine;
}

bool seg_convolution_run(const seg_convolution *convolution, const void *first, const void *second,
                         void *result, void *scratch)
{
    omp_set_num_threads(1);
    return execute(convolution->engine, convolution->primitive, MAX_ARGUMENTS,
                   arguments_of[convolution->direction],
                   (const void *[]){first, second, result, scratch});
}

bool seg_convolution_repack(const seg_convolution *convolution, const void *source, void *target)
{
    omp_set_num_threads(1);
    const bool unpacks = convolution->direction == SEG_TOWARDS_WEIGHTS;
    const_dnnl_memory_desc_t plain = LAYOUT(convolution->plain_weights);
    const_dnnl_memory_desc_t packed = packed_layout(convolution);
    dnnl_engine_t engine = convolution->engine;
    dnnl_primitive_desc_t chosen = nullptr;
    dnnl_primitive_t reorder = nullptr;
    const int names[] = {DNNL_ARG_FROM, DNNL_ARG_TO};
    pthread_mutex_lock(&creation);
    const bool created = dnnl_reorder_primitive_desc_create(&chosen, unpacks ? packed : plain,
                                                            engine, unpacks ? plain : packed,
                                                            engine, nullptr) == dnnl_success &&
                         dnnl_primitive_create(&reorder, chosen) == dnnl_success;
    pthread_mutex_unlock(&creation);
    const bool fine = created && execute(engine, reorder, SEG_COUNT(names), names,
                                         (const void *[]){source, target});
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(chosen);
    return fine;
}

bool seg_multiply_matrices(bool transposed, int rows, int inner, int columns, const float *left,
                           const float *right, float *product)
{
    omp_set_num_threads(1);
    return dnnl_sgemm(transposed ? 'T' : 'N', 'N', rows, columns, inner, 1, left,
                      transposed ? rows : inner, right, columns, 0, product,
                      columns) == dnnl_success;
}
