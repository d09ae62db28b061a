/* Stands in for the header of EGL's extensions: what CUDA's own need of it. */
#pragma once
typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;
