#include "base/relocation.h"

#include <elf.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

/* The address of a hidden symbol is known without a relocation. */
#define FROM_LINKER(name) __asm__(name) __attribute__((visibility("hidden")))

extern char image[] FROM_LINKER("__ehdr_start");
extern Elf64_Dyn dynamic_section[] FROM_LINKER("_DYNAMIC");
extern char tables[] FROM_LINKER("openssl_tables");
extern char tables_end[] FROM_LINKER("openssl_tables_end");

/* In a static binary, glibc calls the second in place of the first. */
void relocate_all(void) FROM_LINKER("__real__dl_relocate_static_pie");
void relocate_all_but_openssl(void) FROM_LINKER("__wrap__dl_relocate_static_pie");

static const Elf64_Rela *deferred;
static size_t deferred_count;

/* The stack's canary is not set up yet, and nothing of the C library can be called. */
#define BEFORE_RELOCATION __attribute__((no_stack_protector))

BEFORE_RELOCATION static Elf64_Xword *dynamic_value(Elf64_Sxword tag)
{
    for (Elf64_Dyn *entry = dynamic_section; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return &entry->d_un.d_val;
    return NULL;
}

BEFORE_RELOCATION static size_t count_below(const char *address, const Elf64_Rela *sorted, size_t count)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (image + sorted[middle].r_offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

BEFORE_RELOCATION static void apply(const Elf64_Rela *relative, size_t count)
{
    for (size_t index = 0; index < count; index++)
        *(char **)(image + relative[index].r_offset) = image + relative[index].r_addend;
}

/*
 * The table of relocations begins with as many relative ones as DT_RELACOUNT says, sorted by address. We take over
 * those up to the last of OpenSSL's, and glibc is told that the table begins after them.
 */
BEFORE_RELOCATION void relocate_all_but_openssl(void)
{
    Elf64_Xword *start = dynamic_value(DT_RELA);
    Elf64_Xword *size = dynamic_value(DT_RELASZ);
    Elf64_Xword *relative_count = dynamic_value(DT_RELACOUNT);
    if (start && size && relative_count) {
        const Elf64_Rela *all = (const Elf64_Rela *)(image + *start);
        size_t earlier = count_below(tables, all, *relative_count);
        size_t taken = count_below(tables_end, all, *relative_count);
        apply(all, earlier);
        deferred = all + earlier;
        deferred_count = taken - earlier;
        *start += taken * sizeof *all;
        *size -= taken * sizeof *all;
        *relative_count -= taken;
    }
    /* A sanitized build is dynamic, and has no such function. The fuzzers' coverage keeps this one from being dropped.
     */
#ifndef __SANITIZE_ADDRESS__
    relocate_all();
#endif
}

bool relocate_openssl(void)
{
    if (!deferred_count)
        return true;
    char *first_page = tables - (tables - image) % getpagesize();
    size_t length = (size_t)(tables_end - first_page);
    if (mprotect(first_page, length, PROT_READ | PROT_WRITE) != 0)
        return false;
    apply(deferred, deferred_count);
    return mprotect(first_page, length, PROT_READ) == 0;
}
