#undef B
#define B 100
