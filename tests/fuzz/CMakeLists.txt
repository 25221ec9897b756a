# Fuzz targets. CTest replays their seeds. With clang installed, `cmake --build build --target fuzz_market` (or
# fuzz_migrate) runs libFuzzer under sanitizers, and leaves its corpus and any failing input in build/tests/fuzz.

set(PLAIT_FUZZ_SECONDS 900 CACHE STRING "How long a fuzz target runs")
find_program(PLAIT_FUZZ_COMPILER NAMES clang-19 clang)

# Only SOURCES are instrumented: they come before the library, and take the place of its own objects.
function(fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzz "" "" "SOURCES;OPTIONS;LINK_OPTIONS")
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  set(options ${fuzz_OPTIONS} -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)
  add_executable(replay_${name} replay.c ${name}.c ${fuzz_SOURCES})
  target_compile_options(replay_${name} PRIVATE ${options})
  target_link_libraries(replay_${name} PRIVATE plait_static ${fuzz_LINK_OPTIONS})
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  plait_test(replay_${name} LABELS once COMMAND replay_${name} ${seeds})
  if(NOT PLAIT_FUZZ_COMPILER)
    return()
  endif()
  add_custom_target(fuzzer_${name} DEPENDS plait_static VERBATIM
    COMMAND ${PLAIT_FUZZ_COMPILER} -std=c11 -D_GNU_SOURCE -O1 -g -fsanitize=fuzzer,address,undefined
            -fno-sanitize-recover=all ${options} ${here}/${name}.c ${fuzz_SOURCES} $<TARGET_FILE:plait_static>
            ${OpenMP_C_LIBRARIES} ${ZLIB_LIBRARIES} ${fuzz_LINK_OPTIONS} -o ${name}.fuzzer)
  add_custom_target(fuzz_${name} DEPENDS fuzzer_${name} VERBATIM USES_TERMINAL
    COMMAND ${CMAKE_COMMAND} -E make_directory ${name}.corpus
    COMMAND ./${name}.fuzzer -max_total_time=${PLAIT_FUZZ_SECONDS} -max_len=2048 -timeout=60 -print_final_stats=1
            -dict=${here}/${name}.dict ${name}.corpus ${here}/seeds/${name})
endfunction()

set(migrator lexer.c rewrite.c rules.c diff.c)
list(TRANSFORM migrator PREPEND ${PROJECT_SOURCE_DIR}/tools/migrate/)
fuzz_target(migrate SOURCES ${migrator})

file(GLOB reader CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/io/*.c)
fuzz_target(market SOURCES ${reader} OPTIONS -DMAX_LINE=128 LINK_OPTIONS -Wl,--wrap=physical_memory)
