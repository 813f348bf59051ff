// One work-item summarises one chunk of CHUNK_BYTES; summary.hpp explains the fields.

// Defaults, for compiling this file by itself.
#ifndef CHUNK_BYTES
#define CHUNK_BYTES 1024
#endif

enum Kind { neutral, blank, letter };

kernel void summarise(global const uchar* text, global ushort4* summaries, int posix) {
  global const uchar16* chunk = (global const uchar16*)(text + get_global_id(0) * CHUNK_BYTES);
  uint lines = 0;
  uint words = 0;
  uint first = neutral;
  uint last = neutral;
  for (int i = 0; i < CHUNK_BYTES / 16; ++i) {
    uchar bytes[16];
    vstore16(chunk[i], 0, bytes);
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      const uchar c = bytes[j];
      const bool is_blank = c == ' ' || (c >= '\t' && c <= '\r');
      const uint kind = is_blank ? blank : posix || (c > ' ' && c <= '~') ? letter : neutral;
      lines += c == '\n';
      words += kind == letter && last != letter;
      first = first == neutral ? kind : first;
      last = kind == neutral ? last : kind;
    }
  }
  summaries[get_global_id(0)] = convert_ushort4((uint4)(lines, words, first, last));
}
