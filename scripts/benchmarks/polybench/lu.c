// The loops of lu.clv.
#include "common.h"

double a[N][N];
double f[N][N];

void kernel(void) {
  COPY(f, a);
  FOR(i, 0, N) {
    FOR(j, 0, i) {
      FOR(k, 0, j) f[i][j] -= f[i][k] * f[k][j];
      f[i][j] /= f[j][j];
    }
    FOR(j, i, N)
      FOR(k, 0, i) f[i][j] -= f[i][k] * f[k][j];
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) a[i][j] = noise(i < j ? i : j, i < j ? j : i, 1) + (i == j ? N : 0);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, f);
  printf("%.9f\n", seconds);
}
