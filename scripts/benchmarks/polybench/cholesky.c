// The loops of cholesky.clv.
#include "common.h"

double a[N][N];
double l[N][N];

void kernel(void) {
  COPY(l, a);
  FOR(i, 0, N) {
    FOR(j, 0, i) {
      FOR(k, 0, j) l[i][j] -= l[i][k] * l[j][k];
      l[i][j] /= l[j][j];
    }
    FOR(k, 0, i) l[i][i] -= l[i][k] * l[i][k];
    l[i][i] = sqrt(l[i][i]);
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) a[i][j] = noise(i < j ? i : j, i < j ? j : i, 1) + (i == j ? N : 0);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, l);
  printf("%.9f\n", seconds);
}
