// Several of these headers are both beside this file and in the include folder.
#include <angled.h>

#include "include/once.h"
#include "once.h"
#include "quoted.h"

#define NAME "named.h"
#include NAME
enum { beside = NAMED };
#undef NAMED
#undef NAME
#define NAME <named.h>
#include NAME

#define HAS(header) __has_include(header)
#define QUOTE(header) #header
#include QUOTE(listed.h)

kernel void k(global int* r) {
  const int digits[] = {
    ANGLED,
    QUOTED,
    NAMED,
    beside,
#if HAS("tested.h")
    1,
#endif
    LISTED,
    once
  };
  *r = 0;
  for (size_t i = 0; i < sizeof(digits) / sizeof(int); ++i) {
    *r = 10 * *r + digits[i];
  }
}
