#pragma once
constant int once = 7;
