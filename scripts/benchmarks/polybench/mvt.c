// The loops of mvt.clv.
#include "common.h"

double a[N][N], p[N], q[N], u[N], v[N];
double x[N], y[N];

void kernel(void) {
  COPY(x, p);
  COPY(y, q);
  FOR(i, 0, N)
    FOR(j, 0, N) x[i] += a[i][j] * u[j];
  FOR(i, 0, N)
    FOR(j, 0, N) y[i] += a[j][i] * v[j];
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) a[i][j] = noise(i, j, 1);
  FOR(j, 0, N) p[j] = noise(0, j, 2);
  FOR(j, 0, N) q[j] = noise(0, j, 3);
  FOR(j, 0, N) u[j] = noise(0, j, 4);
  FOR(j, 0, N) v[j] = noise(0, j, 5);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, x);
  PRINT_CHECKSUM(double, y);
  printf("%.9f\n", seconds);
}
