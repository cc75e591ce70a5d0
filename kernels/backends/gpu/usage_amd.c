/* usage.h on hipRTC, whose binary is an ELF file that describes its kernel in a msgpack note. */
#include <elf.h>
#include <stdlib.h>

#include "kernels/backends/gpu/usage.h"
#include "proto/integers.h"
#include "proto/wire.h"

enum { NOTE_ALIGNMENT = 4, REGISTER_BYTES = 4 };

/* Empty if there is none. */
static struct text section_named(const char *binary, const char *name) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)binary;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(binary + header->e_shoff);
    for (int i = 0; i < header->e_shnum; i++) {
        if (strcmp(binary + sections[header->e_shstrndx].sh_offset + sections[i].sh_name, name) ==
            0)
            return (struct text){binary + sections[i].sh_offset, sections[i].sh_size};
    }
    return (struct text){binary, 0};
}

static int number_at(const msgpack_object *map, const char *key) {
    const msgpack_object *value = map_find(map, key);
    return value && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? (int)value->via.u64 : 0;
}

static bool read_metadata(const char *binary, struct kernel_usage *usage) {
    struct text section = section_named(binary, ".note");
    const Elf64_Nhdr *note = (const Elf64_Nhdr *)section.start;
    if (section.length < sizeof *note)
        return false;
    const char *packed = (const char *)(note + 1) + round_up(note->n_namesz, NOTE_ALIGNMENT);
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    msgpack_unpack_next(&unpacked, packed, note->n_descsz, NULL);
    const msgpack_object *kernels = map_find(&unpacked.data, "amdhsa.kernels");
    bool found = kernels && kernels->type == MSGPACK_OBJECT_ARRAY && kernels->via.array.size > 0;
    if (found) {
        const msgpack_object *kernel = kernels->via.array.ptr;
        usage->registers = number_at(kernel, ".vgpr_count");
        usage->spill_bytes = number_at(kernel, ".vgpr_spill_count") * REGISTER_BYTES;
        usage->stack_bytes = number_at(kernel, ".private_segment_fixed_size");
        usage->shared_bytes = number_at(kernel, ".group_segment_fixed_size");
    }
    msgpack_unpacked_destroy(&unpacked);
    return found;
}

struct disassembly {
    struct text code;
    FILE *out;
};

static uint64_t read_code(uint64_t from, char *to, uint64_t size, void *context) {
    const struct text *code = &((const struct disassembly *)context)->code;
    size = (uint64_t)lesser((int64_t)size, (int64_t)(code->length - from));
    memcpy(to, code->start + from, size);
    return size;
}

static void print_instruction(const char *instruction, void *context) {
    fprintf(((const struct disassembly *)context)->out, "%s\n", instruction);
}

static void skip_annotation(uint64_t address, void *context) {
    (void)address;
    (void)context;
}

/* Functions are padded with words that may be no instruction. */
static bool disassemble(const struct compiler *compiler, const char *binary, char **assembly) {
    char target[sizeof compiler->architecture + 32];
    snprintf(target, sizeof target, "amdgcn-amd-amdhsa--%s",
             strchr(compiler->architecture, '=') + 1);
    amd_comgr_disassembly_info_t info;
    if (amd_comgr_create_disassembly_info(target, read_code, print_instruction, skip_annotation,
                                          &info) != AMD_COMGR_STATUS_SUCCESS)
        return false;
    size_t length;
    struct disassembly state = {section_named(binary, ".text"), open_memstream(assembly, &length)};
    for (uint64_t at = 0, size; state.out && at < state.code.length; at += size) {
        if (amd_comgr_disassemble_instruction(info, at, &state, &size) != AMD_COMGR_STATUS_SUCCESS)
            size = sizeof(uint32_t);
    }
    amd_comgr_destroy_disassembly_info(info);
    return state.out && fclose(state.out) == 0;
}

bool usage_measure(const struct compiler *compiler, const char *source, struct kernel_usage *usage,
                   char **assembly, struct error *error) {
    size_t size;
    char *binary = compiler_build(compiler, source, &size, error);
    if (!binary)
        return false;
    bool read = size >= sizeof(Elf64_Ehdr) && memcmp(binary, ELFMAG, SELFMAG) == 0 &&
                read_metadata(binary, usage) &&
                (!assembly || disassemble(compiler, binary, assembly));
    free(binary);
    return read || FAIL(error, ERROR_UNSUPPORTED, "could not read the binary that hipRTC made");
}
