// The loops of durbin.clv.
#include "common.h"

double r[N];
double y[N];
double z[N];

void kernel(void) {
  double alpha = -r[0], beta = 1;
  y[0] = alpha;
  FOR(k, 1, N) {
    beta *= 1 - alpha * alpha;
    double total = 0;
    FOR(i, 0, k) total += r[k - i - 1] * y[i];
    alpha = -(r[k] + total) / beta;
    FOR(i, 0, k) z[i] = y[i] + alpha * y[k - i - 1];
    FOR(i, 0, k) y[i] = z[i];
    y[k] = alpha;
  }
}

int main(void) {
  FOR(j, 0, N) r[j] = noise(0, j, 1) / (2 * N);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, y);
  printf("%.9f\n", seconds);
}
