#define ANGLED 2
