// Exclusive prefix sum: an up-sweep and a down-sweep in each block, then a scan of their totals.
#include <numeric>

#include "../harness.cuh"

using namespace bench;

constexpr int THREADS = 256;
constexpr int CHUNK = 2 * THREADS;

// One spare word in 32 keeps the strided accesses off the same bank.
__device__ int padded(int i) {
    return i + (i >> 5);
}

__global__ void scan_chunks(const unsigned *in, unsigned *out, unsigned *sums, int n) {
    __shared__ unsigned tree[CHUNK + CHUNK / 32];
    int tid = threadIdx.x;
    int first = blockIdx.x * CHUNK + tid, second = first + THREADS;
    tree[padded(tid)] = first < n ? in[first] : 0;
    tree[padded(tid + THREADS)] = second < n ? in[second] : 0;

    int stride = 1;
    for (int active = blockDim.x; active > 0; active >>= 1, stride <<= 1) {
        __syncthreads();
        if (tid < active)
            tree[padded(stride * (2 * tid + 2) - 1)] += tree[padded(stride * (2 * tid + 1) - 1)];
    }
    if (tid == 0) {
        sums[blockIdx.x] = tree[padded(CHUNK - 1)];
        tree[padded(CHUNK - 1)] = 0;
    }
    for (int active = 1; active < CHUNK; active <<= 1) {
        stride >>= 1;
        __syncthreads();
        if (tid < active) {
            int left = padded(stride * (2 * tid + 1) - 1);
            int right = padded(stride * (2 * tid + 2) - 1);
            unsigned carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    __syncthreads();
    if (first < n)
        out[first] = tree[padded(tid)];
    if (second < n)
        out[second] = tree[padded(tid + THREADS)];
}

__global__ void add_offsets(unsigned *data, const unsigned *offsets, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        data[i] += offsets[i / CHUNK];
}

// Each level's sums follow the previous level's in `scratch`.
static void scan(const unsigned *in, unsigned *out, unsigned *scratch, int n) {
    int chunks = ceil_div(n, CHUNK);
    scan_chunks<<<chunks, THREADS>>>(in, out, scratch, n);
    if (chunks > 1) {
        scan(scratch, scratch, scratch + chunks, chunks);
        add_offsets<<<ceil_div(n, THREADS), THREADS>>>(out, scratch, n);
    }
}

static int scratch_count(int n) {
    int chunks = ceil_div(n, CHUNK);
    return chunks > 1 ? chunks + scratch_count(chunks) : 1;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(1 << 26, 2501);
    Buffer<unsigned> values(n), sums(n), scratch(scratch_count(n));
    fill_bits(values);

    measure([&] { scan(values, sums, scratch, n); });
    print_checksum(sums);

    if (small) {
        std::vector<unsigned> host = values.download(), expected(n);
        std::exclusive_scan(host.begin(), host.end(), expected.begin(), 0u);
        verify(sums, expected);
    }
}
