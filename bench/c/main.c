/* Prints nanoseconds a call, generated and by hand: of passing calls, then of failing ones. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "checks.h"

enum { LAYERS = 4, REPEATS = 50000, ROUNDS = 200 };

typedef struct layer {
    int64_t input[4], weight[4], stride[2], padding[2], dilation[2], groups;
} layer;

/* A ResNet's stem and a pointwise layer, a depthwise layer, and a dilated one. */
static const layer passing[LAYERS] = {
    {{1, 3, 224, 224}, {64, 3, 7, 7}, {2, 2}, {3, 3}, {1, 1}, 1},
    {{1, 256, 56, 56}, {64, 256, 1, 1}, {1, 1}, {0, 0}, {1, 1}, 1},
    {{1, 96, 112, 112}, {96, 1, 3, 3}, {2, 2}, {1, 1}, {1, 1}, 96},
    {{2, 512, 65, 65}, {256, 512, 3, 3}, {1, 1}, {12, 12}, {12, 12}, 1},
};
static const layer failing[LAYERS] = {
    {{1, 3, 224, 224}, {768, 3, 32, 32}, {32, 32}, {0, 0}, {1, 1}, 1},
    {{1, 9000, 7, 7}, {64, 9000, 1, 1}, {1, 1}, {0, 0}, {1, 1}, 1},
    {{1, 96, 112, 112}, {96, 1, 3, 3}, {2, 2}, {2, 2}, {2, 2}, 96},
    {{2, 512, 65, 65}, {256, 512, 3, 3}, {1, 1}, {24, 24}, {24, 24}, 1},
};

static opfit_s100_conv2d_args call_of(const layer *l)
{
    opfit_s100_conv2d_args args = opfit_s100_conv2d_defaults();
    args.input = opfit_tensor_of(OPFIT_INT8, 4, l->input);
    args.weight = opfit_tensor_of(OPFIT_INT8, 4, l->weight);
    args.bias = opfit_tensor_of(OPFIT_FLOAT32, 1, l->weight);
    args.stride = opfit_ints_value(2, l->stride);
    args.padding = opfit_ints_value(2, l->padding);
    args.dilation = opfit_ints_value(2, l->dilation);
    args.groups = l->groups;
    return args;
}

static opfit_result result;
static findings found;

static bool both_give(opfit_verdict verdict, const opfit_s100_conv2d_args *args)
{
    if (generated(args, &result) != verdict || by_hand(args, &found) != verdict) return false;
    for (int rule = 0; rule < opfit_s100_conv2d_rules().count; rule++) {
        const bool broken = opfit_rule_verdict(&result, rule) == OPFIT_UNSUPPORTED;
        if (broken != (found.broken >> rule & 1)) return false;
    }
    return !memcmp(result.outputs[0].shape, found.shape, sizeof found.shape);
}

static double cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

/* The two take turns, and each one's best round counts. */
static void measure(const layer *layers, opfit_verdict verdict)
{
    opfit_s100_conv2d_args calls[LAYERS];
    for (int i = 0; i < LAYERS; i++) {
        calls[i] = call_of(&layers[i]);
        if (!both_give(verdict, &calls[i])) {
            fprintf(stderr, "the checks disagree: bring by_hand.c in line with the spec\n");
            exit(1);
        }
    }
    double best[2] = {HUGE_VAL, HUGE_VAL};
    for (int round = 0; round < ROUNDS; round++) {
        const double start = cpu_nanoseconds();
        for (int i = 0; i < REPEATS; i++) generated(&calls[i % LAYERS], &result);
        const double middle = cpu_nanoseconds();
        for (int i = 0; i < REPEATS; i++) by_hand(&calls[i % LAYERS], &found);
        best[1] = fmin(best[1], cpu_nanoseconds() - middle);
        best[0] = fmin(best[0], middle - start);
    }
    printf("%f %f\n", best[0] / REPEATS, best[1] / REPEATS);
}

int main(void)
{
    measure(passing, OPFIT_SUPPORTED);
    measure(failing, OPFIT_UNSUPPORTED);
    return 0;
}
