// The loops of heat-3d.clv.
#include "common.h"

double start[N][N][N];
double a[N][N][N];
double b[N][N][N];

void kernel(void) {
  COPY(a, start);
  COPY(b, start);
  FOR(t, 0, STEPS) {
    FOR(i, 1, N - 1)
      FOR(j, 1, N - 1)
        FOR(k, 1, N - 1)
          b[i][j][k] = 0.125 * (a[i + 1][j][k] - 2 * a[i][j][k] + a[i - 1][j][k]) +
                       0.125 * (a[i][j + 1][k] - 2 * a[i][j][k] + a[i][j - 1][k]) +
                       0.125 * (a[i][j][k + 1] - 2 * a[i][j][k] + a[i][j][k - 1]) + a[i][j][k];
    FOR(i, 1, N - 1)
      FOR(j, 1, N - 1)
        FOR(k, 1, N - 1)
          a[i][j][k] = 0.125 * (b[i + 1][j][k] - 2 * b[i][j][k] + b[i - 1][j][k]) +
                       0.125 * (b[i][j + 1][k] - 2 * b[i][j][k] + b[i][j - 1][k]) +
                       0.125 * (b[i][j][k + 1] - 2 * b[i][j][k] + b[i][j][k - 1]) + b[i][j][k];
  }
}

int main(void) {
  FOR(h, 0, N)
    FOR(i, 0, N)
      FOR(j, 0, N) start[h][i][j] = noise(h * N + i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, a);
  printf("%.9f\n", seconds);
}
