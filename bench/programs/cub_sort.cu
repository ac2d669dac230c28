// CUB's radix sort of keys with values.
#include <numeric>

#include <cub/device/device_radix_sort.cuh>

#include "../harness.cuh"

using namespace bench;

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    // The small size is too large for CUB's single-tile kernel, so it runs the same kernels.
    int n = size(1 << 25, 5000), key_bits = size(32, 8);
    Buffer<unsigned> keys(n), values(n), sorted_keys(n), sorted_values(n);
    fill_bits(keys);
    fill_bits(values);

    size_t bytes = 0;
    auto sort = [&](void *scratch) {
        CHECK(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data(), sorted_keys.data(),
                                              values.data(), sorted_values.data(), n, 0, key_bits));
    };
    sort(nullptr);
    Buffer<char> scratch(bytes);
    measure([&] { sort(scratch); });
    print_checksum(sorted_keys, sorted_values);

    if (small) {
        std::vector<unsigned> host_keys = keys.download(), host_values = values.download();
        std::vector<int> order(n);
        std::iota(order.begin(), order.end(), 0);
        unsigned mask = (1u << key_bits) - 1;
        std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
            return (host_keys[a] & mask) < (host_keys[b] & mask);
        });
        std::vector<unsigned> expected_keys, expected_values;
        for (int i : order) {
            expected_keys.push_back(host_keys[i]);
            expected_values.push_back(host_values[i]);
        }
        verify(sorted_keys, expected_keys);
        verify(sorted_values, expected_values);
    }
}
