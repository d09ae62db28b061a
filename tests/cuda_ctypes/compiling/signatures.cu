// Kernels whose names use as much of the mangling as kernels can.
struct Point { float x, y; __device__ int norm(int) const; };
enum Colour { red, green };
enum class Mode : unsigned char { fast, exact };
namespace geo { struct Box; template <class T, int N> struct Array { T at[N]; struct Cursor {}; }; }
template <bool, class T = void> struct only_if {};
template <class T> struct only_if<true, T> { using type = T; };
template <class T> struct Traits { using sum = double; static constexpr int lanes = 4; };
template <class... T> struct Tuple {};
template <int N> struct Int {};
__device__ int counter;
__device__ float twice(float x) { return 2 * x; }

__global__ void nothing() {}
__global__ void numbers(bool, char, signed char, unsigned char, short, unsigned short, int, unsigned,
                        long, unsigned long, long long, unsigned long long, float, double,
                        char16_t, char32_t, wchar_t) {}
__global__ void pointers(float *, const float *, float *const, const float *__restrict__, void *,
                         const void *, volatile int *, const volatile int *, float **,
                         const float *const *) {}
__global__ void records(Point, const Point *, Colour, Mode, geo::Box *, geo::Array<float, 3>,
                        geo::Array<geo::Array<int, 2>, 2>::Cursor, float4, const uchar2 *, dim3) {}
__global__ void declarators(float (*)[4], const float (*)[2][3], float (*)(float), int Point::*,
                            int (Point::*)(int) const, float (*(*)(int))[4], float (**)(float),
                            float *(*)[4], float (*(*)[2])(float), decltype(nullptr)) {}
__global__ void overloaded(float *) {}
__global__ void overloaded(const int *, unsigned) {}
static __global__ void hidden(int) {}
namespace { __global__ void unnamed(Point) {} }
namespace geo { inline namespace v2 { __global__ void area(Box *, const Box *, Array<Box *, 1>) {} } }

template <class T> __global__ void axpy(int, T, const T *, T *) {}
template <class T, int N, bool B, unsigned U, long long L, char C, Mode M> __global__ void values() {}
template <class... T> __global__ void pack(int, T...) {}
template <class... T> __global__ void each(const T *...) {}
template <template <class, int> class C, class T> __global__ void holder(C<T, 2>, C<T, 3> *) {}
template <class T> __global__ void dependent(typename Traits<T>::sum, typename Traits<T>::sum *,
                                             decltype(T() + 1), Traits<T>) {}
template <class T, int N> __global__ typename only_if<(N > 2) && sizeof(T) == 4>::type guarded(T) {}
template <class T, int N> __global__ void sized(T (*)[N], Int<N * 2 + 1>, Int<-N>, Int<N ? 1 : 2>,
                                                Int<Traits<T>::lanes>, Int<(int)sizeof(T)>) {}
template <float (*F)(float), int *P> __global__ void addresses() {}
template <class F> __global__ void apply(F, int) {}
template <auto V> __global__ void any_value() {}
template <class T> __device__ T scale;

template <class... T> __device__ void use(T...) {}
__device__ void instances() {
  use(
    hidden, unnamed, axpy<float>, axpy<const int *>,
    axpy<const short>, axpy<unsigned char>, axpy<long>,
    axpy<unsigned long long>, axpy<geo::Array<Point, 2>>,
    values<Tuple<>, -3, true, 7, 1ll << 40, 'a', Mode::exact>,
    pack<>, pack<float, const double *, Point>, each<float, int>,
    holder<geo::Array, float>, dependent<float>, guarded<float, 3>,
    sized<float, 5>, addresses<twice, &counter>, any_value<5ul>,
    any_value<green>, apply<Tuple<Tuple<int>, Tuple<>>>,
    apply<float (*)(float)>, &scale<float>);
}
