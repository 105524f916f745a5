// The loops of ludcmp.clv.
#include "common.h"

double a[N][N], b[N];
double x[N];
double f[N][N], y[N];

void kernel(void) {
  COPY(f, a);
  FOR(i, 0, N) {
    FOR(j, 0, i) {
      double rest = f[i][j];
      FOR(k, 0, j) rest -= f[i][k] * f[k][j];
      f[i][j] = rest / f[j][j];
    }
    FOR(j, i, N) {
      double rest = f[i][j];
      FOR(k, 0, i) rest -= f[i][k] * f[k][j];
      f[i][j] = rest;
    }
  }
  FOR(i, 0, N) {
    double rest = b[i];
    FOR(j, 0, i) rest -= f[i][j] * y[j];
    y[i] = rest;
  }
  FOR_REVERSE(i, 0, N) {
    double rest = y[i];
    FOR(j, i + 1, N) rest -= f[i][j] * x[j];
    x[i] = rest / f[i][i];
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
