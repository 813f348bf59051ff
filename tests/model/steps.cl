#define FUNCTION
#define GLOBAL global
#include "arithmetic.h"

kernel void blend(global const Word* from, global Word* to, Form form, Word salt) {
  blend_at(get_global_id(0), from, to, form, salt);
}

kernel void stencil(global const Word* from, global const Word* table, global Word* to, Form form,
                    Word salt, Word size, Word offset, Word front, Word back) {
  const Word x = form.flat != 0 ? 0 : get_global_id(0);
  const Word y = form.flat != 0 ? get_global_id(0) : get_global_id(1);
  stencil_at(x, y, from, table, to, form, salt, size, offset, front, back);
}

kernel void total(global const Word* from, global Word* totals, Form form, Word salt, Word size,
                  Word offset) {
  const Word i = get_global_id(0);
  global Word* cell = totals + (offset + i) % form.count;
  const Word term = scramble(from[i], salt);
  if (form.reduction == 0) {
    atomic_add(cell, term);
  } else if (form.reduction == 1) {
    atomic_min(cell, term);
  } else {
    atomic_max(cell, term);
  }
}

kernel void count_down(global Word* left) { --*left; }
