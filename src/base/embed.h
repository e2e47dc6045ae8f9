/* Puts a file of the source tree into the binary, as the string embedded_NAME. The Makefile must know of it. */
#pragma once

#define EMBED_FILE(name, path)                                                                        \
    __asm__(".pushsection .rodata\nembedded_" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char embedded_##name[] __attribute__((visibility("hidden")));
