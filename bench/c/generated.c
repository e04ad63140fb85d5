#include "checks.h"

opfit_verdict generated(const opfit_s100_conv2d_args *args, opfit_result *result)
{
    return opfit_s100_conv2d_check(args, result);
}
