/* Blocks in a function that has saved SVE registers, so that the size of its frame depends on the processor.
 */
#include <arm_sve.h>

#include "hang.h"

static double result[32];

KEEP_FRAME static svfloat64_t square_later(svfloat64_t values)
{
    announce_ready();
    pause();
    return svmul_x(svptrue_b64(), values, values);
}

int main(int argc, char **argv)
{
    svst1(svptrue_b64(), result, square_later(svdup_f64(argc)));
    return result[0] == 0;
}
