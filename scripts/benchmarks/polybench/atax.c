// The loops of atax.clv.
#include "common.h"

double a[M][N], x[N];
double y[N];
double ax[M];

void kernel(void) {
  FOR(i, 0, M) {
    FOR(j, 0, N) ax[i] += a[i][j] * x[j];
    FOR(j, 0, N) y[j] += a[i][j] * ax[i];
  }
}

int main(void) {
  FOR(i, 0, M)
    FOR(j, 0, N) a[i][j] = noise(i, j, 1);
  FOR(j, 0, N) x[j] = noise(0, j, 2);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, y);
  printf("%.9f\n", seconds);
}
