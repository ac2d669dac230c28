// Walks linked lists whose nodes are scattered over several allocations, one list for each thread.
#include "../harness.cuh"

using namespace bench;

constexpr int POOLS = 4;

struct Node {
    Node *next;
    unsigned value;
};

struct Pools {
    Node *nodes[POOLS];
};

// A permutation of 0 to count - 1, for a count that is a power of two.
__device__ unsigned scatter(unsigned i, unsigned count) {
    i = i * 0x9e3779b1u & (count - 1);
    i ^= i >> 7;
    return i * 0x85ebca6bu & (count - 1);
}

__global__ void link_lists(Pools pools, Node **heads, int lists, int length) {
    int list = blockIdx.x * blockDim.x + threadIdx.x;
    if (list >= lists)
        return;
    Node *head = nullptr;
    for (int i = list * length; i < (list + 1) * length; i++) {
        unsigned place = scatter(i, lists * length);
        Node *node = &pools.nodes[place % POOLS][place / POOLS];
        node->next = head;
        node->value = random_bits(100, i);
        head = node;
    }
    heads[list] = head;
}

__global__ void walk(Node *const *heads, unsigned *hashes, int lists) {
    int list = blockIdx.x * blockDim.x + threadIdx.x;
    if (list >= lists)
        return;
    unsigned hash = 0;
    for (const Node *node = heads[list]; node; node = node->next)
        hash = hash * 31 + node->value;
    hashes[list] = hash;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int lists = size(1 << 18, 512), length = size(64, 16);
    Pools pools;
    for (Node *&nodes : pools.nodes)
        CHECK(cudaMalloc(&nodes, lists * length / POOLS * sizeof(Node)));
    Buffer<Node *> heads(lists);
    Buffer<unsigned> hashes(lists);
    link_lists<<<ceil_div(lists, 256), 256>>>(pools, heads, lists, length);

    measure([&] { walk<<<ceil_div(lists, 256), 256>>>(heads, hashes, lists); });
    print_checksum(hashes);

    if (small) {
        std::vector<unsigned> expected(lists);
        for (int i = lists * length - 1; i >= 0; i--)
            expected[i / length] = expected[i / length] * 31 + random_bits(100, i);
        verify(hashes, expected);
    }
    for (Node *nodes : pools.nodes)
        CHECK(cudaFree(nodes));
}
