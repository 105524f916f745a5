// The loops of symm.clv.
#include "common.h"

double a[M][M], b[M][N], c[M][N];
double out[M][N];

void kernel(void) {
  FOR(i, 0, M)
    FOR(j, 0, N) {
      double below = 0;
      FOR(k, 0, i) {
        out[k][j] += 1.5 * b[i][j] * a[i][k];
        below += b[k][j] * a[i][k];
      }
      out[i][j] = 1.2 * c[i][j] + 1.5 * b[i][j] * a[i][i] + 1.5 * below;
    }
}

int main(void) {
  FOR(i, 0, M)
    FOR(j, 0, M) a[i][j] = noise(i, j, 1);
  FOR(i, 0, M)
    FOR(j, 0, N) b[i][j] = noise(i, j, 2);
  FOR(i, 0, M)
    FOR(j, 0, N) c[i][j] = noise(i, j, 3);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
