// The built-in functions that are the same on both targets, and that libclc lacks or gets wrong.
// What is called here and not defined comes from the target's file, or else from libclc.
#include "atomics.h"
#include "conversions.h"
#include "gamma.h"
#include "integers.h"
#include "maths.h"
#include "work_items.h"
