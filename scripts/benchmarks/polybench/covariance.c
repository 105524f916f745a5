// The loops of covariance.clv.
#include "common.h"

double data[N][M];
double out[M][M];
double centre[M], centred[N][M];

void kernel(void) {
  FOR(j, 0, M) {
    FOR(i, 0, N) centre[j] += data[i][j];
    centre[j] /= N;
  }
  FOR(i, 0, N)
    FOR(j, 0, M) centred[i][j] = data[i][j] - centre[j];
  FOR(i, 0, M)
    FOR(j, i, M) {
      FOR(k, 0, N) out[i][j] += centred[k][i] * centred[k][j];
      out[i][j] /= N - 1;
      out[j][i] = out[i][j];
    }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, M) data[i][j] = noise(i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
