#include "unwind/site_rules.h"

#include "arch/abi.h"
#include "unwind/code_flow.h"

enum {
    ROW_LIMIT = 256
};

static bool is_trampoline(const struct target *target, uint64_t pc)
{
    unsigned char code[CODE_SIGNATURE_LIMIT];
    return target_read(target, pc, code, abi.trampoline.size) &&
           memcmp(code, abi.trampoline.bytes, abi.trampoline.size) == 0;
}

static struct location in_signal_context(unsigned number)
{
    return (struct location){.kind = LOCATION_POINTED_TO,
                             .number = (uint8_t)number,
                             .base = REGISTER_STACK_POINTER,
                             .offset = abi.signal_context_offsets[number]};
}

/* musl has no call frame information for its trampoline, and Go's does not describe the kernel's frame. */
static void make_signal_rule(struct step_rule *rule)
{
    *rule = (struct step_rule){.origin = RULE_EXACT, .signal = true, .count = REGISTER_COUNT};
    rule->frame_address = in_signal_context(REGISTER_STACK_POINTER);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        rule->saved[number] = in_signal_context(number);
}

static void make_rule_from_code(const struct target *target, const struct site *site, struct step_rule *rule)
{
    struct module *module = site_module(site);
    struct elf_symbol function =
        module ? module_symbol_at(module, site_file_address(site)) : (struct elf_symbol){0};
    /* The cold part of a function has a symbol, but is entered with the frame already built. */
    bool has_entry = function.name && !strstr(function.name, ".cold");
    if (!has_entry ||
        !code_flow_rule_from_entry(target, site->placement->loaded.bias + function.address, site->pc, rule))
        code_flow_rule_to_return(target, site->pc, site->exact_pc, rule);
}

/* Assembly often opens its call frame information and leaves it empty, as libomp's call of a parallel region
 * does. That puts the return address in the link register, which a call has overwritten. */
static bool ignores_call(const struct site *site, const struct step_rule *rule)
{
    if (!LINK_REGISTER_BIT || site->exact_pc)
        return false;
    const struct location *pc = step_rule_location(rule, REGISTER_PC);
    return pc && pc->kind == LOCATION_REGISTER && pc->base == REGISTER_LINK;
}

static void make_rule(struct address_space *space, const struct site *site, struct step_rule *rule)
{
    if (is_trampoline(space->target, site->pc)) {
        make_signal_rule(rule);
        return;
    }
    if (!address_space_is_code(space, site->pc - !site->exact_pc))
        return;
    Dwarf_Frame *frame;
    enum frame_lookup lookup = site_module(site)
                                   ? module_frame_at(site_module(site), site_file_address(site), &frame)
                                   : FRAME_ABSENT;
    if (lookup == FRAME_FOUND) {
        step_rule_compile(rule, frame, &space->arena);
        free(frame);
    } else if (lookup == FRAME_REFUSED) {
        rule->origin = RULE_REFUSED;
    }
    if (lookup == FRAME_ABSENT || ignores_call(site, rule)) {
        *rule = (struct step_rule){0};
        make_rule_from_code(space->target, site, rule);
    }
}

const struct step_rule *site_rule(struct address_space *space, struct site *site)
{
    if (!site->rule) {
        struct step_rule *rule = ARENA_NEW(&space->arena, struct step_rule, 1);
        make_rule(space, site, rule);
        site->rule = rule;
    }
    return site->rule;
}

/* A range of code over which the call frame information stays the same. */
struct rule_row {
    Dwarf_Addr start;
    struct location frame_address;
};

static bool read_row(struct module *module, uint64_t address, struct rule_row *row)
{
    Dwarf_Frame *frame;
    if (module_frame_at(module, address, &frame) != FRAME_FOUND)
        return false;
    AUTO_ARENA struct arena arena = {0};
    struct step_rule rule;
    step_rule_compile(&rule, frame, &arena);
    dwarf_frame_info(frame, &row->start, NULL, NULL);
    free(frame);
    row->frame_address = rule.frame_address;
    return rule.origin == RULE_EXACT && rule.frame_address.kind == LOCATION_REGISTER;
}

/* The function has just set its frame pointer where its frame address changes base and keeps its offset.
 * Found so, the prologue needs no symbol. */
static bool find_prologue(struct module *module, uint64_t address, uint64_t *prologue)
{
    struct rule_row row, before;
    if (!read_row(module, address, &row) || row.frame_address.base != REGISTER_FRAME_POINTER)
        return false;
    for (int i = 0; i < ROW_LIMIT && read_row(module, row.start - 1, &before); i++, row = before) {
        if (row.frame_address.base == REGISTER_FRAME_POINTER &&
            before.frame_address.base == REGISTER_STACK_POINTER &&
            before.frame_address.offset == row.frame_address.offset) {
            *prologue = row.start;
            return true;
        }
    }
    return false;
}

int64_t site_frame_size(struct address_space *space, struct site *site)
{
    if (site->frame_measured)
        return site->frame_size;
    site->frame_measured = true;
    site->frame_size = -1;
    uint64_t prologue;
    if (site_module(site) && find_prologue(site_module(site), site_file_address(site), &prologue))
        site->frame_size =
            code_flow_frame_size(space->target, site->placement->loaded.bias + prologue, site->pc);
    return site->frame_size;
}

bool address_space_is_code(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = target_mapping_at(space->target, address);
    return mapping && mapping->executable;
}

bool address_space_can_return_to(struct address_space *space, uint64_t address)
{
    if (!address_space_is_code(space, address - 1))
        return false;
    struct site *site = address_space_site(space, address, false);
    if (!site->call_checked) {
        /* Interpreters push return addresses of their own making, and a core file may lack the code. */
        unsigned char byte;
        site->follows_call = !site_module(site) || code_flow_follows_call(space->target, address) ||
                             is_trampoline(space->target, address) ||
                             !target_read(space->target, address, &byte, 1);
        site->call_checked = true;
    }
    return site->follows_call;
}
