// A driver that needs a function which no oneTBB has yet.

namespace tbb {
void of_a_later_release();
}

void start() { tbb::of_a_later_release(); }
