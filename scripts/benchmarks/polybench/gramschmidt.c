// The loops of gramschmidt.clv.
#include "common.h"

double a[M][N];
double q[M][N], r[N][N];
double rest[M][N];

void kernel(void) {
  COPY(rest, a);
  FOR(k, 0, N) {
    double square = 0;
    FOR(i, 0, M) square += rest[i][k] * rest[i][k];
    r[k][k] = sqrt(square);
    FOR(i, 0, M) q[i][k] = rest[i][k] / r[k][k];
    FOR(j, k + 1, N) {
      FOR(i, 0, M) r[k][j] += q[i][k] * rest[i][j];
      FOR(i, 0, M) rest[i][j] -= q[i][k] * r[k][j];
    }
  }
}

int main(void) {
  FOR(i, 0, M)
    FOR(j, 0, N) a[i][j] = noise(i, j, 1) - 0.5;
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, q);
  PRINT_CHECKSUM(double, r);
  printf("%.9f\n", seconds);
}
