// The loops of jacobi-1d.clv.
#include "common.h"

double start[N];
double a[N];
double b[N];

void kernel(void) {
  COPY(a, start);
  COPY(b, start);
  FOR(t, 0, STEPS) {
    FOR(i, 1, N - 1) b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
    FOR(i, 1, N - 1) a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
  }
}

int main(void) {
  FOR(j, 0, N) start[j] = noise(0, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, a);
  printf("%.9f\n", seconds);
}
