// Fused attention with a running softmax. Its tiles are carved out of dynamic shared memory.
#include "../harness.cuh"

using namespace bench;

// A warp owns a query, and a lane a key of the tile. The length is a multiple of both counts.
constexpr int QUERIES = 16, KEYS = 32;

__global__ void attend(const float *q, const float *k, const float *v, float *out, int length,
                       int dim, float scale) {
    extern __shared__ float tiles[];
    float *q_tile = tiles;
    float *out_tile = q_tile + QUERIES * dim;
    float *k_tile = out_tile + QUERIES * dim;
    float *v_tile = k_tile + KEYS * (dim + 1);
    float *weights = v_tile + KEYS * dim;

    int lane = threadIdx.x, warp = threadIdx.y;
    int head = blockIdx.y * length * dim;
    int query = head + (blockIdx.x * QUERIES + warp) * dim;
    for (int d = lane; d < dim; d += 32) {
        q_tile[warp * dim + d] = q[query + d] * scale;
        out_tile[warp * dim + d] = 0;
    }

    float largest = -INFINITY, total = 0;
    for (int base = 0; base < length; base += KEYS) {
        __syncthreads();
        for (int key = warp; key < KEYS; key += QUERIES)
            for (int d = lane; d < dim; d += 32) {
                k_tile[key * (dim + 1) + d] = k[head + (base + key) * dim + d];
                v_tile[key * dim + d] = v[head + (base + key) * dim + d];
            }
        __syncthreads();

        float score = 0;
        for (int d = 0; d < dim; d++)
            score += q_tile[warp * dim + d] * k_tile[lane * (dim + 1) + d];
        float new_largest = fmaxf(largest, score);
        for (int mask = 16; mask > 0; mask /= 2)
            new_largest = fmaxf(new_largest, __shfl_xor_sync(FULL_WARP, new_largest, mask));
        float weight = __expf(score - new_largest), decay = __expf(largest - new_largest);
        weights[warp * KEYS + lane] = weight;
        for (int mask = 16; mask > 0; mask /= 2)
            weight += __shfl_xor_sync(FULL_WARP, weight, mask);
        total = total * decay + weight;
        largest = new_largest;
        __syncwarp();

        for (int d = lane; d < dim; d += 32) {
            float sum = out_tile[warp * dim + d] * decay;
            for (int key = 0; key < KEYS; key++)
                sum += weights[warp * KEYS + key] * v_tile[key * dim + d];
            out_tile[warp * dim + d] = sum;
        }
    }
    for (int d = lane; d < dim; d += 32)
        out[query + d] = out_tile[warp * dim + d] / total;
}

static std::vector<double> reference(const std::vector<float> &q, const std::vector<float> &k,
                                     const std::vector<float> &v, int length, int dim) {
    std::vector<double> out(q.size());
    for (size_t query = 0; query < q.size() / dim; query++) {
        size_t first_key = query / length * length;
        double total = 0;
        for (size_t key = first_key; key < first_key + length; key++) {
            double score = 0;
            for (int d = 0; d < dim; d++)
                score += (double)q[query * dim + d] * k[key * dim + d];
            double weight = exp(score / sqrt((double)dim));
            total += weight;
            for (int d = 0; d < dim; d++)
                out[query * dim + d] += weight * v[key * dim + d];
        }
        for (int d = 0; d < dim; d++)
            out[query * dim + d] /= total;
    }
    return out;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int heads = size(32, 1), length = size(1024, 64), dim = size(64, 20);
    int count = heads * length * dim;
    Buffer<float> q(count), k(count), v(count), out(count);
    fill_uniform(q, -2, 2);
    fill_uniform(k, -2, 2);
    fill_uniform(v);

    dim3 block(32, QUERIES), grid(length / QUERIES, heads);
    size_t shared = (2 * QUERIES * dim + KEYS * (2 * dim + 1) + QUERIES * KEYS) * sizeof(float);
    float scale = 1 / sqrtf(dim);
    measure([&] { attend<<<grid, block, shared>>>(q, k, v, out, length, dim, scale); });
    print_checksum(out);

    if (small)
        verify(out, reference(q.download(), k.download(), v.download(), length, dim), 1e-4);
}
