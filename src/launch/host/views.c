#include "launch/host/views.h"

#include "instrument/handles.h"
#include "launch/annotations/permissions.h"
#include "launch/context.h"
#include "launch/faults/diagnose_object.h"
#include "launch/host/arrays.h"
#include "launch/host/span.h"
#include "launch/host/tensor_maps.h"
#include "launch/index.h"
#include "memory/thread.h"
#include "report/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_SUSPECTS = 64, KEPT_DESTROYED = 1024, PLACE_BYTES = 400 };

/* It stays once it is destroyed, until the driver gives out its handle again or many more have
 * followed. */
typedef struct View {
    struct View *next; /* an older one with this handle, in another context or of the other kind */
    CUcontext context;
    uint64_t handle;
    bool is_surface, destroyed;
    uint64_t destroyed_as; /* its number among those that were */
    StackId created_at, destroyed_at;
    Span span;    /* empty for an array */
    Array *array; /* held, or NULL */
} View;

/* What was wrong at the launch. By the time of the fault, that may have changed. */
typedef struct Suspect {
    uint64_t handle;
    bool is_surface, destroyed;
    StackId created_at;
    ReportError error;
} Suspect;

/* Taken before the heap's and the arrays'. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Index views;
static _Atomic uint64_t changes;
static Suspect suspects[KEPT_SUSPECTS];
static uint64_t suspect_count;
static uint64_t destroyed_handles[KEPT_DESTROYED], destroyed_count;

static const char *noun_of(bool is_surface) {
    return is_surface ? "surface object" : "texture object";
}

static View **find_link(View **link, CUcontext context, bool is_surface) {
    while (*link && ((*link)->context != context || (*link)->is_surface != is_surface))
        link = &(*link)->next;
    return link;
}

static void describe_memory(View *view, const CUDA_RESOURCE_DESC *resource) {
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        view->array = arrays_hold(resource->res.array.hArray);
    } else if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        view->array = arrays_hold(resource->res.mipmap.hMipmappedArray);
    } else if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        uint64_t element =
            span_element_size(resource->res.linear.format, resource->res.linear.numChannels) ?: 1;
        view->span = (Span){.address = resource->res.linear.devPtr,
                            .size = resource->res.linear.sizeInBytes / element * element};
    } else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        const __typeof__(resource->res.pitch2D) *rows = &resource->res.pitch2D;
        uint64_t element = span_element_size(rows->format, rows->numChannels) ?: 1;
        view->span = span_of_rows(rows->devPtr, span_multiply(rows->width, element), rows->height,
                                  rows->pitchInBytes, 1, 0);
    }
}

static void free_view(View *view) {
    arrays_release(view->array);
    free(view);
}

void views_add(uint64_t handle, bool is_surface, const CUDA_RESOURCE_DESC *resource) {
    if (!handle || handle > UINT32_MAX)
        return;
    View model = {.context = context_current_handle(),
                  .handle = handle,
                  .is_surface = is_surface,
                  .created_at = stack_capture()};
    describe_memory(&model, resource);
    thread_lock(&lock);
    View *first = index_get(&views, handle), **link = find_link(&first, model.context, is_surface);
    View *view = *link;
    if (view) {
        *link = view->next;
        arrays_release(view->array);
    } else if (!(view = malloc(sizeof *view))) {
        /* The older ones must not be taken for this one, so forget them. */
        index_remove(&views, handle, first);
        for (View *next; first; first = next) {
            next = first->next;
            free_view(first);
        }
        arrays_release(model.array);
    }
    if (view) {
        *view = model;
        view->next = first;
        if (!index_put(&views, handle, view))
            free_view(view);
    }
    changes++;
    thread_unlock(&lock);
}

static void forget_destroyed(uint64_t handle, uint64_t number) {
    View *old_first = index_get(&views, handle), *first = old_first, **link = &first;
    while (*link && (!(*link)->destroyed || (*link)->destroyed_as != number))
        link = &(*link)->next;
    View *view = *link;
    if (!view)
        return;
    *link = view->next;
    if (first)
        index_put(&views, handle, first);
    else
        index_remove(&views, handle, old_first);
    free_view(view);
}

void views_remove(uint64_t handle, bool is_surface) {
    CUcontext context = context_current_handle();
    StackId stack = stack_capture();
    thread_lock(&lock);
    View *first = index_get(&views, handle), *view = *find_link(&first, context, is_surface);
    if (view && !view->destroyed) {
        view->destroyed = true;
        view->destroyed_at = stack;
        view->destroyed_as = destroyed_count++;
        uint64_t *oldest = &destroyed_handles[view->destroyed_as % KEPT_DESTROYED];
        if (*oldest)
            forget_destroyed(*oldest, view->destroyed_as - KEPT_DESTROYED);
        *oldest = handle;
        changes++;
    }
    thread_unlock(&lock);
}

uint64_t views_epoch(void) {
    return changes + arrays_epoch() + objects_epoch() + permissions_epoch();
}

static bool is_gone(const char *noun, uint64_t base, uint64_t size, StackId made, StackId ended,
                    ReportError *error) {
    error->kind = REPORT_USE_AFTER_FREE;
    error->space = REPORT_SPACE_GLOBAL;
    error->address = base;
    error->object = (ReportObject){.known = true, .base = base, .size = size, .noun = noun};
    error->stacks[REPORT_ALLOCATED] = diagnose_stack(made);
    error->stacks[REPORT_FREED] = diagnose_stack(ended);
    return true;
}

static bool is_bad(const View *view, ReportError *error) {
    const Array *array = view->array;
    *error = (ReportError){0};
    if (view->destroyed)
        return is_gone(noun_of(view->is_surface), view->span.address,
                       array ? array->size : view->span.size, view->created_at, view->destroyed_at,
                       error);
    if (array && array->freed)
        return is_gone("CUDA array", 0, array->size, array->allocated_at, array->freed_at, error);
    return span_is_bad(view->span, error) && !span_is_in_mapping(view->span);
}

/* Contexts count their handles apart, yet some share them. So all of that number must be bad. */
static bool is_suspect(uint64_t handle, Suspect *suspect) {
    const View *first = handle ? index_get(&views, handle) : NULL;
    if (!first)
        return false;
    for (const View *view = first->next; view; view = view->next)
        if (!is_bad(view, &suspect->error))
            return false;
    *suspect = (Suspect){handle, first->is_surface, first->destroyed, first->created_at, {0}};
    return is_bad(first, &suspect->error);
}

/* The best suspect so far. */
typedef struct Search {
    Suspect best;
    uint32_t param;
    bool has_others;
} Search;

/* A destroyed object's handle is a small number, which any argument may equal by chance. */
static void consider(Search *search, void *const *arguments, uint32_t param, uint32_t offset) {
    uint64_t handle;
    Suspect suspect;
    memcpy(&handle, (const char *)arguments[param] + offset, sizeof handle);
    if (handle == search->best.handle || !is_suspect(handle, &suspect))
        return;
    search->has_others |= search->best.handle != 0;
    if (!search->best.handle || (search->best.destroyed && !suspect.destroyed)) {
        search->best = suspect;
        search->param = param;
    }
}

/* For handles that a kernel loads: any object that outlives its memory, or exceeds it. */
static bool find_any(Suspect *suspect) {
    static uint64_t searched_at, found;
    uint64_t epoch = views_epoch();
    if (searched_at != epoch) {
        searched_at = epoch;
        found = 0;
        for (size_t i = 0; !found && i < views.capacity; i++) {
            const View *view = views.entries[i].value;
            if (view && !view->destroyed && is_suspect(view->handle, suspect))
                found = view->handle;
        }
    }
    return is_suspect(found, suspect);
}

static void search_launch(Search *search, const TwinInfo *info, void *const *arguments) {
    uint64_t words = 0;
    bool all_traced = true;
    VEC_EACH (handle, info->handles) {
        all_traced &= handle->word != TWIN_NONE;
        words |= handle->word != TWIN_NONE ? UINT64_C(1) << handle->word : 0;
    }
    for (; words; words &= words - 1) {
        TwinWord word = info->words.items[__builtin_ctzll(words)];
        consider(search, arguments, word.param, word.offset);
    }
    for (uint32_t param = 0; !all_traced && param < info->params.count; param++)
        for (uint32_t offset = 0; offset + 8 <= info->params.items[param].size; offset += 8)
            consider(search, arguments, param, offset);
    if (search->best.handle)
        search->best.error.object.argument = search->param + 1;
    else if (!all_traced && !find_any(&search->best))
        search->best.handle = 0;
}

uint32_t views_find_suspect(const TwinInfo *info, const char *kernel, void *const *arguments) {
    tensor_maps_check_launch(info, kernel, arguments);
    if (!info->handles.count)
        return 0;
    Search search = {0};
    thread_lock(&lock);
    search_launch(&search, info, arguments);
    if (search.best.handle) {
        Suspect *latest = &suspects[(suspect_count - 1) % KEPT_SUSPECTS];
        *(latest->handle == search.best.handle ? latest
                                               : &suspects[suspect_count++ % KEPT_SUSPECTS]) =
            search.best;
    }
    thread_unlock(&lock);
    if (search.has_others)
        report_count(report_counter(REPORT_UNCHECKED_INSTRUCTION, kernel,
                                    "all but one of a launch's stale textures and surfaces", NULL));
    return search.best.handle ? handles_encode((uint32_t)search.best.handle) : 0;
}

static bool recall(uint64_t address, Suspect *suspect) {
    bool found = false;
    thread_lock(&lock);
    for (uint64_t age = 1; !found && age <= KEPT_SUSPECTS && age <= suspect_count; age++) {
        *suspect = suspects[(suspect_count - age) % KEPT_SUSPECTS];
        found = (suspect->handle & HANDLES_ADDRESS_MASK) == address;
    }
    thread_unlock(&lock);
    return found;
}

static const char *explain(const Suspect *suspect) {
    static _Thread_local char note[PLACE_BYTES + 100];
    char place[PLACE_BYTES];
    if (suspect->destroyed)
        return NULL;
    report_describe_stack(place, sizeof place, diagnose_stack(suspect->created_at));
    snprintf(note, sizeof note, "this is all the memory behind the %s made at %s",
             noun_of(suspect->is_surface), place);
    return note;
}

bool views_diagnose(const TwinInfo *info, const TwinSite *site, ReportError *error) {
    const TwinSite *use = NULL;
    VEC_EACH (handle, info->handles)
        if (info->sites.items[handle->site].ptx_line == site->ptx_line)
            use = &info->sites.items[handle->site];
    Suspect suspect;
    if (!use || !recall(error->address, &suspect))
        return false;
    error->kind = suspect.error.kind;
    error->space = suspect.error.space;
    error->access = diagnose_access_kind(use->access);
    error->address = suspect.error.address;
    error->size = suspect.error.kind == REPORT_OUT_OF_BOUNDS ? suspect.error.size : 0;
    error->ptx_text = info->strings.items + use->ptx_text;
    error->object = suspect.error.object;
    error->stacks[REPORT_ALLOCATED] = suspect.error.stacks[REPORT_ALLOCATED];
    error->stacks[REPORT_FREED] = suspect.error.stacks[REPORT_FREED];
    error->note = explain(&suspect);
    return true;
}
