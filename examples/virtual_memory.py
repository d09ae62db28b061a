"""An array that grows in place: reserve addresses once, and map memory as it is needed."""

import cuda_ctypes
from cuda_ctypes.cu11.checked import driver

device = cuda_ctypes.Device(0)
here = driver.CUmemLocation(type=driver.CU_MEM_LOCATION_TYPE_DEVICE, id=device.ordinal)
kind = driver.CUmemAllocationProp(type=driver.CU_MEM_ALLOCATION_TYPE_PINNED, location=here)
access = driver.CUmemAccessDesc(here, driver.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)

with device:
    page = driver.cuMemGetAllocationGranularity(kind, driver.CU_MEM_ALLOC_GRANULARITY_MINIMUM)
    start = driver.cuMemAddressReserve(64 * page, 0, 0, 0)
    for pages in (1, 2):
        end = start + (pages - 1) * page
        physical = driver.cuMemCreate(page, kind, 0)
        driver.cuMemMap(end, page, 0, physical, 0)
        driver.cuMemRelease(physical)  # the mapping keeps it
        driver.cuMemSetAccess(end, page, [access])
        with device.borrow(end, page) as new:
            new.fill(pages)

    with device.borrow(start, 2 * page) as whole:  # closing it waits for its work
        first, last = whole[:1].tolist(), whole[-1:].tolist()
    driver.cuMemUnmap(start, 2 * page)
    driver.cuMemAddressFree(start, 64 * page)

print(first, last)
assert (first, last) == ([1], [2])
