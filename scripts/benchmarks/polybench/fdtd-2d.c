// The loops of fdtd-2d.clv.
#include "common.h"

double ex0[NX][NY], ey0[NX][NY], hz0[NX][NY], drive[STEPS];
double ex[NX][NY], ey[NX][NY], hz[NX][NY];

void kernel(void) {
  COPY(ex, ex0);
  COPY(ey, ey0);
  COPY(hz, hz0);
  FOR(t, 0, STEPS) {
    FOR(j, 0, NY) ey[0][j] = drive[t];
    FOR(i, 1, NX)
      FOR(j, 0, NY) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
    FOR(i, 0, NX)
      FOR(j, 1, NY) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
    FOR(i, 0, NX - 1)
      FOR(j, 0, NY - 1) hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
  }
}

int main(void) {
  FOR(i, 0, NX)
    FOR(j, 0, NY) ex0[i][j] = noise(i, j, 1);
  FOR(i, 0, NX)
    FOR(j, 0, NY) ey0[i][j] = noise(i, j, 2);
  FOR(i, 0, NX)
    FOR(j, 0, NY) hz0[i][j] = noise(i, j, 3);
  FOR(j, 0, STEPS) drive[j] = noise(0, j, 4);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, ex);
  PRINT_CHECKSUM(double, ey);
  PRINT_CHECKSUM(double, hz);
  printf("%.9f\n", seconds);
}
