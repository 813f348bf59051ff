#pragma once
#include <units.h>
#define TENS 40
