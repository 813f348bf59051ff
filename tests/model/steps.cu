#define FUNCTION __device__ inline
#define GLOBAL
#include "arithmetic.h"

extern "C" __global__ void blend(const Word* from, Word* to, Form form, Word salt) {
  const Word i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < form.count) {
    blend_at(i, from, to, form, salt);
  }
}

extern "C" __global__ void stencil(const Word* from, const Word* table, Word* to, Form form,
                                   Word salt, Word size, Word offset, Word front, Word back) {
  const Word first = blockIdx.x * blockDim.x + threadIdx.x;
  const Word x = form.flat != 0 ? 0 : first;
  const Word y = form.flat != 0 ? first : blockIdx.y * blockDim.y + threadIdx.y;
  if (x < form.width && y < size) {
    stencil_at(x, y, from, table, to, form, salt, size, offset, front, back);
  }
}

extern "C" __global__ void total(const Word* from, Word* totals, Form form, Word salt, Word size,
                                 Word offset) {
  const Word i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= size) {
    return;
  }
  Word* cell = totals + (offset + i) % form.count;
  const Word term = scramble(from[i], salt);
  if (form.reduction == 0) {
    atomicAdd(cell, term);
  } else if (form.reduction == 1) {
    atomicMin(cell, term);
  } else {
    atomicMax(cell, term);
  }
}

extern "C" __global__ void count_down(Word* left) { --*left; }
