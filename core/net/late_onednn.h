/* oneDNN 2 or 3, loaded at its first use. The Makefile finds its name, SEG_ONEDNN. */
#ifndef SEG_NET_LATE_ONEDNN_H
#define SEG_NET_LATE_ONEDNN_H

#include <dnnl.h>
#include <dnnl_debug.h>

#include "core/base/late.h"

/* From OpenMP, whose header not every compiler has. oneDNN's sums change with its thread count. */
void omp_set_num_threads(int threads);

#if DNNL_VERSION_MAJOR >= 3
#define dnnl_convolution_backward_data_primitive_desc_create                                       \
    SEG_LATE(SEG_ONEDNN, dnnl_convolution_backward_data_primitive_desc_create)
#define dnnl_convolution_backward_weights_primitive_desc_create                                    \
    SEG_LATE(SEG_ONEDNN, dnnl_convolution_backward_weights_primitive_desc_create)
#define dnnl_convolution_forward_primitive_desc_create                                             \
    SEG_LATE(SEG_ONEDNN, dnnl_convolution_forward_primitive_desc_create)
#define dnnl_memory_desc_create_with_tag SEG_LATE(SEG_ONEDNN, dnnl_memory_desc_create_with_tag)
#define dnnl_memory_desc_destroy SEG_LATE(SEG_ONEDNN, dnnl_memory_desc_destroy)
#else
#define dnnl_dilated_convolution_backward_data_desc_init                                           \
    SEG_LATE(SEG_ONEDNN, dnnl_dilated_convolution_backward_data_desc_init)
#define dnnl_dilated_convolution_backward_weights_desc_init                                        \
    SEG_LATE(SEG_ONEDNN, dnnl_dilated_convolution_backward_weights_desc_init)
#define dnnl_dilated_convolution_forward_desc_init                                                 \
    SEG_LATE(SEG_ONEDNN, dnnl_dilated_convolution_forward_desc_init)
#define dnnl_primitive_desc_create SEG_LATE(SEG_ONEDNN, dnnl_primitive_desc_create)
#define dnnl_memory_desc_create_with_tag SEG_LATE(SEG_ONEDNN, dnnl_memory_desc_init_by_tag)
#define dnnl_memory_desc_destroy(described) ((void)0)
#endif

#define dnnl_engine_create SEG_LATE(SEG_ONEDNN, dnnl_engine_create)
#define dnnl_engine_destroy SEG_LATE(SEG_ONEDNN, dnnl_engine_destroy)
#define dnnl_get_effective_cpu_isa SEG_LATE(SEG_ONEDNN, dnnl_get_effective_cpu_isa)
#define dnnl_memory_create SEG_LATE(SEG_ONEDNN, dnnl_memory_create)
#define dnnl_memory_desc_equal SEG_LATE(SEG_ONEDNN, dnnl_memory_desc_equal)
#define dnnl_memory_desc_get_size SEG_LATE(SEG_ONEDNN, dnnl_memory_desc_get_size)
#define dnnl_memory_destroy SEG_LATE(SEG_ONEDNN, dnnl_memory_destroy)
#define dnnl_primitive_attr_create SEG_LATE(SEG_ONEDNN, dnnl_primitive_attr_create)
#define dnnl_primitive_attr_destroy SEG_LATE(SEG_ONEDNN, dnnl_primitive_attr_destroy)
#define dnnl_primitive_attr_set_scratchpad_mode                                                    \
    SEG_LATE(SEG_ONEDNN, dnnl_primitive_attr_set_scratchpad_mode)
#define dnnl_primitive_create SEG_LATE(SEG_ONEDNN, dnnl_primitive_create)
#define dnnl_primitive_desc_destroy SEG_LATE(SEG_ONEDNN, dnnl_primitive_desc_destroy)
#define dnnl_primitive_desc_query_md SEG_LATE(SEG_ONEDNN, dnnl_primitive_desc_query_md)
#define dnnl_primitive_destroy SEG_LATE(SEG_ONEDNN, dnnl_primitive_destroy)
#define dnnl_primitive_execute SEG_LATE(SEG_ONEDNN, dnnl_primitive_execute)
#define dnnl_primitive_get_primitive_desc SEG_LATE(SEG_ONEDNN, dnnl_primitive_get_primitive_desc)
#define dnnl_reorder_primitive_desc_create SEG_LATE(SEG_ONEDNN, dnnl_reorder_primitive_desc_create)
#define dnnl_set_jit_profiling_flags SEG_LATE(SEG_ONEDNN, dnnl_set_jit_profiling_flags)
#define dnnl_sgemm SEG_LATE(SEG_ONEDNN, dnnl_sgemm)
#define dnnl_status2str SEG_LATE(SEG_ONEDNN, dnnl_status2str)
#define dnnl_stream_create SEG_LATE(SEG_ONEDNN, dnnl_stream_create)
#define dnnl_stream_destroy SEG_LATE(SEG_ONEDNN, dnnl_stream_destroy)
#define dnnl_stream_wait SEG_LATE(SEG_ONEDNN, dnnl_stream_wait)
#define omp_set_num_threads SEG_LATE(SEG_ONEDNN, omp_set_num_threads)

#endif
