// The loops of trisolv.clv.
#include "common.h"

double a[N][N], b[N];
double x[N];

void kernel(void) {
  FOR(i, 0, N) {
    x[i] = b[i];
    FOR(j, 0, i) x[i] -= a[i][j] * x[j];
    x[i] /= a[i][i];
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) a[i][j] = noise(i < j ? i : j, i < j ? j : i, 1) + (i == j ? N : 0);
  FOR(j, 0, N) b[j] = noise(0, j, 2);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, x);
  printf("%.9f\n", seconds);
}
