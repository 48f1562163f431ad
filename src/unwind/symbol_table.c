#include "unwind/symbol_table.h"

#include <string.h>

enum {
    REGION_SHIFT = 18, /* symbols longer than a page are chained by these larger pages */
    PAGE_SHIFT = 12,
    SYMBOL_LIMIT = 1 << 26,
};

static void set_content(struct symbol_table *table, const struct elf_file *file, uint64_t symbols_offset,
                        uint64_t count, uint64_t names_offset, uint64_t names_size)
{
    if (count > SYMBOL_LIMIT)
        return;
    table->symbols = elf_file_range(file, symbols_offset, count * sizeof(Elf64_Sym), _Alignof(Elf64_Sym));
    table->names = elf_file_range(file, names_offset, names_size, 1);
    if (table->symbols && table->names && names_size && table->names[names_size - 1] == '\0') {
        table->count = count;
        table->names_size = names_size;
    }
}

void symbol_table_init_full(struct symbol_table *table, const struct elf_file *file)
{
    *table = (struct symbol_table){0};
    const Elf64_Shdr *symbols = elf_file_section(file, ".symtab");
    if (!symbols || symbols->sh_type != SHT_SYMTAB)
        return;
    const Elf64_Shdr *names = elf64_getshdr(elf_getscn(file->elf, symbols->sh_link));
    if (names)
        set_content(table, file, symbols->sh_offset, symbols->sh_size / sizeof(Elf64_Sym), names->sh_offset,
                    names->sh_size);
}

static uint64_t dynamic_value(const struct elf_file *file, const struct elf_header *header, int64_t tag)
{
    const Elf64_Phdr *segment = elf_header_segment(header, PT_DYNAMIC);
    const Elf64_Dyn *entries =
        segment ? elf_file_range(file, segment->p_offset, segment->p_filesz, _Alignof(Elf64_Dyn)) : NULL;
    for (size_t i = 0; entries && i < segment->p_filesz / sizeof *entries && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    return 0;
}

/* Where in the file a pointer of the dynamic section leads; past its end if nowhere. */
static uint64_t dynamic_offset(const struct elf_file *file, const struct elf_header *header, int64_t tag)
{
    uint64_t address = dynamic_value(file, header, tag);
    if (address >= file->pointer_bias)
        address -= file->pointer_bias;
    for (size_t i = 0; address && i < header->segment_count; i++) {
        const Elf64_Phdr *segment = &header->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment->p_offset + (address - segment->p_vaddr);
    }
    return file->size;
}

static const uint32_t *words_at(const struct elf_file *file, uint64_t offset, uint64_t count)
{
    return elf_file_range(file, offset, count * sizeof(uint32_t), sizeof(uint32_t));
}

/* Returns the number of symbols, which nothing records: they end with the last bucket's chain. */
static size_t read_gnu_hash(const struct elf_file *file, uint64_t offset, struct gnu_hash *result)
{
    const uint32_t *header = words_at(file, offset, 4);
    if (!header || header[0] == 0)
        return 0;
    struct gnu_hash hash = {.bucket_count = header[0], .first_symbol = header[1]};
    uint64_t buckets_offset = offset + 4 * sizeof *header + header[2] * sizeof(uint64_t);
    uint64_t chains_offset = buckets_offset + hash.bucket_count * sizeof(uint32_t);
    if (!(hash.buckets = words_at(file, buckets_offset, hash.bucket_count)))
        return 0;
    size_t last = 0;
    for (size_t i = 0; i < hash.bucket_count; i++)
        last = hash.buckets[i] > last ? hash.buckets[i] : last;
    for (; last >= hash.first_symbol; last++) {
        if (!(hash.chains = words_at(file, chains_offset, last - hash.first_symbol + 1)))
            return 0;
        if (hash.chains[last - hash.first_symbol] & 1) {
            *result = hash;
            return last + 1;
        }
    }
    return 0;
}

void symbol_table_init_dynamic(struct symbol_table *table, const struct elf_file *file,
                               const struct elf_header *header)
{
    *table = (struct symbol_table){0};
    size_t count = read_gnu_hash(file, dynamic_offset(file, header, DT_GNU_HASH), &table->hash);
    const uint32_t *old_hash = words_at(file, dynamic_offset(file, header, DT_HASH), 2);
    if (!count && old_hash)
        count = old_hash[1];
    set_content(table, file, dynamic_offset(file, header, DT_SYMTAB), count,
                dynamic_offset(file, header, DT_STRTAB), dynamic_value(file, header, DT_STRSZ));
}

void symbol_table_deinit(struct symbol_table *table)
{
    free(table->page_chains);
    free(table->next_in_chain);
}

static bool has_address(const struct symbol_table *table, const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
           symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS && symbol->st_name != 0 &&
           symbol->st_name < table->names_size;
}

static struct elf_symbol symbol_at_index(const struct symbol_table *table, size_t index)
{
    const Elf64_Sym *symbol = &table->symbols[index];
    return (struct elf_symbol){
        .name = table->names + symbol->st_name,
        .address = symbol->st_value,
        .size = symbol->st_size,
        .local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL,
    };
}

static size_t chain_of_page(const struct symbol_table *table, uint64_t page)
{
    return page & (table->page_chain_count - 1);
}

/* Symbol 0 is never a real one, so it ends a chain. */
static void chain_by_page(struct symbol_table *table)
{
    for (table->page_chain_count = 16; table->page_chain_count < table->count / 8;)
        table->page_chain_count *= 2;
    table->page_chains = memory_allocate((table->page_chain_count + 1) * sizeof(uint32_t));
    table->next_in_chain = memory_allocate(table->count * sizeof(uint32_t));
    memory_prefault(table->page_chains, table->page_chain_count * sizeof(uint32_t));
    memory_prefault(table->next_in_chain, table->count * sizeof(uint32_t));
    for (uint32_t i = 1; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (!has_address(table, symbol))
            continue;
        int shift = symbol->st_size > 1 << PAGE_SHIFT ? REGION_SHIFT : PAGE_SHIFT;
        size_t chain = symbol->st_size > 1 << REGION_SHIFT ? table->page_chain_count
                                                           : chain_of_page(table, symbol->st_value >> shift);
        table->next_in_chain[i] = table->page_chains[chain];
        table->page_chains[chain] = i;
    }
}

/* Negative if `a` is the better name for an address that both cover. */
static int compare_symbols(const struct elf_symbol *a, const struct elf_symbol *b)
{
    const int preferences[] = {
        COMPARE(a->size == 0, b->size == 0),
        COMPARE(b->address, a->address),
        COMPARE(strspn(a->name, "_"), strspn(b->name, "_")),
        COMPARE(a->local, b->local),
        COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(preferences); i++)
        if (preferences[i])
            return preferences[i];
    return strcmp(a->name, b->name);
}

/* A function written in assembly may have no size, and then names only its first byte. A label names nothing.
 */
static bool covers(const Elf64_Sym *symbol, uint64_t address)
{
    return address - symbol->st_value < symbol->st_size ||
           (address == symbol->st_value && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC);
}

void symbol_table_improve(struct symbol_table *table, uint64_t address, struct elf_symbol *best)
{
    if (!table->count)
        return;
    if (!table->page_chains)
        chain_by_page(table);
    uint64_t page = address >> PAGE_SHIFT, region = address >> REGION_SHIFT;
    const size_t chains[] = {chain_of_page(table, page), chain_of_page(table, page - 1),
                             chain_of_page(table, region), chain_of_page(table, region - 1),
                             table->page_chain_count};
    for (size_t chain = 0; chain < ARRAY_LENGTH(chains); chain++) {
        for (uint32_t i = table->page_chains[chains[chain]]; i; i = table->next_in_chain[i]) {
            if (!covers(&table->symbols[i], address))
                continue;
            struct elf_symbol candidate = symbol_at_index(table, i);
            if (!best->name || compare_symbols(&candidate, best) < 0)
                *best = candidate;
        }
    }
}

/* In .symtab a version can follow the name. */
static bool is_named(const struct symbol_table *table, size_t index, const char *name, size_t length)
{
    if (!has_address(table, &table->symbols[index]))
        return false;
    const char *own = table->names + table->symbols[index].st_name;
    return own[0] == name[0] && strncmp(own, name, length) == 0 &&
           (own[length] == '\0' || own[length] == '@');
}

static struct elf_symbol find_by_hash(const struct symbol_table *table, const char *name, size_t length)
{
    const struct gnu_hash *hash = &table->hash;
    size_t first = hash->buckets[elf_gnu_hash(name) % hash->bucket_count];
    for (size_t i = first; i && i >= hash->first_symbol && i < table->count; i++) {
        if (is_named(table, i, name, length))
            return symbol_at_index(table, i);
        if (hash->chains[i - hash->first_symbol] & 1)
            break;
    }
    return (struct elf_symbol){0};
}

struct elf_symbol symbol_table_find(const struct symbol_table *table, const char *name)
{
    size_t length = strlen(name);
    if (table->hash.buckets)
        return find_by_hash(table, name, length);
    /* Backwards, since global symbols follow the local ones. */
    for (size_t i = table->count; i-- > 1;)
        if (is_named(table, i, name, length))
            return symbol_at_index(table, i);
    return (struct elf_symbol){0};
}
