// The loops of trmm.clv.
#include "common.h"

double a[M][M], b[M][N];
double out[M][N];

void kernel(void) {
  COPY(out, b);
  FOR(i, 0, M)
    FOR(j, 0, N) {
      FOR(k, i + 1, M) out[i][j] += a[k][i] * out[k][j];
      out[i][j] *= 1.5;
    }
}

int main(void) {
  FOR(i, 0, M)
    FOR(j, 0, M) a[i][j] = noise(i, j, 1);
  FOR(i, 0, M)
    FOR(j, 0, N) b[i][j] = noise(i, j, 2);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
