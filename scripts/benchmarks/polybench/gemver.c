// The loops of gemver.clv.
#include "common.h"

double a[N][N], u1[N], v1[N], u2[N], v2[N], y[N], z[N];
double x[N], w[N];
double b[N][N];

void kernel(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) b[i][j] = a[i][j] + u1[i] * v1[j] + u2[i] * v2[j];
  FOR(i, 0, N)
    FOR(j, 0, N) x[i] += 1.2 * b[j][i] * y[j];
  FOR(i, 0, N) x[i] += z[i];
  FOR(i, 0, N)
    FOR(j, 0, N) w[i] += 1.5 * b[i][j] * x[j];
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) a[i][j] = noise(i, j, 1);
  FOR(j, 0, N) u1[j] = noise(0, j, 2);
  FOR(j, 0, N) v1[j] = noise(0, j, 3);
  FOR(j, 0, N) u2[j] = noise(0, j, 4);
  FOR(j, 0, N) v2[j] = noise(0, j, 5);
  FOR(j, 0, N) y[j] = noise(0, j, 6);
  FOR(j, 0, N) z[j] = noise(0, j, 7);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, x);
  PRINT_CHECKSUM(double, w);
  printf("%.9f\n", seconds);
}
