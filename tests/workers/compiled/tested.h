#define TESTED 1
