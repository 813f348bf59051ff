#define NAMED 1
