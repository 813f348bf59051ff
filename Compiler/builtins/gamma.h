// libclc's `tgamma` is `exp(lgamma(x))`, which loses hundreds of ulp.
#pragma once

#include "widths.h"

// For 0 < x < 200, two factors of gamma(x), so that a reflection can divide by one that overflows.
static double2 gamma_factors(double x) {
  // Stirling's series needs a large argument, so gamma(x + steps) is divided by the steps.
  const int steps = x < 10 ? 10 - (int)x : 0;
  double product = 1;
  for (int i = 0; i < steps; ++i) {
    product *= x + i;
  }
  const double y = x + steps;
  const double lost = x - (y - steps);
  // The Bernoulli numbers B(2k) / (2k (2k - 1)), from k = 8 down.
  const double terms[] = {-3617.0 / 122400, 1.0 / 156,  -691.0 / 360360, 1.0 / 1188,
                          -1.0 / 1680,      1.0 / 1260, -1.0 / 360,      1.0 / 12};
  double series = 0;
  for (int i = 0; i < 8; ++i) {
    series = series / (y * y) + terms[i];
  }
  const double root_of_2_pi = 2.5066282746310005024;
  const double rest = exp(series / y + lost * log(y)) * root_of_2_pi;
  const double root = pow(y, y / 2 - 0.25);
  return (double2)(root * exp(-y) * rest / product, root);
}

OUTLINED OVERLOAD double tgamma(double x) {
  if (!(fabs(x) >= 0x1p-60)) {
    return 1 / x;
  }
  if (x < 0 && x == floor(x)) {
    return NAN;
  }
  if (fabs(x) >= 200) {
    return x > 0 ? INFINITY : 0 * sinpi(x);
  }
  const double2 factors = gamma_factors(fabs(x));
  return x > 0 ? factors.x * factors.y : -M_PI / (x * sinpi(x)) / factors.x / factors.y;
}
OVERLOAD float tgamma(float x) { return tgamma((double)x); }
BY_LANE_1(tgamma, float)
BY_LANE_1(tgamma, double)
