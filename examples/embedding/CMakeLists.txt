cmake_minimum_required(VERSION 3.25)
project(Embedding LANGUAGES CXX)

find_package(Cleave 0.1 REQUIRED)

add_executable(embedding main.cpp)
target_link_libraries(embedding PRIVATE Cleave::cleave)
