// C++ that makes nvcc write calls, tables, structs, inline assembly and debug sections.
#include <cstdio>

struct Shape {
    __device__ virtual float area() const { return 0; }
};
struct Square : Shape {
    float side;
    __device__ Square(float side) : side(side) {}
    __device__ float area() const override { return side * side; }
};
struct alignas(64) Descriptor {
    char bytes[128];
};
struct Mixed {
    char tag;
    double value;
};

__constant__ float coefficients[4] = {1, -0.5f, 0.25f, 1e-9f};
__device__ const char *names[] = {"one", "two"};
__managed__ int launches;

__device__ __noinline__ int factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }
__device__ __noinline__ float measure(const Shape *shape) { return shape->area(); }

extern "C" __global__ void __launch_bounds__(256, 2) reduce(const float4 *in, float *out, bool twice) {
    __shared__ float partial[256];
    float4 four = in[threadIdx.x];
    partial[threadIdx.x] = four.x + four.y + four.z + four.w * coefficients[threadIdx.x & 3];
    for (int step = 128; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    }
    atomicAdd(out, __shfl_down_sync(~0u, partial[0], 1) * (twice ? 2 : 1));
}

extern "C" __global__ void report(char letter, Mixed mixed, Descriptor descriptor, short index) {
    Square square(mixed.value);
    unsigned lane;
    asm volatile("{ .reg .u32 t; mov.u32 t, %%laneid; add.u32 %0, t, 1; }" : "=r"(lane));
    launches += descriptor.bytes[index];
    printf("%c %s %d %f\n", letter, names[lane & 1], factorial(index), measure(&square));
}

extern "C" __global__ void sample(cudaTextureObject_t texture, float *out, int choice) {
    extern __shared__ float staged[];
    staged[threadIdx.x] = tex2D<float>(texture, threadIdx.x, blockIdx.x);
    __syncthreads();
    *out = sinf(staged[choice]);
}
