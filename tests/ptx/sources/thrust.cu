// Thrust's kernels, for the PTX that they produce. It is compiled and never run.
#include <thrust/complex.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/transform.h>
#include <thrust/unique.h>

void use(thrust::device_vector<thrust::complex<float>> &a, thrust::device_vector<int> &b) {
    thrust::transform(a.begin(), a.end(), a.begin(), a.begin(), thrust::multiplies<>());
    b.erase(thrust::unique(b.begin(), b.end()), b.end());
}
