// The loops of correlation.clv.
#include "common.h"

double data[N][M];
double out[M][M];
double centre[M], spread[M], scaled[N][M];

void kernel(void) {
  FOR(j, 0, M) {
    FOR(i, 0, N) centre[j] += data[i][j];
    centre[j] /= N;
  }
  FOR(j, 0, M) {
    FOR(i, 0, N) spread[j] += (data[i][j] - centre[j]) * (data[i][j] - centre[j]);
    spread[j] = sqrt(spread[j] / N);
    spread[j] = spread[j] <= 0.1 ? 1.0 : spread[j];
  }
  FOR(i, 0, N)
    FOR(j, 0, M) scaled[i][j] = (data[i][j] - centre[j]) / (sqrt(N) * spread[j]);
  FOR(i, 0, M) {
    out[i][i] = 1;
    FOR(j, i + 1, M) {
      FOR(k, 0, N) out[i][j] += scaled[k][i] * scaled[k][j];
      out[j][i] = out[i][j];
    }
  }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, M) data[i][j] = noise(i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
