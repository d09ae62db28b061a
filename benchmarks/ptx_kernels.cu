// Everyday kernels, instantiated until nvcc writes about 1 MB of PTX for them.
// They keep to what every parser in the comparison can read, which rules out doubles.

template <typename T, int N>
__global__ void axpy(int n, T a, const T *x, T *y) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) * N;
#pragma unroll
    for (int k = 0; k < N; k++)
        if (i + k < n) y[i + k] = a * x[i + k] + y[i + k];
}

template <typename T, int N>
__global__ void stencil(const T *in, T *out, const T *weights, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x + N >= width || y + 3 >= height) return;
    T sum = 0;
#pragma unroll
    for (int row = 0; row < 3; row++)
#pragma unroll
        for (int k = 0; k < N; k++) sum += weights[row * N + k] * in[(y + row) * width + x + k];
    out[y * width + x] = sum;
}

template <typename T, int N>
__global__ void polynomial(const T *x, const T *coefficients, T *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    T value = 0;
#pragma unroll
    for (int k = 0; k < N; k++) value = value * x[i] + coefficients[k];
    y[i] = value;
}

template <typename T, int N>
__global__ void small_product(const T *a, const T *b, T *c, int stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
    for (int column = 0; column < 2; column++) {
        T sum = 0;
#pragma unroll
        for (int k = 0; k < N; k++) sum += a[i * N + k] * b[k * stride + column];
        c[i * 2 + column] = sum;
    }
}

#define FOR_TYPE(T, N)                                                        \
    template __global__ void axpy<T, N>(int, T, const T *, T *);              \
    template __global__ void stencil<T, N>(const T *, T *, const T *, int, int); \
    template __global__ void polynomial<T, N>(const T *, const T *, T *, int);   \
    template __global__ void small_product<T, N>(const T *, const T *, T *, int);
#define FOR_SIZE(N) FOR_TYPE(float, N) FOR_TYPE(int, N) FOR_TYPE(unsigned, N) FOR_TYPE(long, N)
#define FOR_FOUR_SIZES(N) FOR_SIZE(N) FOR_SIZE(N + 1) FOR_SIZE(N + 2) FOR_SIZE(N + 3)

FOR_FOUR_SIZES(1)
FOR_FOUR_SIZES(5)
FOR_FOUR_SIZES(9)
FOR_FOUR_SIZES(13)
FOR_SIZE(17)
FOR_SIZE(18)
FOR_SIZE(19)
