#include "launch/guards.h"

#include "launch/annotations/permissions.h"
#include "launch/faults/diagnose_part.h"

bool guards_are_needed(const Instance *instance, Viewer viewer, const TwinInfo *info,
                       void *const *arguments) {
    VEC_EACH (word, info->words)
        if (permissions_denied(viewer, instance->context->device, arguments_word(word, arguments)))
            return true;
    return false;
}

void guards_apply(Plan *plan, Viewer viewer, void *const *arguments) {
    const TwinInfo *info = &plan->twin->code.info;
    CUdevice device = plan->instance->context->device;
    bool has_gap = info->looks_up;
    for (uint32_t i = 0; i < info->roots.count; i++) {
        TwinRange *range = &plan->block.ranges[i];
        uint8_t word = plan->past.word_of_root[i];
        has_gap |= word == HISTORY_NO_WORD;
        if (word == HISTORY_NO_WORD || !range->size || range->base & TWIN_RANGE_MARK)
            continue;
        uint64_t pointer = arguments_word(&info->words.items[word], arguments);
        uint64_t denied = permissions_denied(viewer, device, pointer);
        /* A root on a seam may do what either part allows. */
        if (plan->past.roots_on_seams >> i & 1)
            denied &= permissions_denied(viewer, device, range->base);
        range->size |= denied << TWIN_DENIED_SHIFT;
    }
    if (has_gap)
        report_count(report_counter(REPORT_UNCHECKED_INSTRUCTION, plan->twin->name,
                                    "NVTX permissions of loaded or moved pointers", NULL));
}

bool guards_restore(Fault *fault) {
    if (fault->size != TWIN_DENIED_SIZE || fault->base >> TWIN_RANGE_MARK_SHIFT != 1)
        return false;
    Part part;
    Object object;
    fault->base &= ~TWIN_RANGE_MARK;
    if (diagnose_find_part(fault->launch, fault->base, &part) && part.base == fault->base &&
        part.state == PART_LIVE)
        fault->size = part.size;
    else if (objects_find(fault->base, &object))
        fault->size = object.size;
    return true;
}

void guards_explain(ReportError *error) {
    error->is_forbidden = true;
    error->note = error->access == REPORT_READ
                      ? "the program's NVTX permissions do not let this kernel read it"
                  : error->access == REPORT_WRITE
                      ? "the program's NVTX permissions do not let this kernel write it"
                      : "the program's NVTX permissions do not let this kernel use atomics on it";
}
