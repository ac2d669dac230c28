/* The host's heap, copies, threads and output, and the intrinsics that stand for them. */
#include "check/host/calls/models.h"

static Value heap_block(Call *call, Expr size, Fill *fill) {
    return value_pointer(call->machine->store, models_allocate(call, CHECK_PAGEABLE, size, fill));
}

/* The variant is the index of the size. */
static void allocate(Call *call) {
    call->result = heap_block(call, models_size(call, (uint32_t)call->variant), NULL);
}

static void allocate_zeroed(Call *call) {
    Machine *m = call->machine;
    call->result =
        heap_block(call, expr_mul(m->algebra, models_size(call, 0), models_size(call, 1)),
                   fill_repeat(m->store, 0));
}

static void allocate_aligned(Call *call) {
    state_store(call->machine->store, call->state, call->args[0],
                heap_block(call, models_size(call, 2), NULL));
}

static void reallocate(Call *call) {
    call->result = heap_block(call, models_size(call, 1), NULL);
    state_copy(call->machine->store, call->state, call->result, call->args[0],
               models_size(call, 1));
}

static void copy(Call *call) {
    state_copy(call->machine->store, call->state, call->args[0], call->args[1],
               models_size(call, 2));
    if (call->result.bits)
        call->result = call->args[0];
}

static void set(Call *call) {
    Store *store = call->machine->store;
    uint64_t byte;
    bool is_known = expr_is_number(store->algebra, call->args[1].bits, &byte);
    state_fill(store, call->state, call->args[0], models_size(call, 2),
               is_known ? fill_repeat(store, (uint8_t)byte) : NULL);
    if (call->result.bits)
        call->result = call->args[0];
}

/* Into an array or a whole buffer. Past a pointer into the middle of a struct we would lose the
 * other members, and text matters less. */
static void write_text(Call *call) {
    Store *store = call->machine->store;
    Value to = call->args[0];
    if (to.high || expr_is(store->algebra, to.bits, 0))
        state_fill(store, call->state, to, NULL, NULL);
    if (LLVMGetTypeKind(LLVMTypeOf(call->instruction)) == LLVMPointerTypeKind)
        call->result = to;
}

static void give_first(Call *call) {
    call->result = call->args[0];
}

static void give_data(Call *call) {
    call->result = machine_unknown(call->machine, LLVMTypeOf(call->instruction), CHECK_DATA,
                                   call->routine->name);
}

static void give_random(Call *call) {
    Algebra *a = call->machine->algebra;
    call->result.bits = expr_resize(a, symbol_new(a, CHECK_DATA, 31, "a random number"),
                                    models_result_width(call), false);
}

/* The variant is the index of a struct of two longs. */
static void tell_time(Call *call) {
    Machine *m = call->machine;
    state_fill(m->store, call->state, call->args[call->variant], expr_number(m->algebra, 64, 16),
               fill_unknown(m->store, CHECK_DATA, "the time"));
}

static void sort(Call *call) {
    Machine *m = call->machine;
    state_fill(m->store, call->state, call->args[0],
               expr_mul(m->algebra, models_size(call, 1), models_size(call, 2)), NULL);
}

static void find_errno(Call *call) {
    call->result = call->machine->error_number;
}

/* For a static local: true if it has not been initialised. */
static void acquire_guard(Call *call) {
    Algebra *a = call->machine->algebra;
    call->result.bits =
        expr_resize(a, expr_is_zero(a, models_load_number(call, call->args[0], 0, 1)), 32, false);
}

static void release_guard(Call *call) {
    models_store_number(call, call->args[0], 0, expr_number(call->machine->algebra, 8, 1));
}

/* The thread runs to its end at once. */
static void run_thread(Call *call, Value function, Value argument) {
    Machine *m = call->machine;
    const Object *start = value_only_object(m->store, call->state->path, function);
    if (!start || start->kind != OBJECT_FUNCTION) {
        m->may_call_back = true;
        return;
    }
    State before = state_fork(m->store, call->state);
    machine_enter(&(Call){.machine = m,
                          .state = call->state,
                          .routine = program_routine(m->program, start->source),
                          .args = &argument,
                          .count = 1});
    if (call->state->path == GUARD_NEVER) /* it ended with pthread_exit */
        *call->state = before;
}

static void start_thread(Call *call) {
    run_thread(call, call->args[2], call->args[3]);
}

/* std::thread hands over an object whose third virtual function is the thread. Its handle is not
 * zero until it is joined. */
static void start_cpp_thread(Call *call) {
    Value work = models_load_pointer(call, call->args[1], 0);
    Value table = models_load_pointer(call, work, 0);
    models_store_number(call, call->args[0], 0, expr_number(call->machine->algebra, 64, 1));
    run_thread(call, models_load_pointer(call, table, 16), work);
}

static void join_cpp_thread(Call *call) {
    models_store_number(call, call->args[0], 0, expr_number(call->machine->algebra, 64, 0));
}

static void start_varargs(Call *call) {
    Store *store = call->machine->store;
    state_fill(store, call->state, call->args[0], NULL,
               fill_unknown(store, CHECK_APPROXIMATE, "a variable argument"));
}

static void end_program(Call *call) {
    call->state->path = GUARD_NEVER;
}

#define HARMLESS(name)                                                                             \
    { name, models_do_nothing, 0, 0 }

const CallModel models_of_libc[] = {
    {"malloc", allocate, 1, 0},
    {"_Znwm*", allocate, 1, 0},
    {"_Znam*", allocate, 1, 0},
    {"aligned_alloc", allocate, 2, 1},
    {"memalign", allocate, 2, 1},
    {"calloc", allocate_zeroed, 2, 0},
    {"posix_memalign", allocate_aligned, 3, 0},
    {"realloc", reallocate, 2, 0},
    {"memcpy", copy, 3, 0},
    {"memmove", copy, 3, 0},
    {"llvm.memcpy.*", copy, 3, 0},
    {"llvm.memmove.*", copy, 3, 0},
    {"memset", set, 3, 0},
    {"llvm.memset.*", set, 3, 0},
    {"strcpy", write_text, 1, 0},
    {"strncpy", write_text, 1, 0},
    {"strcat", write_text, 1, 0},
    {"sprintf", write_text, 1, 0},
    {"snprintf", write_text, 1, 0},
    {"qsort", sort, 3, 0},
    {"rand", give_random, 0, 0},
    {"rand_r", give_random, 0, 0},
    {"random", give_random, 0, 0},
    {"lrand48", give_random, 0, 0},
    {"drand48", give_data, 0, 0},
    {"memcmp", give_data, 0, 0},
    {"time", give_data, 0, 0},
    {"clock", give_data, 0, 0},
    {"fwrite", give_data, 0, 0},
    {"write", give_data, 0, 0},
    {"omp_get_wtime", give_data, 0, 0},
    {"gettimeofday", tell_time, 1, 0},
    {"clock_gettime", tell_time, 2, 1},
    {"__errno_location", find_errno, 0, 0},
    {"__cxa_guard_acquire", acquire_guard, 1, 0},
    {"__cxa_guard_release", release_guard, 1, 0},
    {"pthread_create", start_thread, 4, 0},
    {"_ZNSt6thread15_M_start_thread*", start_cpp_thread, 2, 0},
    {"_ZNSt6thread4joinEv", join_cpp_thread, 1, 0},
    {"_ZNSt6thread6detachEv", join_cpp_thread, 1, 0},
    {"llvm.va_start*", start_varargs, 1, 0},
    {"llvm.expect.*", give_first, 1, 0},
    {"llvm.threadlocal.address*", give_first, 1, 0},
    {"llvm.trap", end_program, 0, 0},
    HARMLESS("free"),
    HARMLESS("_Zdl*"),
    HARMLESS("_Zda*"),
    HARMLESS("printf"),
    HARMLESS("fprintf"),
    HARMLESS("vprintf"),
    HARMLESS("vfprintf"),
    HARMLESS("puts"),
    HARMLESS("fputs"),
    HARMLESS("putchar"),
    HARMLESS("fputc"),
    HARMLESS("perror"),
    HARMLESS("fflush"),
    HARMLESS("fclose"),
    HARMLESS("srand*"),
    HARMLESS("pthread_*"),
    HARMLESS("__cxa_atexit"),
    HARMLESS("llvm.is.constant.*"),
    HARMLESS("llvm.lifetime.*"),
    HARMLESS("llvm.invariant.*"),
    HARMLESS("llvm.stack*"),
    HARMLESS("llvm.va_end*"),
    HARMLESS("llvm.assume"),
    HARMLESS("llvm.prefetch*"),
    {0},
};
