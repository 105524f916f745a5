// The loops of doitgen.clv.
#include "common.h"

double a[NR][NQ][NP], c[NP][NP];
double out[NR][NQ][NP];

void kernel(void) {
  COPY(out, a);
  FOR(r, 0, NR)
    FOR(q, 0, NQ) {
      double row[NP] = {0};
      FOR(p, 0, NP)
        FOR(s, 0, NP) row[p] += out[r][q][s] * c[s][p];
      FOR(p, 0, NP) out[r][q][p] = row[p];
    }
}

int main(void) {
  FOR(h, 0, NR)
    FOR(i, 0, NQ)
      FOR(j, 0, NP) a[h][i][j] = noise(h * NQ + i, j, 1);
  FOR(i, 0, NP)
    FOR(j, 0, NP) c[i][j] = noise(i, j, 2);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(double, out);
  printf("%.9f\n", seconds);
}
