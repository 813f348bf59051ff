#ifndef A
#define A 2
#endif
#ifndef B
#define B 10
#endif
