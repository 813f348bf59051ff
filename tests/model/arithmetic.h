// What the kernels compute for one index, in the common part of C++, OpenCL C and CUDA.
// Whoever includes it defines FUNCTION and GLOBAL.

typedef unsigned int Word;

typedef struct {
  Word count;  // of the written buffer
  Word other;  // the count of the buffer that is read whole
  Word width;
  Word halo;
  Word flat;       // the range has one dimension
  Word keeps;      // the written buffer is also read
  Word reduction;  // 0: sum, 1: minimum, 2: maximum
  Word doom;       // not 0: the CPU implementation throws this
  Word holes;      // not 0: one word in so many is left unwritten
} Form;

FUNCTION Word scramble(Word value, Word salt) {
  const Word product = (value ^ salt) * 2654435761U + 1;
  return product ^ (product >> 15);
}

FUNCTION bool is_hole(Word i, Form form) { return form.holes != 0 && i % form.holes == 0; }

// Buffers of one size may be the same buffer, so each index then reads only itself.
FUNCTION void blend_at(Word i, GLOBAL const Word* from, GLOBAL Word* to, Form form, Word salt) {
  if (is_hole(i, form)) {
    return;
  }
  const Word shift = form.other == form.count ? 0 : salt % 64;
  const Word taken = form.other != 0 ? from[(i + shift) % form.other] : 0;
  to[i] = scramble(taken + i, salt) + (form.keeps != 0 ? 31 * to[i] : 0);
}

FUNCTION void stencil_at(Word x, Word y, GLOBAL const Word* from, GLOBAL const Word* table,
                         GLOBAL Word* to, Form form, Word salt, Word size, Word offset, Word front,
                         Word back) {
  if (is_hole((offset + y) * form.width + x, form)) {
    return;
  }
  const Word cell = y * form.width + x;
  const Word centre = front * form.width + cell;
  const Word reach = form.halo * form.width;
  const Word above = front + y >= form.halo ? from[centre - reach] : 0;
  const Word below = y + form.halo < size + back ? from[centre + reach] : 0;
  const Word entry = form.other != 0 ? table[(offset + y) % form.other] : 0;
  to[cell] = scramble(from[centre] + 3 * above + 5 * below + 7 * entry + offset + y, salt) +
             (form.keeps != 0 ? 31 * to[cell] : 0);
}
