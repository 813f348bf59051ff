#pragma once

/* Marks what the shared library exports; everything else in it is hidden. C reads this too. */
#define CERIA_API __attribute__((visibility("default")))
