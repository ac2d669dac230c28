// CUB's histogram of floats in evenly spaced bins.
#include <cub/device/device_histogram.cuh>

#include "../harness.cuh"

using namespace bench;

constexpr int BINS = 256;

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(1 << 28, 20011);
    Buffer<float> samples(n);
    Buffer<unsigned> counts(BINS);
    fill_uniform(samples, 0, 1);

    size_t bytes = 0;
    auto histogram = [&](void *scratch) {
        CHECK(cub::DeviceHistogram::HistogramEven(scratch, bytes, samples.data(), counts.data(),
                                                  BINS + 1, 0.0f, 1.0f, n));
    };
    histogram(nullptr);
    Buffer<char> scratch(bytes);
    measure([&] { histogram(scratch); });
    print_checksum(counts);

    if (small) {
        std::vector<unsigned> expected(BINS);
        for (float sample : samples.download())
            expected[(int)(sample * BINS)]++;
        verify(counts, expected);
    }
}
