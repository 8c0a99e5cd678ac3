# vision_msgs has no wheel, so scripts/setup builds the messages that the tracker uses. They are
# the same on the wire as upstream's: a test compares the type hashes.
cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

# The wheels export include folders that they do not ship.
foreach(package builtin_interfaces geometry_msgs std_msgs)
  set_target_properties(${package}::${package}__rosidl_generator_py
    PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endforeach()

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
