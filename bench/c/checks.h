#include "opfit_s100.h"

/* Each is compiled on its own, so that neither is folded into the timing loop. */
opfit_verdict generated(const opfit_s100_conv2d_args *args, opfit_result *result);

typedef struct findings {
    uint32_t broken, undecided; /* A bit for each rule. */
    int64_t rank, shape[4];
} findings;

opfit_verdict by_hand(const opfit_s100_conv2d_args *args, findings *found);
