// The loops of adi.clv.
#include "common.h"

double start[N][N];
double u[N][N];
double v[N][N], p[N][N], q[N][N];

void kernel(void) {
  COPY(u, start);
  FOR(t, 0, STEPS) {
    FOR(i, 1, N - 1) {
      v[0][i] = 1;
      p[i][0] = 0;
      q[i][0] = 1;
      FOR(j, 1, N - 1) {
        const double pivot = 2.6 - 0.8 * p[i][j - 1];
        p[i][j] = 0.8 / pivot;
        q[i][j] = (0.4 * u[j][i - 1] + 0.2 * u[j][i] + 0.4 * u[j][i + 1] + 0.8 * q[i][j - 1]) / pivot;
      }
      v[N - 1][i] = 1;
      FOR_REVERSE(j, 1, N - 1) v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
    }
    FOR(i, 1, N - 1) {
      u[i][0] = 1;
      p[i][0] = 0;
      q[i][0] = 1;
      FOR(j, 1, N - 1) {
        const double pivot = 1.8 - 0.4 * p[i][j - 1];
        p[i][j] = 0.4 / pivot;
        q[i][j] = (0.8 * v[i - 1][j] - 0.6 * v[i][j] + 0.8 * v[i + 1][j] + 0.4 * q[i][j - 1]) / pivot;
      }
      u[i][N - 1] = 1;
      FOR_REVERSE(j, 1, N - 1) u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
    }
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) start[i][j] = noise(i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, u);
  printf("%.9f\n", seconds);
}
