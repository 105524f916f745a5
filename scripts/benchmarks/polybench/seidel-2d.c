// The loops of seidel-2d.clv.
#include "common.h"

double start[N][N];
double a[N][N];

void kernel(void) {
  COPY(a, start);
  FOR(t, 0, STEPS)
    FOR(i, 1, N - 1)
      FOR(j, 1, N - 1)
        a[i][j] = (a[i - 1][j - 1] + a[i - 1][j] + a[i - 1][j + 1] + a[i][j - 1] + a[i][j] + a[i][j + 1] +
                   a[i + 1][j - 1] + a[i + 1][j] + a[i + 1][j + 1]) /
                  9;
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) start[i][j] = noise(i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, a);
  printf("%.9f\n", seconds);
}
