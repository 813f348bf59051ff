#define NAMED 2
