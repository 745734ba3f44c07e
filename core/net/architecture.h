/* The net from which training starts. */
#ifndef SEG_NET_ARCHITECTURE_H
#define SEG_NET_ARCHITECTURE_H

#include "core/net/network.h"

/* With random weights, an auxiliary head after the head, and no input scaling yet. */
seg_status seg_network_create(seg_context *context, int bands, int classes, uint64_t seed,
                              seg_network *network);

/* The same, but with the layers, weights and input scaling of `initial`. `initial_classes` holds
 * each class's number there, or -1; nullptr means that all are new. */
seg_status seg_network_adapt(seg_context *context, const seg_network *initial, int classes,
                             const int *initial_classes, uint64_t seed, seg_network *network);

#endif
