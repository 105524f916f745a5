// The loops of nussinov.clv.
#include "common.h"

double base[N];
double best[N][N];

void kernel(void) {
  FOR_REVERSE(i, 0, N)
    FOR(j, i + 1, N) {
      const double paired = best[i + 1][j - 1] + (i < j - 1 && base[i] + base[j] == 3 ? 1.0 : 0.0);
      best[i][j] = best[i][j - 1] > best[i + 1][j] ? best[i][j - 1] : best[i + 1][j];
      best[i][j] = best[i][j] > paired ? best[i][j] : paired;
      FOR(k, i + 1, j) {
        const double parted = best[i][k] + best[k + 1][j];
        best[i][j] = best[i][j] > parted ? best[i][j] : parted;
      }
    }
}

int main(void) {
  FOR(j, 0, N) base[j] = floor(4 * noise(0, j, 1));
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, best);
  printf("%.9f\n", seconds);
}
