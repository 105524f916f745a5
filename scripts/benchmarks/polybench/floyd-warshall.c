// The loops of floyd-warshall.clv.
#include "common.h"

double edge[N][N];
double path[N][N];

void kernel(void) {
  COPY(path, edge);
  FOR(k, 0, N)
    FOR(i, 0, N)
      FOR(j, 0, N) {
        const double through = path[i][k] + path[k][j];
        path[i][j] = path[i][j] < through ? path[i][j] : through;
      }
}

int main(void) {
  FOR(i, 0, N)
    FOR(j, 0, N) edge[i][j] = noise(i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, path);
  printf("%.9f\n", seconds);
}
