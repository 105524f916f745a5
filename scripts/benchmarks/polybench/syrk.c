// The loops of syrk.clv.
#include "common.h"

double a[N][M], c[N][N];
double out[N][N];

void kernel(void) {
  FOR(i, 0, N) {
    FOR(j, 0, i + 1) out[i][j] = 1.2 * c[i][j];
    FOR(k, 0, M)
      FOR(j, 0, i + 1) out[i][j] += 1.5 * a[i][k] * a[j][k];
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, M) a[i][j] = noise(i, j, 1);
  FOR(i, 0, N)
    FOR(j, 0, N) c[i][j] = noise(i, j, 2);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
