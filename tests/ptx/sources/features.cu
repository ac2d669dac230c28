// Uses many parts of CUDA, for the PTX that they produce. It is compiled and never run.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cstdint>
#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

namespace cg = cooperative_groups;

__constant__ float weights[64];
__device__ int counter, *counter_address = &counter;
__managed__ double totals[3][2] = {{1.5}, {2.5, 3.5}};

__global__ void variables(float *out, int i) {
    const float *either = i & 1 ? weights : out;
    out[i] = either[i] + weights[i + 1] + totals[i][1] + sinf(out[1]) + tan(totals[0][i]);
    atomicAdd(counter_address, 1);
}

__global__ void small_floats(__half2 *a, __nv_bfloat16 *b, __nv_fp8x2_e4m3 *c, __half *d) {
    int i = threadIdx.x;
    a[i] = __hfma2(a[i], __ldg(a + i + 1), __half2(c[i])) * a[i + 2] - __ldcs(a + 3);
    b[i] = hexp(b[i]) * b[i + 1] + b[i + 2];
    c[i] = __nv_fp8x2_e4m3(a[i]);
    atomicAdd(a, a[i]);
    atomicAdd(b, b[i]);
    atomicAdd(d, hsqrt(d[i]));
}

__global__ void images(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float4 *out) {
    bool is_resident;
    out[0] = tex2D<float4>(texture, out[1].x, out[1].y, &is_resident);
    out[is_resident] = tex2Dgather<float4>(texture, 1, 2);
    surf2Dwrite(surf1Dread<float>(surface, 4) + tex1Dfetch<float>(texture, 3), surface, 0, 0);
}

__global__ void groups(const int *in, int *out, int n) {
    __shared__ int staged[256];
    cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, staged, in, sizeof staged);
    cg::wait(block);
    int sum = cg::reduce(cg::tiled_partition<64>(block), staged[n], cg::plus<int>());
    cg::this_grid().sync();
    out[cg::coalesced_threads().thread_rank()] = sum;
}

__global__ void atomics(unsigned char *bytes, double *number, unsigned long long *wide) {
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    init(&barrier, blockDim.x);
    cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(bytes[threadIdx.x]).fetch_add(1);
    barrier.arrive_and_wait();
    cuda::atomic_ref<double>(*number).fetch_max(wide[1]);
    atomicCAS(wide, 0, (unsigned long long)((unsigned __int128)wide[2] * wide[3] / wide[4]));
}

__global__ void __launch_bounds__(128, 2) matrices(const __half *a, float *c) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, c[0]);
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, a + 256, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, 16, mem_row_major);
}

struct Span {
    char tag;
    int *first, *last;
};

__device__ __noinline__ Span halve(Span span, int depth) {
    span.last -= (span.last - span.first) / 2;
    return depth ? halve(halve(span, depth - 1), *span.first) : span;
}

__global__ void calls(Span span, const __grid_constant__ Span fixed, int n) {
    int *scratch = (int *)alloca(n), *heap = (int *)malloc(n);
    scratch[n / 8] = heap[1] = *halve(n ? span : fixed, n).last;
    assert(scratch[1]);
    printf("%d %s\n", scratch[2], __func__);
    free(heap);
}

__global__ void jump_table(int *a, int n) {
    for (int i = 0; i < n; i++)
        asm volatile("{ table: .branchtargets one, two;\n"
                     "brx.idx %1, table;\n"
                     "one: st.u32 [%0], 1;\n"
                     "two: st.u32 [%0 + 4], 2; }" ::"l"(a + i),
                     "r"(a[i]));
}

#if __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2) clusters(float4 *out, __int128 *wide) {
    __shared__ float mine[32];
    cg::cluster_group cluster = cg::this_cluster();
    mine[threadIdx.x] = atomicAdd(out, out[1]).y;
    cluster.sync();
    out->x = cluster.map_shared_rank(mine, 1)[threadIdx.x];
    wide[1] = atomicExch(wide, wide[2]);
    cudaGridDependencySynchronize();
}
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
struct alignas(64) TensorMap {
    char bytes[128];
};

__global__ void __launch_bounds__(256, 1) hopper(const __grid_constant__ TensorMap map, float *c) {
    extern __shared__ __align__(1024) char tile[];
    __shared__ uint64_t arrived;
    uint32_t to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrived);
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier));
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 4096;" ::"r"(barrier));
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {0, %3}], [%2];" ::"r"(to),
                 "l"(&map), "r"(barrier), "r"(blockIdx.x));
    asm volatile("{ .reg .pred P1;\n"
                 "WAIT: mbarrier.try_wait.parity.shared::cta.b64 P1, [%0], 0;\n"
                 "@P1 bra DONE; bra WAIT; DONE: }" ::"r"(barrier));
    float d[4] = {c[0], c[1], c[2], c[3]};
    uint64_t descriptor = (to & 0x3ffff) >> 4;
    asm volatile("wgmma.fence.sync.aligned;");
    asm volatile("{ .reg .pred p; setp.ne.b32 p, 1, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3},"
                 " %4, %4, p, 1, -1, 0, 0; }"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(descriptor));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    c[threadIdx.x] = d[0] + d[1] + d[2] + d[3] + tile[threadIdx.x];
}
#endif

#if __CUDA_ARCH__ >= 1000
__global__ void blackwell(double4_32a *wide, float2 *pairs) {
    wide[threadIdx.x] = wide[blockIdx.x];
    pairs[0] = __ffma2_rn(pairs[1], pairs[2], pairs[3]);
}
#endif
