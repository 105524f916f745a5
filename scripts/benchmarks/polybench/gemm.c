// The loops of gemm.clv.
#include "common.h"

double a[NI][NK], b[NK][NJ], c[NI][NJ];
double out[NI][NJ];

void kernel(void) {
  FOR(i, 0, NI) {
    FOR(j, 0, NJ) out[i][j] = 1.2 * c[i][j];
    FOR(k, 0, NK)
      FOR(j, 0, NJ) out[i][j] += 1.5 * a[i][k] * b[k][j];
  }
}

int main(void) {
  FOR(i, 0, NI)
    FOR(j, 0, NK) a[i][j] = noise(i, j, 1);
  FOR(i, 0, NK)
    FOR(j, 0, NJ) b[i][j] = noise(i, j, 2);
  FOR(i, 0, NI)
    FOR(j, 0, NJ) c[i][j] = noise(i, j, 3);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
