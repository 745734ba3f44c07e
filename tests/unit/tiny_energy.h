/* Random energies that are small enough to search exhaustively, and that search. */
#ifndef SEG_TESTS_TINY_ENERGY_H
#define SEG_TESTS_TINY_ENERGY_H

#include "core/discrete/solve.h"

enum { TINY_MAX_NODES = 12 };

typedef enum { TINY_GRID_4, TINY_GRID_8, TINY_GRAPH, TINY_FOREST, TINY_SHAPES } tiny_shape;

typedef enum {
    TINY_METRIC,     /* Potts or truncated linear */
    TINY_SEMIMETRIC, /* truncated quadratic */
    TINY_CONVEX,     /* linear or quadratic */
    TINY_ANY,        /* random tables; off a grid, one for each edge and uneven label counts */
    TINY_PRIORS,
} tiny_prior;

/* Every other seed gives small whole numbers, so that ties are common. */
seg_energy tiny_energy(uint64_t seed, tiny_shape shape, tiny_prior prior, int nodes, int labels);

/* Adds a label cost, cliques, or both. */
void tiny_add_higher_order(uint64_t seed, seg_energy *energy);

/* Written apart from the product's. */
double tiny_value(const seg_energy *energy, const uint16_t *labels);

/* Steps through all labellings from all zeros; false after the last. */
bool tiny_next(const seg_energy *energy, uint16_t *labels);

double tiny_minimum(const seg_energy *energy);

/* Also checks what must hold of every answer: its energy, its bound, its claim to be optimal, and
 * the memory estimate. `start` may be nullptr. */
seg_solution tiny_solve(const seg_energy *energy, seg_solver solver, const uint16_t *start);

#define TINY_TOLERANCE 1e-4

uint16_t *tiny_random_labels(int seed, const seg_energy *energy);

#endif
