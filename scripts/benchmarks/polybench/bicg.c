// The loops of bicg.clv.
#include "common.h"

double a[N][M], p[M], r[N];
double s[M], q[N];

void kernel(void) {
  FOR(i, 0, N)
    FOR(j, 0, M) {
      s[j] += r[i] * a[i][j];
      q[i] += a[i][j] * p[j];
    }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, M) a[i][j] = noise(i, j, 1);
  FOR(j, 0, M) p[j] = noise(0, j, 2);
  FOR(j, 0, N) r[j] = noise(0, j, 3);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, s);
  PRINT_CHECKSUM(double, q);
  printf("%.9f\n", seconds);
}
