/* The S100's conv2d rules as one would write them directly. It trusts its arguments,
 * ignores overflow, and stops at the first fault of form. */

#include "checks.h"

#define BIT(rule) (UINT32_C(1) << OPFIT_S100_CONV2D_RULE_##rule)
#define VALID(rule, holds) if (!(holds)) return found->broken = BIT(VALID_##rule), OPFIT_UNSUPPORTED
#define REQUIRE(rule, holds) if (!(holds)) broken |= BIT(rule)

static inline bool in(int64_t value, int64_t most) { return 1 <= value && value <= most; }
static inline bool quantized(opfit_dtype t) { return t == OPFIT_INT8 || t == OPFIT_INT16; }

static inline bool pair(const opfit_value *value, int64_t *h, int64_t *w)
{
    if (value->kind == OPFIT_KIND_INT) {
        *h = *w = value->as.of_int;
        return true;
    }
    const opfit_ints list = value->as.of_ints;
    if (list.count != 1 && list.count != 2) return false;
    *h = list.at[0];
    *w = list.at[list.count - 1];
    return true;
}

/* With a power of two. */
static inline int64_t lcm(int64_t value, int64_t power)
{
    while (value % power) value *= 2;
    return value;
}

opfit_verdict by_hand(const opfit_s100_conv2d_args *args, findings *found)
{
    const opfit_tensor *input = &args->input, *weight = &args->weight, *bias = &args->bias;
    found->undecided = 0;

    VALID(INPUT, input->rank == 3 || input->rank == 4);
    VALID(WEIGHT, weight->rank == 4);
    const bool batched = input->rank == 4;
    const int64_t *x = input->shape + batched, *w = weight->shape;
    const int64_t B = batched ? x[-1] : 1, C = x[0], H = x[1], W = x[2];
    const int64_t N = w[0], Cg = w[1], KH = w[2], KW = w[3], groups = args->groups;
    VALID(BIAS, !bias->dtype || (bias->rank == 1 && bias->shape[0] == N));

    int64_t SH, SW, PH = 0, PW = 0, DH, DW;
    bool same = false;
    VALID(STRIDE, pair(&args->stride, &SH, &SW));
    if (args->padding.kind == OPFIT_KIND_TEXT) {
        same = !strcmp(args->padding.as.of_text, "same");
        VALID(PADDING, same || !strcmp(args->padding.as.of_text, "valid"));
    } else {
        VALID(PADDING, pair(&args->padding, &PH, &PW));
    }
    VALID(DILATION, pair(&args->dilation, &DH, &DW));
    VALID(GEOMETRY, KH > 0 && KW > 0 && SH > 0 && SW > 0 && DH > 0 && DW > 0 && PH >= 0 && PW >= 0);
    VALID(GROUPS, groups >= 1 && C == Cg * groups && N >= groups && N % groups == 0);

    const int64_t reach_h = DH * (KH - 1) + 1, reach_w = DW * (KW - 1) + 1;
    int64_t OH = H, OW = W;
    if (same) {
        VALID(SAME_STRIDE, SH == 1 && SW == 1);
        VALID(KERNEL_FITS, H >= 1 && W >= 1);
        PH = reach_h / 2;
        PW = reach_w / 2;
    } else {
        VALID(KERNEL_FITS, H + 2 * PH >= reach_h && W + 2 * PW >= reach_w);
        OH = (H + 2 * PH - reach_h) / SH + 1;
        OW = (W + 2 * PW - reach_w) / SW + 1;
    }
    VALID(FILLED, H * W >= 1 || C == 0 || B == 0);

    uint32_t broken = 0;
    const opfit_tensor *output = args->outputs.count ? args->outputs.at : NULL;
    const opfit_dtype y = output ? output->dtype : OPFIT_NO_DTYPE;
    REQUIRE(TYPES, quantized(input->dtype) && quantized(weight->dtype)
                       && (!bias->dtype || bias->dtype == OPFIT_FLOAT32)
                       && (!y || quantized(y) || y == OPFIT_INT32));
    REQUIRE(INPUT_SIZE, in(H, 65536) && in(W, 65536));
    REQUIRE(OUTPUT_SIZE, OH <= 65536 && OW <= 65536);
    REQUIRE(KERNEL, KH <= 31 && KW <= 31);
    REQUIRE(BATCH, in(B, 4096));
    REQUIRE(CHANNELS, in(C, 65536));
    REQUIRE(GROUP_CHANNELS, in(Cg, 8192));
    if (N > 8192) {
        const opfit_fact last = args->facts.last_conv;
        REQUIRE(FILTERS, N <= 65536 && (!last.known || last.value));
        if (N <= 65536 && !last.known) found->undecided = BIT(FILTERS);
    }
    REQUIRE(FILTER_SIZE, in(KH * KW * Cg, 65536));
    if (groups > 1) {
        const int64_t Ng = N / groups;
        const int64_t merges = Cg ? lcm(Ng * (lcm(Cg, 4) / Cg), 8) / Ng : 0;
        const int64_t merged = Cg * (merges < groups ? merges : groups);
        REQUIRE(MERGED_GROUPS, in(merged, 65535) && KH * KW * merged <= 65535);
        if (input->dtype == OPFIT_INT16 && groups == C)
            REQUIRE(DEPTHWISE_STRIDE, (SH % 2 || SH == 2) && (SW % 2 || SW == 2));
    }
    REQUIRE(STRIDE, SH <= 256 && SW <= 256);
    REQUIRE(PADDING, PH <= 256 && PW <= 256);
    REQUIRE(DILATION, DH <= 18 && DW <= 18);
    if (DH > 1 || DW > 1) REQUIRE(DILATED_STRIDE, SH == 1 && SW == 1);

    int64_t *shape = found->shape + batched;
    found->rank = input->rank;
    found->shape[0] = B;
    shape[0] = C ? N : 0;
    shape[1] = OH;
    shape[2] = OW;
    bool agrees = args->outputs.count <= 1;
    if (output && output->shape) {
        agrees = agrees && output->rank == found->rank;
        for (int64_t i = 0; agrees && i < found->rank; i++)
            agrees = output->shape[i] == found->shape[i];
    }
    REQUIRE(VALID_OUTPUTS, agrees);

    found->broken = broken;
    return broken ? OPFIT_UNSUPPORTED : found->undecided ? OPFIT_UNDECIDED : OPFIT_SUPPORTED;
}
