#include "core/segment/segment_options.h"

#include "core/transfer/transfer.h"

const seg_option seg_option_levels = {
    .name = "levels",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = 16,
    .fallback = "2",
    .help = "Levels of the hierarchy, each half the size of the next. 1 is a flat CRF.",
};

const seg_option seg_option_transfer = {
    .name = "transfer",
    .type = SEG_OPTION_BOOLEAN,
    .fallback = "true",
    .help = "Warp the labels of similar training scenes, to start the CRF and weight the unaries.",
};

const seg_option seg_option_transfer_weight = {
    .name = "transfer_weight",
    .type = SEG_OPTION_NUMBER,
    .minimum = 0,
    .maximum = 100,
    .fallback = "0.1",
    .help = "The weight of the transferred labels' log probabilities in the unaries. A model has "
            "its own default.",
};

const seg_option seg_option_transfer_neighbours = {
    .name = "transfer_neighbours",
    .type = SEG_OPTION_INTEGER,
    .minimum = 1,
    .maximum = SEG_TRANSFER_CANDIDATES,
    .fallback = "30",
    .help = "How many of the best matches are blended, by local fit. The paper warps only 1.",
};

const seg_option seg_option_mixture = {
    .name = "mixture",
    .type = SEG_OPTION_BOOLEAN,
    .fallback = "true",
    .help = "Use the Gaussian-mixture pairwise terms.",
};

const seg_option seg_option_mixture_weight = {
    .name = "mixture_weight",
    .type = SEG_OPTION_NUMBER,
    .minimum = 0,
    .maximum = 100,
    .fallback = "0.1",
    .help = "The weight, lambda, of the mixture terms. A model has its own default.",
};

const seg_option *const seg_segment_options[] = {SEG_SEGMENT_OPTIONS, nullptr};
