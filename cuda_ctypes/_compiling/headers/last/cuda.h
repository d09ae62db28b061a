// For machines without the real header, which also has the driver's types.
#pragma once
#include <stdint.h>

#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
