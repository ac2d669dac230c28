// CUB's sum of an array.
#include <numeric>

#include <cub/device/device_reduce.cuh>

#include "../harness.cuh"

using namespace bench;

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(1 << 28, 20011);
    Buffer<float> values(n), total(1);
    // A sum near zero keeps enough low bits for one wrong element to change the checksum.
    fill_uniform(values, -1, 1);

    size_t bytes = 0;
    auto reduce = [&](void *scratch) {
        CHECK(cub::DeviceReduce::Sum(scratch, bytes, values.data(), total.data(), n));
    };
    reduce(nullptr);
    Buffer<char> scratch(bytes);
    measure([&] { reduce(scratch); });
    print_checksum(total);

    if (small) {
        std::vector<float> host = values.download();
        verify(total, std::vector<double>{std::accumulate(host.begin(), host.end(), 0.0)}, 1e-4);
    }
}
