/* Stands in for VDPAU's header: what CUDA's own need of it. */
#pragma once
#include <stdint.h>
typedef uint32_t VdpDevice, VdpVideoSurface, VdpOutputSurface;
typedef unsigned int VdpGetProcAddress(VdpDevice device, uint32_t function, void **address);
