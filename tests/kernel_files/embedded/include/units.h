#define UNITS 2
