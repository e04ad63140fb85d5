#include <stdio.h>

#include "opfit_pebble.h"

enum { LINE_BUFFERS = 5 };
_Static_assert(OPFIT_PEBBLE_CONV2D_KERNEL_KH_MAX <= LINE_BUFFERS, "too few line buffers");

int main(void)
{
    const int64_t image[] = {1, 3, 32, 32};
    for (int64_t size = 5; size <= 7; size += 2) {
        const int64_t filters[] = {8, 3, size, size};
        opfit_pebble_conv2d_args args = opfit_pebble_conv2d_defaults();
        args.input = opfit_tensor_of(OPFIT_INT8, 4, image);
        args.weight = opfit_tensor_of(OPFIT_INT8, 4, filters);

        opfit_result result;
        opfit_pebble_conv2d_check(&args, &result);
        printf("kernel %d: %s\n", (int)size, opfit_verdict_name(result.verdict));
        for (int i = 0; i < result.finding_count; i++) {
            printf("  %s: %s\n", result.findings[i].rule->id, result.findings[i].rule->text);
        }
    }
    return 0;
}
