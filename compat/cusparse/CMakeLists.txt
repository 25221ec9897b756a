# libplait_cusparse: cuSPARSE, and for migrated programs CUDA's runtime and the core of cuBLAS, over Plait's public API.

# The argument lists are cuSPARSE's, and Plait needs neither its buffers nor its choices of algorithm.
add_compile_options(-Wno-unused-parameter)
add_library(plait_cusparse SHARED algebra.c blas.c context.c convert.c dense_descriptors.c multiply.c operand.c
                                  runtime.c runtime_memory.c solve.c sparse_descriptors.c)
foreach(precision 1 2 3 4)
  add_library(cusparse_typed_${precision} OBJECT typed_sparse.c typed_blas.c typed_rotations.c)
  target_compile_definitions(cusparse_typed_${precision} PRIVATE PRECISION=${precision})
  target_include_directories(cusparse_typed_${precision} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_sources(plait_cusparse PRIVATE $<TARGET_OBJECTS:cusparse_typed_${precision}>)
endforeach()
plait_drop_in(cusparse "cuSPARSE's interface, served by Plait")
