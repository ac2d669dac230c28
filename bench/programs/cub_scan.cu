// CUB's exclusive prefix sum, of integers because its float sums vary from run to run.
#include <numeric>

#include <cub/device/device_scan.cuh>

#include "../harness.cuh"

using namespace bench;

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(1 << 27, 10007);
    Buffer<unsigned> values(n), sums(n);
    fill_bits(values);

    size_t bytes = 0;
    auto scan = [&](void *scratch) {
        CHECK(cub::DeviceScan::ExclusiveSum(scratch, bytes, values.data(), sums.data(), n));
    };
    scan(nullptr);
    Buffer<char> scratch(bytes);
    measure([&] { scan(scratch); });
    print_checksum(sums);

    if (small) {
        std::vector<unsigned> host = values.download(), expected(n);
        std::exclusive_scan(host.begin(), host.end(), expected.begin(), 0u);
        verify(sums, expected);
    }
}
