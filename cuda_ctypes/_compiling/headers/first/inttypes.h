#include <stdint.h>
#include <cuda_ctypes/formats.h>
