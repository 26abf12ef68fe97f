/* SPDX-License-Identifier: Apache-2.0 */
/* The one user of libdwarf, in its interface of 20210528 and in that of 0.11. */
#include "extract/dwarf_reader.h"

#include <elf.h>
#include <libdwarf.h>
#include <stdlib.h>
#include <string.h>

#define IN_DEBUG_TYPES (1U << 31) /* In a key: DWARF 4 keeps type units in a section apart. */
#define FRAME_REGISTERS 320       /* Arm numbers its floating-point registers from 256. */

typedef struct {
    Dwarf_Sig8 signature;
    uint32_t key;
} signed_type;

struct library {
    Dwarf_Debug dbg;
    dwarf_buffer units, signed_types, ops;
};

/* libdwarf calls this for an error, wherever a call has no place for one. */
static void on_error(Dwarf_Error error, Dwarf_Ptr data)
{
    (void)error;
    (void)data;
    reader_give_up();
}

static void require(int status)
{
    if (status != DW_DLV_OK)
        reader_give_up();
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Unsigned section_index;
typedef Dwarf_Obj_Access_Methods_a file_methods;
typedef Dwarf_Obj_Access_Interface_a file_access;

static int describe_section(void *sections, section_index i, Dwarf_Obj_Access_Section_a *out,
                            int *error)
{
    const dwarf_section *s = &((dwarf_sections *)sections)->all[i];
    *out = (Dwarf_Obj_Access_Section_a){.as_name = s->name,
                                        .as_type = SHT_PROGBITS,
                                        .as_addr = s->address,
                                        .as_size = s->size_bytes};
    *error = 0;
    return DW_DLV_OK;
}

static Dwarf_Small byte_order(void *sections)
{
    return ((dwarf_sections *)sections)->big_endian ? DW_END_big : DW_END_little;
}

static Dwarf_Unsigned file_bytes(void *sections)
{
    return ((dwarf_sections *)sections)->total_bytes;
}
#else
typedef Dwarf_Half section_index;
typedef Dwarf_Obj_Access_Methods file_methods;
typedef Dwarf_Obj_Access_Interface file_access;

static int describe_section(void *sections, section_index i, Dwarf_Obj_Access_Section *out,
                            int *error)
{
    const dwarf_section *s = &((dwarf_sections *)sections)->all[i];
    *out = (Dwarf_Obj_Access_Section){
        .name = s->name, .type = SHT_PROGBITS, .addr = s->address, .size = s->size_bytes};
    *error = 0;
    return DW_DLV_OK;
}

static Dwarf_Endianness byte_order(void *sections)
{
    return ((dwarf_sections *)sections)->big_endian ? DW_OBJECT_MSB : DW_OBJECT_LSB;
}
#endif

static Dwarf_Small pointer_bytes(void *sections)
{
    return ((dwarf_sections *)sections)->pointer_bytes;
}

static Dwarf_Unsigned section_count(void *sections)
{
    return ((dwarf_sections *)sections)->count;
}

static int load_section(void *sections, section_index i, Dwarf_Small **bytes, int *error)
{
    *bytes = ((dwarf_sections *)sections)->all[i].bytes;
    *error = 0;
    return DW_DLV_OK;
}

library *library_open(dwarf_sections *sections)
{
    static const file_methods methods = {describe_section, byte_order,   pointer_bytes,
                                         pointer_bytes,
#ifdef DW_LIBDWARF_VERSION_MAJOR
                                         file_bytes,
#endif
                                         section_count,    load_section, NULL};
    library *lib = reader_add(&(dwarf_buffer){0}, sizeof *lib);
    file_access *file = reader_add(&(dwarf_buffer){0}, sizeof *file);
    *file = (file_access){sections, &methods};
    dwarf_set_de_alloc_flag(false); /* Keep no list of all allocations. */
    int status = dwarf_object_init_b(file, on_error, NULL, DW_GROUPNUMBER_BASE, &lib->dbg, NULL);
    return status == DW_DLV_OK ? lib : NULL;
}

static uint32_t key_at(Dwarf_Off offset, bool in_info)
{
    if (offset >= IN_DEBUG_TYPES)
        reader_give_up();
    return (uint32_t)offset | (in_info ? 0 : IN_DEBUG_TYPES);
}

static uint64_t section_offset(const library_attribute *attribute)
{
    Dwarf_Unsigned offset = 0;
    require(attribute->form == DW_FORM_sec_offset
                ? dwarf_global_formref(attribute->handle, &offset, NULL)
                : dwarf_formudata(attribute->handle, &offset, NULL));
    return offset;
}

static void describe_unit(const library_attribute *attribute, void *data)
{
    library_unit *unit = data;
    if (attribute->code == DW_AT_name) {
        unit->name = library_text(attribute);
    } else if (attribute->code == DW_AT_comp_dir) {
        unit->folder = library_text(attribute);
    } else if (attribute->code == DW_AT_producer) {
        unit->producer = library_text(attribute);
    } else if (attribute->code == DW_AT_low_pc) {
        library_address(attribute, &unit->base_address);
    } else if (attribute->code == DW_AT_dwo_name || attribute->code == DW_AT_GNU_dwo_name) {
        unit->is_skeleton = true;
    } else if (attribute->code == DW_AT_macros || attribute->code == DW_AT_GNU_macros ||
               attribute->code == DW_AT_macro_info) {
        unit->macros_offset = section_offset(attribute);
        unit->macros_section =
            attribute->code == DW_AT_macro_info ? ".debug_macinfo" : ".debug_macro";
    } else if (attribute->code == DW_AT_str_offsets_base) {
        unit->texts_base = section_offset(attribute);
    } else if (attribute->code == DW_AT_stmt_list) {
        unit->lines_offset = section_offset(attribute);
        unit->has_lines = library_tag(unit->die) != DW_TAG_type_unit;
    }
}

static void read_units(library *lib, bool in_info)
{
    Dwarf_Half version = 0;
    Dwarf_Half type = 0;
    Dwarf_Sig8 signature;
    Dwarf_Unsigned type_offset = 0;
    for (Dwarf_Unsigned at = 0, next = 0;
         dwarf_next_cu_header_d(lib->dbg, in_info, NULL, &version, NULL, NULL, NULL, NULL,
                                &signature, &type_offset, &next, &type, NULL) == DW_DLV_OK;
         at = next) {
        library_unit *unit = reader_add(&lib->units, sizeof *unit);
        require(dwarf_siblingof_b(lib->dbg, NULL, in_info, &unit->die, NULL));
        unit->version = version;
        unit->is_partial = library_tag(unit->die) == DW_TAG_partial_unit;
        library_each_attribute(lib, unit->die, describe_unit, unit);
        if (library_tag(unit->die) == DW_TAG_type_unit)
            *(signed_type *)reader_add(&lib->signed_types, sizeof(signed_type)) =
                (signed_type){signature, key_at(at + type_offset, in_info)};
    }
}

static int compare_signatures(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Dwarf_Sig8));
}

const library_unit *library_units(library *lib, size_t *count)
{
    read_units(lib, true);
    read_units(lib, false);
    if (lib->signed_types.bytes)
        qsort(lib->signed_types.bytes, lib->signed_types.size_bytes / sizeof(signed_type),
              sizeof(signed_type), compare_signatures);
    *count = lib->units.size_bytes / sizeof(library_unit);
    return (const void *)lib->units.bytes;
}

static bool is_within(const char *path, const char *folder, size_t length)
{
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

char **library_files(const library_unit *unit, size_t *count)
{
    char **paths = NULL;
    Dwarf_Signed found = 0;
    *count = dwarf_srcfiles(unit->die, &paths, &found, NULL) == DW_DLV_OK ? (size_t)found : 0;
    /* DWARF 5 lists the unit's own folder, and libdwarf joins a relative one to itself. */
    const char *folder = unit->folder && unit->folder[0] != '/' ? unit->folder : "";
    size_t length = strlen(folder);
    for (size_t i = 0; i < *count && length > 0; i++)
        if (is_within(paths[i], folder, length) && is_within(paths[i] + length + 1, folder, length))
            paths[i] += length + 1;
    return paths;
}

uint32_t library_key(library_die *die)
{
    Dwarf_Off offset = 0;
    require(dwarf_dieoffset(die, &offset, NULL));
    return key_at(offset, dwarf_get_die_infotypes_flag(die));
}

library_die *library_die_at(library *lib, uint32_t key)
{
    Dwarf_Die die = NULL;
    require(dwarf_offdie_b(lib->dbg, key & ~IN_DEBUG_TYPES, !(key & IN_DEBUG_TYPES), &die, NULL));
    return die;
}

unsigned library_tag(library_die *die)
{
    Dwarf_Half tag = 0;
    require(dwarf_tag(die, &tag, NULL));
    return tag;
}

bool library_has(library_die *die, unsigned code)
{
    Dwarf_Bool present = false;
    return dwarf_hasattr(die, (Dwarf_Half)code, &present, NULL) == DW_DLV_OK && present;
}

library_die *library_child(library_die *die)
{
    Dwarf_Half has_children = 0;
    Dwarf_Die child = NULL;
    dwarf_die_abbrev_children_flag(die, &has_children); /* dwarf_child would parse it first. */
    return has_children && dwarf_child(die, &child, NULL) == DW_DLV_OK ? child : NULL;
}

library_die *library_next(library *lib, library_die *die)
{
    Dwarf_Die next = NULL;
    int status = dwarf_siblingof_b(lib->dbg, die, dwarf_get_die_infotypes_flag(die), &next, NULL);
    dwarf_dealloc_die(die);
    return status == DW_DLV_OK ? next : NULL;
}

static void describe_attribute(library_attribute *attribute, Dwarf_Attribute handle)
{
    attribute->handle = handle;
    require(dwarf_whatattr(handle, &attribute->code, NULL));
    require(dwarf_whatform(handle, &attribute->form, NULL));
}

bool library_find(library *lib, library_die *die, unsigned code, library_attribute *attribute)
{
    Dwarf_Attribute handle = NULL;
    if (dwarf_attr(die, (Dwarf_Half)code, &handle, NULL) != DW_DLV_OK)
        return false;
    *attribute = (library_attribute){.lib = lib, .die = die};
    describe_attribute(attribute, handle);
    return true;
}

void library_each_attribute(library *lib, library_die *die, library_attribute_fn *take, void *data)
{
    Dwarf_Attribute *handles = NULL;
    Dwarf_Signed count = 0;
    if (dwarf_attrlist(die, &handles, &count, NULL) != DW_DLV_OK)
        return;
    library_attribute attribute = {.lib = lib, .die = die};
    for (Dwarf_Signed i = 0; i < count; i++) {
        describe_attribute(&attribute, handles[i]);
        take(&attribute, data);
        dwarf_dealloc_attribute(handles[i]);
    }
    dwarf_dealloc(lib->dbg, (void *)handles, DW_DLA_LIST);
}

/* A signed reading would also extend the forms that compilers mean as unsigned. */
bool library_constant(const library_attribute *attribute, uint64_t *value)
{
    unsigned form = attribute->form;
    Dwarf_Signed with_sign = 0;
    Dwarf_Unsigned plain = 0;
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        require(dwarf_formsdata(attribute->handle, &with_sign, NULL));
    else if (form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
             form == DW_FORM_data8 || form == DW_FORM_udata)
        require(dwarf_formudata(attribute->handle, &plain, NULL));
    else
        return false;
    *value = plain + (uint64_t)with_sign;
    return true;
}

bool library_address(const library_attribute *attribute, uint64_t *address)
{
    Dwarf_Addr found = 0;
    if (attribute->form != DW_FORM_addr && !dwarf_addr_form_is_indexed(attribute->form))
        return false;
    require(dwarf_formaddr(attribute->handle, &found, NULL));
    *address = found;
    return true;
}

bool library_flag(const library_attribute *attribute)
{
    Dwarf_Bool set = attribute->form == DW_FORM_flag_present;
    if (attribute->form == DW_FORM_flag)
        require(dwarf_formflag(attribute->handle, &set, NULL));
    return set;
}

bool library_block(const library_attribute *attribute, const uint8_t **bytes, size_t *size_bytes)
{
    unsigned form = attribute->form;
    Dwarf_Block *block = &(Dwarf_Block){0};
    if (form == DW_FORM_exprloc)
        require(dwarf_formexprloc(attribute->handle, &block->bl_len, &block->bl_data, NULL));
    else if (form == DW_FORM_block || form == DW_FORM_block1 || form == DW_FORM_block2 ||
             form == DW_FORM_block4)
        require(dwarf_formblock(attribute->handle, &block, NULL));
    else
        return false;
    *bytes = block->bl_data;
    *size_bytes = block->bl_len;
    return true;
}

const char *library_text(const library_attribute *attribute)
{
    char *text = NULL;
    if (attribute->form == DW_FORM_GNU_strp_alt || attribute->form == DW_FORM_strp_sup)
        reader_give_up(); /* It is in another file. */
    require(dwarf_formstring(attribute->handle, &text, NULL));
    return text;
}

uint32_t library_reference(const library_attribute *attribute)
{
    unsigned form = attribute->form;
    if (form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata) {
        Dwarf_Off offset = 0;
        require(dwarf_global_formref(attribute->handle, &offset, NULL));
        return key_at(offset,
                      form == DW_FORM_ref_addr || dwarf_get_die_infotypes_flag(attribute->die));
    }
    const dwarf_buffer *types = &attribute->lib->signed_types;
    Dwarf_Sig8 signature;
    require(dwarf_formsig8(attribute->handle, &signature, NULL));
    const signed_type *type =
        types->bytes ? bsearch(&signature, types->bytes, types->size_bytes / sizeof *type,
                               sizeof *type, compare_signatures)
                     : NULL;
    if (!type)
        reader_give_up();
    return type->key;
}

static void each_range_before_5(const library_attribute *attribute, uint64_t base,
                                library_range_fn *take, void *data)
{
    Dwarf_Ranges *ranges = NULL;
    Dwarf_Signed count = 0;
    require(dwarf_get_ranges_b(attribute->lib->dbg, section_offset(attribute), attribute->die, NULL,
                               &ranges, &count, NULL, NULL));
    for (const Dwarf_Ranges *r = ranges; r < ranges + count; r++)
        if (r->dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = r->dwr_addr2;
        else if (r->dwr_type == DW_RANGES_ENTRY)
            take(base + r->dwr_addr1, base + r->dwr_addr2, data);
}

void library_each_range(const library_attribute *attribute, const library_unit *unit,
                        library_range_fn *take, void *data)
{
    uint64_t base = unit->base_address;
    if (unit->version < 5) {
        each_range_before_5(attribute, base, take, data);
        return;
    }
    Dwarf_Rnglists_Head head = NULL;
    Dwarf_Unsigned count = 0;
    Dwarf_Unsigned offset = 0;
    require(dwarf_rnglists_get_rle_head(attribute->handle, attribute->form,
                                        section_offset(attribute), &head, &count, &offset, NULL));
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size_bytes = 0;
        unsigned kind = 0;
        Dwarf_Unsigned raw[2] = {0};
        Dwarf_Unsigned cooked[2] = {0};
        Dwarf_Bool unavailable = false;
        require(dwarf_get_rnglists_entry_fields_a(head, i, &size_bytes, &kind, &raw[0], &raw[1],
                                                  &unavailable, &cooked[0], &cooked[1], NULL));
        if (kind == DW_RLE_offset_pair)
            take(base + raw[0], base + raw[1], data);
        else if (kind != DW_RLE_end_of_list && unavailable)
            reader_give_up();
        else if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
            base = cooked[0];
        else if (kind != DW_RLE_end_of_list)
            take(cooked[0], cooked[1], data);
    }
    dwarf_dealloc_rnglists_head(head);
}

static const library_op *read_ops(const library_attribute *attribute, Dwarf_Locdesc_c description,
                                  Dwarf_Unsigned count)
{
    dwarf_buffer *ops = &attribute->lib->ops;
    ops->size_bytes = 0;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        Dwarf_Small atom = 0;
        Dwarf_Unsigned operands[3] = {0};
        Dwarf_Unsigned offset = 0;
        require(dwarf_get_location_op_value_c(description, i, &atom, &operands[0], &operands[1],
                                              &operands[2], &offset, NULL));
        if (atom == DW_OP_addrx)
            require(dwarf_debug_addr_index_to_addr(attribute->die, operands[0], operands, NULL));
        *(library_op *)reader_add(ops, sizeof(library_op)) =
            (library_op){operands[0], operands[1], atom == DW_OP_addrx ? DW_OP_addr : atom};
    }
    return (const void *)ops->bytes;
}

bool library_each_location(const library_attribute *attribute, library_location_fn *take,
                           void *data)
{
    Dwarf_Loc_Head_c head = NULL;
    Dwarf_Unsigned count = 0;
    Dwarf_Error error = NULL;
    if (dwarf_get_loclist_c(attribute->handle, &head, &count, &error) != DW_DLV_OK)
        return false;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        Dwarf_Small kind = 0;
        Dwarf_Small source = 0;
        Dwarf_Unsigned unused = 0;
        Dwarf_Unsigned op_count = 0;
        Dwarf_Addr first = 0;
        Dwarf_Addr end = 0;
        Dwarf_Bool unavailable = false;
        Dwarf_Locdesc_c description = NULL;
        require(dwarf_get_locdesc_entry_d(head, i, &kind, &unused, &unused, &unavailable, &first,
                                          &end, &op_count, &description, &source, &unused, &unused,
                                          NULL));
        bool always = source == DW_LKIND_expression || kind == DW_LLE_default_location;
        if (!always && (kind == DW_LLE_end_of_list || kind == DW_LLE_base_address ||
                        kind == DW_LLE_base_addressx))
            continue;
        if (!always && unavailable)
            return false;
        take(&(library_location){always ? 0 : first, always ? UINT64_MAX : end,
                                 read_ops(attribute, description, op_count), op_count},
             data);
    }
#ifdef DW_LIBDWARF_VERSION_MAJOR
    dwarf_dealloc_loc_head_c(head);
#else
    dwarf_loc_head_c_dealloc(head);
#endif
    return true;
}

library_frame *library_frames(library *lib, bool for_exceptions, size_t *count)
{
    Dwarf_Cie *cies = NULL;
    Dwarf_Fde *fdes = NULL;
    Dwarf_Signed cie_count = 0;
    Dwarf_Signed fde_count = 0;
    Dwarf_Error error = NULL;
    dwarf_buffer frames = {0};
    dwarf_set_frame_rule_table_size(lib->dbg, FRAME_REGISTERS);
    int status = (for_exceptions ? dwarf_get_fde_list_eh : dwarf_get_fde_list)(
        lib->dbg, &cies, &cie_count, &fdes, &fde_count, &error);
    *count = status == DW_DLV_OK ? (size_t)fde_count : 0;
    for (size_t i = 0; i < *count; i++) {
        Dwarf_Addr first = 0;
        Dwarf_Unsigned size_bytes = 0;
        require(
            dwarf_get_fde_range(fdes[i], &first, &size_bytes, NULL, NULL, NULL, NULL, NULL, NULL));
        *(library_frame *)reader_add(&frames, sizeof(library_frame)) =
            (library_frame){first, first + size_bytes, fdes[i]};
    }
    return (void *)frames.bytes;
}

bool library_rule_at(const library_frame *frame, uint64_t address, library_rule *rule)
{
    Dwarf_Small type = 0;
    Dwarf_Signed offset = 0;
    Dwarf_Addr first = 0;
    Dwarf_Addr next = 0;
    Dwarf_Bool more = false;
    Dwarf_Error error = NULL;
#ifdef DW_LIBDWARF_VERSION_MAJOR
    Dwarf_Unsigned has_offset = 0;
    Dwarf_Unsigned base = 0;
    Dwarf_Block block;
    int status =
        dwarf_get_fde_info_for_cfa_reg3_c(frame->handle, address, &type, &has_offset, &base,
                                          &offset, &block, &first, &more, &next, &error);
#else
    Dwarf_Signed has_offset = 0;
    Dwarf_Signed base = 0;
    Dwarf_Ptr block = NULL;
    int status =
        dwarf_get_fde_info_for_cfa_reg3_b(frame->handle, address, &type, &has_offset, &base,
                                          &offset, &block, &first, &more, &next, &error);
#endif
    if (status != DW_DLV_OK)
        return false;
    *rule = (library_rule){more && next < frame->end ? next : frame->end, (uint32_t)base,
                           (uint32_t)offset,
                           type != DW_EXPR_OFFSET || (uint64_t)base >= FRAME_REGISTERS};
    return rule->end > address;
}
