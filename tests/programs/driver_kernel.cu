// The module that driver.cpp loads.
extern "C" __global__ void fill(char value, int *cells, int n) {
    if (threadIdx.x < n)
        cells[threadIdx.x] = value; // fill: out-of-bounds global write 4
}
