/* C, for the programs that run_exports.py writes. */
#include <stdio.h>

static void print_words(const void* words, size_t bytes) {
  for (size_t i = 0; i < bytes; i += 4) {
    uint32_t word;
    memcpy(&word, (const char*)words + i, 4);
    printf("%lx ", (unsigned long)word);
  }
  printf("\n");
}
