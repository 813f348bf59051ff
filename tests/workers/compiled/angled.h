#define ANGLED 1
