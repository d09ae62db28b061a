/* Stands in for EGL's header: what CUDA's own need of it. */
#pragma once
typedef int EGLint;
