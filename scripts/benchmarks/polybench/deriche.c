// The loops of deriche.clv.
#include "common.h"

float image[W][H];
float out[W][H];
float forward[W][H], backward[W][H];

void kernel(void) {
  FOR(i, 0, W) {
    float in1 = 0, out1 = 0, out2 = 0;
    FOR(j, 0, H) {
      forward[i][j] = 0.0624997F * image[i][j] - 0.0365061F * in1 + 1.5576016F * out1 - 0.6065307F * out2;
      in1 = image[i][j];
      out2 = out1;
      out1 = forward[i][j];
    }
  }
  FOR(i, 0, W) {
    float in1 = 0, in2 = 0, out1 = 0, out2 = 0;
    FOR_REVERSE(j, 0, H) {
      backward[i][j] = 0.0608435F * in1 - 0.037908F * in2 + 1.5576016F * out1 - 0.6065307F * out2;
      in2 = in1;
      in1 = image[i][j];
      out2 = out1;
      out1 = backward[i][j];
    }
  }
  FOR(i, 0, W)
    FOR(j, 0, H) out[i][j] = forward[i][j] + backward[i][j];
  FOR(j, 0, H) {
    float in1 = 0, out1 = 0, out2 = 0;
    FOR(i, 0, W) {
      forward[i][j] = 0.0624997F * out[i][j] - 0.0365061F * in1 + 1.5576016F * out1 - 0.6065307F * out2;
      in1 = out[i][j];
      out2 = out1;
      out1 = forward[i][j];
    }
  }
  FOR(j, 0, H) {
    float in1 = 0, in2 = 0, out1 = 0, out2 = 0;
    FOR_REVERSE(i, 0, W) {
      backward[i][j] = 0.0608435F * in1 - 0.037908F * in2 + 1.5576016F * out1 - 0.6065307F * out2;
      in2 = in1;
      in1 = out[i][j];
      out2 = out1;
      out1 = backward[i][j];
    }
  }
  FOR(i, 0, W)
    FOR(j, 0, H) out[i][j] = forward[i][j] + backward[i][j];
}

int main(void) {
  FOR(i, 0, W)
    FOR(j, 0, H) image[i][j] = noise(i, j, 1);
  const double seconds = timed(kernel);
  PRINT_CHECKSUM(float, out);
  printf("%.9f\n", seconds);
}
