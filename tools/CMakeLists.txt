tidewater_library(simulator simulator PUBLIC tw_actuator tw_engine)
tidewater_library(demo demo PUBLIC tw_model PRIVATE tw_agent tw_api tw_history tw_ingest tw_simulator)
tidewater_library(cli cli PUBLIC tw_api tw_kube PRIVATE tw_demo tw_wire)
tidewater_library(offline offline PUBLIC tw_cli PRIVATE tw_config tw_yaml)
tidewater_library(simulate simulate PUBLIC tw_cli tw_simulator PRIVATE tw_config tw_offline)
tidewater_library(intervene intervene PUBLIC tw_cli)
tidewater_library(pools pools PUBLIC tw_cli tw_cloud PRIVATE tw_config)
tidewater_library(doctor doctor PUBLIC tw_cli)
tidewater_library(keep keep PUBLIC tw_cli)
tidewater_library(usage usage PUBLIC tw_cli)
tidewater_library(whatif whatif PUBLIC tw_cli tw_simulator PRIVATE tw_config tw_simulate)
tidewater_library(shadow shadow PUBLIC tw_cli)

tidewater_library(report report PUBLIC tw_cli PRIVATE tw_cloud_kit)
foreach(file page.html page.css words.js elements.js plot.js page.js)
  file(READ report/page/${file} ${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/${file})
endforeach()
configure_file(report/page_files.h.in embedded/page_files.h @ONLY)
target_include_directories(tw_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

tidewater_library(completion completion PUBLIC tw_common CLI11::CLI11)
foreach(file tidewater.bash tidewater.zsh tidewater.fish)
  file(READ completion/scripts/${file} ${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS completion/scripts/${file})
endforeach()
configure_file(completion/script_files.h.in embedded/script_files.h @ONLY)
target_include_directories(tw_completion PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

tidewater_program(tidewater cli/main.cpp tw_cli tw_intervene tw_keep tw_offline tw_pools tw_report tw_shadow tw_simulate
                  tw_usage tw_whatif tw_completion tw_doctor)

# What follows is for development, and no part of a package.
if(NOT BUILD_TESTING)
  return()
endif()

tidewater_library(bench_cap bench_cap PUBLIC tw_common PRIVATE tw_history tw_simulator)
tidewater_program(tidewater-bench-cap bench_cap/main.cpp tw_bench_cap)

tidewater_library(bench bench PUBLIC tw_simulator)
tidewater_program(tidewater-bench-nodes bench/main.cpp tw_bench)
tidewater_library(bench_history bench_history PUBLIC tw_common PRIVATE tw_history)
tidewater_program(tidewater-bench-history bench_history/main.cpp tw_bench_history)
tidewater_library(bench_scale bench_scale PUBLIC tw_wire cppzmq nlohmann_json::nlohmann_json PkgConfig::HTTPLIB
                  PRIVATE tw_history)
tidewater_program(tidewater-bench-cluster bench_scale/main.cpp tw_bench_scale)

tidewater_library(faults faults PUBLIC tw_simulator PRIVATE tw_history)
tidewater_program(tidewater-faults faults/main.cpp tw_faults)
