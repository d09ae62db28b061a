/* What gcc defines by itself, and its spellings of standard words. */
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_VERSION__ 201112L
#define __GNUC__ 12
#define __GNUC_MINOR__ 0
#define __GNUC_PATCHLEVEL__ 0
#define __CHAR_BIT__ 8
#define __INT_MAX__ 0x7fffffff
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#ifdef _WIN32
#define __SIZEOF_LONG__ 4
#define __SIZE_TYPE__ unsigned long long
#define __PTRDIFF_TYPE__ long long
#else
#define __SIZEOF_LONG__ 8
#define __SIZE_TYPE__ unsigned long
#define __PTRDIFF_TYPE__ long
#endif
#define __UINTPTR_TYPE__ __SIZE_TYPE__
#define __INTPTR_TYPE__ __PTRDIFF_TYPE__

/* The preprocessor gives these their meaning. */
#define __LINE__
#define __FILE__
#define __COUNTER__
#define __has_include
#define __has_include_next
#define __has_attribute
#define __has_c_attribute
#define __has_builtin

#define __inline inline
#define __inline__ inline
#define __const const
#define __const__ const
#define __volatile volatile
#define __volatile__ volatile
#define __signed signed
#define __signed__ signed
#define __restrict
#define __restrict__
#define __extension__
#define __thread _Thread_local
#define __complex__ _Complex
#define __alignof _Alignof
#define __alignof__ _Alignof
#define __typeof typeof
#define __typeof__ typeof
#define __asm __asm__
#define asm __asm__
#define __attribute __attribute__
#define __builtin_offsetof offsetof
#define __stdcall
#define __cdecl
#define __declspec(attribute) __attribute__((attribute))
/* CUDA's way to give a default value, which only C++ sees. */
#define __dv(value) __attribute__((default_value(value)))

/* As a parameter it is a pointer on every platform. */
typedef struct __va_list_tag __builtin_va_list[1];
