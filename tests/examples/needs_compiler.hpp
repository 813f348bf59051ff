#pragma once

#include <gtest/gtest.h>

// Skips a test in which a kernel file runs on the workers or under CUDA, if this build has no
// ceria-compiler. The test's target defines HAS_COMPILER as 1 or 0.
#define NEEDS_COMPILER() NEEDS_COMPILER_IF(true)
#define NEEDS_COMPILER_IF(condition)                  \
  if (HAS_COMPILER == 0 && (condition)) {             \
    GTEST_SKIP() << "built without Ceria's compiler"; \
  }
