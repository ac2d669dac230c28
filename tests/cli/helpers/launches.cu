// Linked with the runtime's launch calls replaced, so that nvcc's stubs lead to library.c.
__global__ void plain(int *p) {
    *p = 1;
}
static __global__ void hidden(int *p) {
    *p = 1;
}
template <class T> __global__ void generic(T *p) {
    *p = 1;
}
extern "C" __global__ void in_c(int *p) {
    *p = 1;
}

int main() {
    int *p = nullptr;
    plain<<<1, 1>>>(p);   // LAUNCH
    hidden<<<1, 1>>>(p);  // LAUNCH
    generic<<<1, 1>>>(p); // LAUNCH
    in_c<<<1, 1>>>(p);    // LAUNCH
}
