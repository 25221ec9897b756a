# The benchmark behind `plait bench`. Its objects are linked whole, because races register themselves.
file(GLOB sources CONFIGURE_DEPENDS *.c races/*.c)
add_library(plait_bench OBJECT ${sources})
target_include_directories(plait_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(plait_bench PUBLIC plait OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
# References need no recovery of infinities in complex products, and the flop ceiling needs fused multiply-adds.
target_compile_options(plait_bench PRIVATE $<$<CONFIG:Release>:-O2> -ffp-contract=fast -fno-math-errno
                       $<$<C_COMPILER_ID:GNU>:-fcx-fortran-rules>)
# MKL must find loader.c's answers to its check of the processor's maker.
target_link_options(plait_bench INTERFACE LINKER:--export-dynamic-symbol=mkl_serv_get_cpu
                    LINKER:--export-dynamic-symbol=mkl_serv_get_cpu_true)
