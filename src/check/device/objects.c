/* The objects that a kernel meets, and what the host put in them. */
#include "check/device/walk.h"

Object *object_new(Walk *walk, ReportSpace space, const char *name, Term *size) {
    /* Addresses of shared and constant memory pass through 32 bits. */
    Wide low = WIDE_BIT(space == REPORT_SPACE_SHARED || space == REPORT_SPACE_CONSTANT ? 20 : 40);
    Object *object = ARENA_NEW(walk->arena, Object);
    Term *place = term_symbol(walk->terms, "an address", TERM_ADDRESS, low, 2 * low);
    place->owner = object;
    *object = (Object){space, name, .address = term_scale(walk->terms, place, WALK_ALIGNMENT),
                       .size = size};
    return object;
}

static Object *of_allocation(Walk *walk, const CheckAllocation *allocation) {
    Object *object = map_get_for(&walk->objects, allocation);
    if (!object) {
        object = object_new(walk, trace_space(allocation), allocation->name,
                            import_number(walk->import, allocation->size, false));
        *map_slot_for(walk->arena, &walk->objects, allocation) = object;
    }
    return object;
}

static Term *of_target(Walk *walk, const CheckTarget *target, uint32_t argument) {
    Terms *terms = walk->terms;
    if (target->unknown)
        return machine_symbol(terms, target->unknown, TERM_HOST_GUESS, 64);
    if (!target->allocation)
        return term_constant(terms, 0);
    if (target->allocation->memory == CHECK_PAGEABLE)
        return machine_symbol(terms, "a pointer to the host's own memory", TERM_HOST_GUESS, 64);
    Object *object = of_allocation(walk, target->allocation);
    object->target = target;
    Term *offset = import_number(walk->import, target->offset, true);
    Term *tag =
        pointer_tag(walk, (Pointer){object, target->part_name, offset, NULL, target, argument});
    return term_add(terms, term_add(terms, object->address, offset), tag);
}

Slots object_contents(Walk *walk, const CheckFields *fields, uint32_t argument) {
    Slots slots = {0};
    VEC_EACH (field, *fields) {
        Term *value = field->value ? import_term(walk->import, field->value) : NULL;
        for (uint32_t i = field->targets.count; i-- > 0;) {
            const CheckTarget *target = &field->targets.items[i];
            Term *pointer = of_target(walk, target, argument);
            value = value ? term_select(walk->terms, import_term(walk->import, target->when),
                                        pointer, value)
                          : pointer;
        }
        if (value)
            slots_put(walk, &slots, (Slot){0, field->offset, field->size, value});
    }
    return slots;
}

/* Of a small table. The compiler writes an array as bytes, so these are joined as it is aligned. */
static Slots initial_contents(Walk *walk, const PtxSymbol *symbol) {
    enum { MOST_BYTES = 256 };
    uint32_t given = ptx_type_bits(symbol->type) / 8, size = ptx_symbol_alignment(symbol);
    Slots slots = {0};
    size = size < given ? given : size < 8 ? size : 8;
    VEC_EACH (item, symbol->initialiser)
        if (item->kind != PTX_OPERAND_INTEGER)
            return slots;
    if (!symbol->initialiser.count || !given || given > size ||
        ptx_symbol_size(symbol) > MOST_BYTES)
        return slots;
    for (uint32_t offset = 0; offset + size <= ptx_symbol_size(symbol); offset += size) {
        Wide value = 0;
        for (uint32_t at = 0; at < size && (offset + at) / given < symbol->initialiser.count;
             at += given)
            value +=
                (symbol->initialiser.items[(offset + at) / given].value & (WIDE_BIT(8 * given) - 1))
                << 8 * at;
        Term *number = machine_reduce(walk->terms, term_constant(walk->terms, value), 8 * size);
        slots_put(walk, &slots, (Slot){0, offset, size, number});
    }
    return slots;
}

static Object *of_static(Walk *walk, const PtxSymbol *symbol) {
    ReportSpace space = symbol->space == PTX_SPACE_SHARED  ? REPORT_SPACE_SHARED
                        : symbol->space == PTX_SPACE_CONST ? REPORT_SPACE_CONSTANT
                                                           : REPORT_SPACE_GLOBAL;
    uint64_t size = ptx_symbol_size(symbol);
    bool is_dynamic = space == REPORT_SPACE_SHARED && !size;
    const PtxSymbol *key = is_dynamic ? NULL : symbol;
    Object *object = map_get_for(&walk->objects, key);
    if (object)
        return object;
    object = object_new(walk, space, symbol->name,
                        is_dynamic ? walk->trace->shared_size
                        : size     ? term_constant(walk->terms, size)
                                   : term_symbol(walk->terms, "the size of an external array",
                                                 TERM_HOST_GUESS, 0, TERM_ENDLESS));
    object->is_dynamic_shared = is_dynamic;
    if (space == REPORT_SPACE_CONSTANT)
        object->contents = initial_contents(walk, symbol);
    VEC_EACH (variable, walk->launch->variables)
        if (space == REPORT_SPACE_CONSTANT &&
            unit_is_same_name(walk->arena, variable->name, symbol->name))
            object->contents = object_contents(walk, &variable->fields, 0);
    return *map_slot_for(walk->arena, &walk->objects, key) = object;
}

void object_bind(Walk *walk, const PtxSymbol *symbol, Object *object) {
    *map_slot_for(walk->arena, &walk->call->objects, symbol) = object;
}

Object *object_of_symbol(Walk *walk, const PtxSymbol *symbol) {
    if (symbol->space != PTX_SPACE_LOCAL && symbol->space != PTX_SPACE_PARAM)
        return of_static(walk, unit_resolve(walk->trace->units, &(Unit *){NULL}, symbol));
    Object *object = map_get_for(&walk->call->objects, symbol);
    if (!object) {
        object = object_new(walk, REPORT_SPACE_LOCAL, NULL,
                            term_constant(walk->terms, ptx_symbol_size(symbol)));
        object->home = ++walk->homes;
        object_bind(walk, symbol, object);
    }
    return object;
}

/* NULL for the compiler's temporaries, which are held to the whole depot. */
Object *object_in_depot(Walk *walk, const Object *depot, uint64_t offset) {
    VEC_EACH (local, walk->call->body->locals) {
        if (offset - local->offset >= local->size)
            continue;
        uint32_t key = (uint32_t)local->offset;
        Object *object = map_get(&walk->call->objects, &key, sizeof key);
        if (object)
            return object;
        object = object_new(walk, REPORT_SPACE_LOCAL, local->name,
                            term_constant(walk->terms, local->size));
        object->home = depot->home;
        object->home_offset = key;
        return *map_slot(walk->arena, &walk->call->objects, &key, sizeof key) = object;
    }
    return NULL;
}

ReportSpace trace_space(const CheckAllocation *allocation) {
    return allocation->memory == CHECK_MANAGED  ? REPORT_SPACE_MANAGED
           : allocation->memory == CHECK_PINNED ? REPORT_SPACE_PINNED
                                                : REPORT_SPACE_GLOBAL;
}
