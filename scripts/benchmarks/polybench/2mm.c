// The loops of 2mm.clv.
#include "common.h"

double a[NI][NK], b[NK][NJ], c[NJ][NL], d[NI][NL];
double out[NI][NL];
double ab[NI][NJ];

void kernel(void) {
  FOR(i, 0, NI)
    FOR(j, 0, NJ)
      FOR(k, 0, NK) ab[i][j] += 1.5 * a[i][k] * b[k][j];
  FOR(i, 0, NI)
    FOR(j, 0, NL) {
      out[i][j] = 1.2 * d[i][j];
      FOR(k, 0, NJ) out[i][j] += ab[i][k] * c[k][j];
    }
}

int main(void) {
  FOR(i, 0, NI)
    FOR(j, 0, NK) a[i][j] = noise(i, j, 1);
  FOR(i, 0, NK)
    FOR(j, 0, NJ) b[i][j] = noise(i, j, 2);
  FOR(i, 0, NJ)
    FOR(j, 0, NL) c[i][j] = noise(i, j, 3);
  FOR(i, 0, NI)
    FOR(j, 0, NL) d[i][j] = noise(i, j, 4);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
