// Breadth-first search of a random graph, with a queue for each level's frontier.
#include "../harness.cuh"

using namespace bench;

constexpr int MEAN_DEGREE = 8;
constexpr int UNSEEN = -1;

struct Graph {
    int *offsets;
    int *targets;
    int vertices;
};

// Jitter on an even spacing gives uneven degrees with no need for a scan.
__host__ __device__ int first_edge(int vertex) {
    return vertex == 0 ? 0 : vertex * MEAN_DEGREE + random_bits(100, vertex) % MEAN_DEGREE;
}

__global__ void make_graph(Graph graph) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex > graph.vertices)
        return;
    graph.offsets[vertex] = first_edge(vertex);
    if (vertex < graph.vertices)
        for (int edge = first_edge(vertex); edge < first_edge(vertex + 1); edge++)
            graph.targets[edge] = random_bits(101, edge) % graph.vertices;
}

// The order within a queue varies from run to run; the levels do not.
__global__ void expand(Graph graph, const int *frontier, int count, int *next, int *next_count,
                       int *levels, int level) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    int vertex = frontier[i];
    for (int edge = graph.offsets[vertex]; edge < graph.offsets[vertex + 1]; edge++) {
        int target = graph.targets[edge];
        if (levels[target] == UNSEEN && atomicCAS(&levels[target], UNSEEN, level) == UNSEEN)
            next[atomicAdd(next_count, 1)] = target;
    }
}

static std::vector<int> reference(const std::vector<int> &targets, int vertices) {
    std::vector<int> levels(vertices, UNSEEN), queue{0};
    levels[0] = 0;
    for (size_t i = 0; i < queue.size(); i++)
        for (int edge = first_edge(queue[i]); edge < first_edge(queue[i] + 1); edge++)
            if (levels[targets[edge]] == UNSEEN) {
                levels[targets[edge]] = levels[queue[i]] + 1;
                queue.push_back(targets[edge]);
            }
    return levels;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int vertices = size(6000000, 1000);
    Buffer<int> offsets(vertices + 1), targets(first_edge(vertices)), levels(vertices);
    Buffer<int> queue_a(vertices), queue_b(vertices), next_count(1);
    Graph graph{offsets, targets, vertices};
    make_graph<<<ceil_div(vertices + 1, 256), 256>>>(graph);

    auto start_at_vertex_zero = [&] {
        CHECK(cudaMemset(levels, 0xff, levels.bytes()));
        CHECK(cudaMemset(levels, 0, sizeof(int)));
        CHECK(cudaMemset(queue_a, 0, sizeof(int)));
    };
    measure(start_at_vertex_zero, [&] {
        int *frontier = queue_a, *next = queue_b;
        for (int level = 1, count = 1; count > 0; level++) {
            CHECK(cudaMemset(next_count, 0, sizeof(int)));
            expand<<<ceil_div(count, 256), 256>>>(graph, frontier, count, next, next_count, levels,
                                                  level);
            CHECK(cudaMemcpy(&count, next_count, sizeof(int), cudaMemcpyDeviceToHost));
            std::swap(frontier, next);
        }
    });
    print_checksum(levels);

    if (small)
        verify(levels, reference(targets.download(), vertices));
}
