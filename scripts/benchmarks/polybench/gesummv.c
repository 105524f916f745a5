// The loops of gesummv.clv.
#include "common.h"

double a[N][N], b[N][N], x[N];
double y[N];
double ax[N];

void kernel(void) {
  FOR(i, 0, N) {
    FOR(j, 0, N) {
      ax[i] += a[i][j] * x[j];
      y[i] += b[i][j] * x[j];
    }
    y[i] = 1.5 * ax[i] + 1.2 * y[i];
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) a[i][j] = noise(i, j, 1);
  FOR(i, 0, N)
    FOR(j, 0, N) b[i][j] = noise(i, j, 2);
  FOR(j, 0, N) x[j] = noise(0, j, 3);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, y);
  printf("%.9f\n", seconds);
}
