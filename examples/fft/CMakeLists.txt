find_library(CERIA_FFTW_LIBRARY fftw3 REQUIRED)
find_path(CERIA_FFTW_INCLUDE fftw3.h REQUIRED)

ceria_add_example_library(fft_work
  SOURCES filter.cpp reference.cpp transform.cpp KERNELS fft.cl LIBRARIES ${CERIA_FFTW_LIBRARY})
target_include_directories(fft_work PRIVATE ${CERIA_FFTW_INCLUDE})
ceria_add_example(fft SOURCES main.cpp LIBRARIES fft_work)
