/* Stands in for OpenGL's header: what CUDA's own need of it. */
#pragma once
#define GL_VERSION 0x1F02
typedef unsigned int GLenum, GLuint;
