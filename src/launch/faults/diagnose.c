#include "launch/faults/diagnose.h"

#include "instrument/instrument.h"
#include "launch/blocks/diagnose_block.h"
#include "launch/deep/patch.h"
#include "launch/deep/records.h"
#include "launch/faults/diagnose_part.h"
#include "launch/faults/history.h"
#include "launch/graph/gone.h"
#include "launch/guards.h"
#include "launch/host/views.h"
#include "launch/twins/twin.h"
#include "report/report.h"

enum { MAX_FRAMES = 64 };

static ReportSpace space_of(const Fault *fault, const TwinSite *site) {
    if (fault->flags & FAULT_IN_SHARED || site->space == TWIN_SHARED || site->dynamic_shared)
        return REPORT_SPACE_SHARED;
    if (fault->flags & FAULT_IN_LOCAL || site->space == TWIN_LOCAL)
        return REPORT_SPACE_LOCAL;
    if (fault->flags & FAULT_IN_CONSTANT || site->space == TWIN_CONSTANT)
        return REPORT_SPACE_CONSTANT;
    return REPORT_SPACE_GLOBAL;
}

static bool is_tagged(uint64_t pointer) {
    return pointer >> TAG_MARK_SHIFT == TAG_MARK &&
           (uint32_t)pointer + TAG_OFFSET_LIMIT < 2 * TAG_OFFSET_LIMIT;
}

/* The slow path replaces a live tag by its array. A block with no shared memory can only have its
 * pointer to some from another kernel. */
static bool diagnose_scope(const Fault *fault, const TwinSite *site, ReportError *error) {
    uint64_t pointer = is_tagged(fault->base) ? fault->base : error->address;
    if (is_tagged(pointer) && !fault->size)
        error->space = (pointer + TAG_OFFSET_LIMIT) >> 32 & TAG_SHARED ? REPORT_SPACE_SHARED
                                                                       : REPORT_SPACE_LOCAL;
    else if (error->space != REPORT_SPACE_SHARED || fault->base || site->space != TWIN_GLOBAL)
        return false;
    error->kind = REPORT_USE_AFTER_SCOPE;
    return true;
}

static void find_object(const Fault *fault, const TwinSite *site, ReportError *error) {
    if (fault->flags & FAULT_IN_HEAP)
        diagnose_block(fault, error);
    else if (error->space == REPORT_SPACE_GLOBAL)
        diagnose_global(fault, error);
    else if (fault->base || fault->size || site->dynamic_shared)
        error->object = (ReportObject){.known = true, .base = fault->base, .size = fault->size};
}

/* Such a pointer is misaligned only by chance. Another unknown address may be real memory. */
static bool is_garbage(const ReportError *error) {
    return error->kind == REPORT_WILD_POINTER &&
           (error->address <= UINT32_MAX || error->address >= ADDRESS_LIMIT);
}

void diagnose_access(const Fault *fault, const TwinSite *site, ReportError *error) {
    if (site->is_call) {
        error->kind = REPORT_WILD_POINTER;
        error->space = REPORT_SPACE_UNKNOWN;
        error->is_call = true;
        error->note = "it is called as a function, but the module has none of that type there";
        return;
    }
    error->kind = REPORT_OUT_OF_BOUNDS;
    error->space = space_of(fault, site);
    error->size = site->has_length ? fault->flags >> FAULT_LENGTH_SHIFT : site->size;
    if (!diagnose_scope(fault, site, error))
        find_object(fault, site, error);
    error->object.dynamic_shared = site->dynamic_shared;

    if (site->alignment && error->address % site->alignment && !is_garbage(error)) {
        error->kind = REPORT_MISALIGNED;
        error->alignment = site->alignment;
        if (site->has_length)
            error->note = "a bulk copy's size must be a multiple of 16 too; this may be its end";
    }
    /* Of a widened load, show only the bytes that the program asked for. */
    if (error->kind != REPORT_MISALIGNED && !site->has_length &&
        site->first_used < site->end_used) {
        error->address += site->first_used;
        error->size = site->end_used - site->first_used;
    }
}

static uint32_t list_frames(const TwinInfo *info, uint32_t index, uint64_t callers,
                            ReportFrame *frames) {
    uint32_t count = 0;
    const TwinFrame *frame;
    while (count < MAX_FRAMES && (frame = instrument_next_frame(info, &index, &callers)))
        frames[count++] = (ReportFrame){.function = info->strings.items + frame->function,
                                        .file = info->strings.items + frame->file,
                                        .line = frame->line,
                                        .column = frame->column,
                                        .is_called = frame->caller == TWIN_NONE};
    return count;
}

static void add_launch(const TwinInfo *info, const Fault *fault, const TwinSite *site,
                       ReportError *error) {
    PastLaunch launch;
    if (!history_find(fault->launch, &launch))
        return;
    error->launch = launch.shape;
    error->stacks[REPORT_LAUNCHED] = diagnose_stack(launch.stack);
    if (site->root != TWIN_NONE && launch.word_of_root[site->root] < info->words.count &&
        error->object.base == fault->base) {
        uint32_t param = info->words.items[launch.word_of_root[site->root]].param;
        error->object.argument = param + 1;
        error->object.argument_name = info->strings.items + info->params.items[param].name;
    }
}

/* A function does not know the name of an array that it was passed, but its size may tell. */
static const TwinArray *only_array_that_fits(const TwinInfo *info, const Fault *fault,
                                             const ReportError *error, bool is_field) {
    bool is_local = error->space == REPORT_SPACE_LOCAL,
         is_shared = error->space == REPORT_SPACE_SHARED;
    const TwinArray *found = NULL;
    VEC_EACH (array, info->arrays) {
        bool fits = array->is_field              ? is_field || is_local || is_shared
                    : is_field                   ? false
                    : array->space == TWIN_LOCAL ? is_local
                                                 : is_shared;
        if (!fits || (array->size && array->size != fault->size))
            continue;
        if (found && (found->name != array->name || found->is_argument != array->is_argument))
            return NULL;
        found = array;
    }
    return found;
}

static bool has_field_of_size(const TwinInfo *info, uint64_t size) {
    VEC_EACH (array, info->arrays)
        if (array->is_field && array->size == size)
            return true;
    return false;
}

static bool is_part_of_object(const Fault *fault) {
    Object whole;
    return objects_find(fault->base, &whole) && fault->size < whole.size;
}

static void name_object(const TwinInfo *info, const Fault *fault, const TwinSite *site,
                        ReportError *error) {
    ReportObject *object = &error->object;
    bool is_field = fault->size && has_field_of_size(info, fault->size) &&
                    (site->is_field || is_part_of_object(fault));
    const TwinArray *array =
        fault->size ? only_array_that_fits(info, fault, error, is_field) : NULL;
    if (is_field || (array && array->is_field && object->base == fault->base)) {
        *object = (ReportObject){
            .known = true, .base = fault->base, .size = fault->size, .is_field = true};
        if (fault->base - error->landed_in.base < error->landed_in.size)
            error->landed_in = (ReportObject){0};
    }
    if (object->base != fault->base)
        return;
    if (array && array->is_argument)
        object->noun = "by-value argument";
    TwinString name = array && array->is_argument       ? array->name
                      : site->symbol && !site->is_field ? site->symbol
                      : array                           ? array->name
                                                        : 0;
    if (name)
        object->name = info->strings.items + name;
}

/* A child kernel's frame is followed by that of its launch. */
static void name_child(const TwinInfo *info, ReportError *error) {
    for (uint32_t i = 0; i + 1 < error->frame_count; i++) {
        VEC_EACH (child, info->children) {
            if (error->frames[i].function == info->strings.items + *child) {
                error->kernel = error->frames[i].function;
                error->note = error->note
                                  ?: "another kernel launched it; the host's launch is that "
                                     "of the first ancestor";
                return;
            }
        }
    }
}

static bool is_on_seam(const Fault *fault, const TwinSite *site) {
    PastLaunch launch;
    return site->root != TWIN_NONE && history_find(fault->launch, &launch) &&
           launch.roots_on_seams >> site->root & 1;
}

static void report_site(const Twin *twin, const Fault *fault, const TwinSite *site,
                        uint64_t address, bool is_forbidden) {
    const TwinInfo *info = &twin->code.info;
    ReportFrame frames[MAX_FRAMES];
    ReportError error = {.access = diagnose_access_kind(site->access),
                         .address = address,
                         .kernel = twin->name,
                         .frames = frames,
                         .frame_count = list_frames(info, site->frame, fault->callers, frames),
                         .ptx_line = site->ptx_line,
                         .ptx_text = info->strings.items + site->ptx_text};
    for (int axis = 0; axis < 3; axis++) {
        error.thread[axis] = fault->thread[axis];
        error.block[axis] = fault->block[axis];
    }
    if (!views_diagnose(info, site, &error)) {
        diagnose_access(fault, site, &error);
        name_object(info, fault, site, &error);
    }
    if (is_forbidden)
        guards_explain(&error);
    add_launch(info, fault, site, &error);
    name_child(info, &error);
    report_error(&error);
}

/* The access is bad whatever its root was meant for. So it is best explained by the object that
 * the root points into, unless it went to memory that was freed. */
static Fault adopt_root(Fault fault) {
    if (fault.base)
        return fault;
    uint64_t root = fault.size;
    Object object, landed;
    fault.size = 0;
    bool is_stale = objects_find(fault.address, &landed)
                        ? landed.freed && fault.address - landed.base < landed.size
                        : objects_recall(fault.address, false, &landed);
    if (is_stale || !objects_find(root, &object) || root - object.base >= object.size)
        return fault;
    fault.base = object.base;
    fault.size = object.size;
    return fault;
}

bool diagnose_fault(const Fault *record) {
    if (record->twin == PATCH_TWIN && records_report(record))
        return true;
    Fault restored = adopt_root(gone_restore(*record));
    const Fault *fault = &restored;
    bool is_forbidden = guards_restore(&restored);
    twin_lock_all();
    const Twin *twin = twin_by_number(fault->twin);
    uint64_t address = 0;
    const TwinSite *site = twin ? instrument_find_site(&twin->code.info, fault, &address) : NULL;
    if (site && is_on_seam(fault, site))
        restored = diagnose_leave_seam(restored, address);
    if (site)
        report_site(twin, fault, site, address, is_forbidden);
    twin_unlock_all();
    if (!site)
        report_note("a kernel reported an error that could not be read (twin %u, site %u)",
                    fault->twin, fault->site);
    return site != NULL;
}
